"""The chapters on what the last test saw."""

from collections.abc import Callable, Iterator, Sequence
from math import inf
from typing import get_args

from roce_tui.profile.schema import Level
from roce_tui.report import drawing
from roce_tui.report.document import Block, Cell, Heading, Paragraph, Picture, Strong, Table
from roce_tui.report.handover import Handover
from roce_tui.report.result_schema import Counted, Result, Trial
from roce_tui.report.words import Words, natural, places
from roce_tui.text.summarize import grouped

LEVELS: tuple[Level, ...] = get_args(Level)
SEVERITIES = ("error", "warning", "info")
TRACES_IN_FULL = 4
TRIALS_IN_FULL = 32  # of one kind
HARMFUL = ("discards", "errors", "flaps", "storms")  # counters that are set in bold once they move
# Shown even where no device has them, because their absence matters.
PER_PRIORITY = ("tx_bytes", "rx_bytes", "pauses_sent", "pauses_received", "discards")
PER_PORT = ("rx_discards", "tx_discards", "sequence_errors")


def holds(test: Result | None, level: Level) -> bool:
    return bool(test and test.holds(level))


def out_of_date(handover: Handover, words: Words) -> Iterator[Block]:
    if handover.lapse:
        yield Paragraph(words("text.out-of-date"), "warning")


def findings(handover: Handover, words: Words) -> Iterator[Block]:
    if not handover.test:
        return
    yield from out_of_date(handover, words)
    if not handover.findings:
        yield Paragraph(words("text.no-findings"))
    ordered = sorted(handover.findings, key=lambda finding: SEVERITIES.index(finding.severity))
    for kind in grouped(ordered, lambda finding: (finding.severity, finding.id)):
        severity, title = words.name("severity", kind[0].severity), words.name("finding", kind[0].id)
        yield Heading(words("text.finding", severity=severity, title=title, id=kind[0].id))
        for same in grouped(
            kind, lambda finding: (finding.summary, tuple(finding.evidence), finding.fix, finding.accepted)
        ):
            first = same[0]
            parts = {"where": places(same), "cause": first.summary, "evidence": "\n".join(first.evidence)}
            parts |= {"fix": first.fix, "accepted": first.accepted or ""}
            rows = [[words(f"column.{key}"), text] for key, text in parts.items() if text]
            yield Table([], rows, "facts")


def traffic(handover: Handover, words: Words) -> Iterator[Block]:
    trials = handover.test.traffic if handover.test else []
    if not trials:
        yield Paragraph(words("text.no-traffic"))
        return
    yield from out_of_date(handover, words)
    scale = max(rate for trial in trials for rate in (trial.gbps, trial.ceiling_gbps or 0, *_each_second(trial))) or 1
    yield Paragraph(words("text.chart", scale=f"{scale:.1f}"), "note chart")
    for rung in grouped(trials, lambda trial: (trial.rung, trial.program)):
        yield Heading(f"{words.name('rung', rung[0].rung)} · {rung[0].program}")
        shown = worst(rung, _standing)
        yield from left_out(shown, rung, words)
        if rung[0].rung == "latency":
            yield Table(words.columns("from to latency"), [_latency(trial, words) for trial in shown])
        else:
            rows = [_bandwidth(trial, scale, words) for trial in shown]
            yield Table(words.columns("from to gbps ceiling share seconds"), rows, "traffic")


def worst(trials: Sequence[Trial], standing: Callable[[Trial], float]) -> Sequence[Trial]:
    return sorted(trials, key=standing)[:TRIALS_IN_FULL] if trials[TRIALS_IN_FULL:] else trials


def left_out(shown: Sequence[Trial], trials: Sequence[Trial], words: Words) -> Iterator[Block]:
    if len(shown) < len(trials):
        yield Paragraph(words("text.worst", shown=len(shown), all=len(trials)), "note")


def _standing(trial: Trial) -> float:
    if trial.failures or not (trial.gbps or trial.latency_us):
        return -inf
    return -trial.latency_us if trial.latency_us else trial.gbps / (trial.ceiling_gbps or 1)


def receiver_of(trial: Trial, words: Words) -> str:
    return words("text.repeated", receiver=trial.receiver.where) if trial.superseded else trial.receiver.where


def _each_second(trial: Trial) -> list[float]:
    return [sum(rates) for rates in zip(*(sender.rates for sender in trial.senders), strict=False)]


def _failure(trial: Trial, words: Words) -> Strong:
    return Strong("\n".join([words("text.did-not-run"), *trial.failures]))


def _latency(trial: Trial, words: Words) -> list[Cell]:
    result = _failure(trial, words) if trial.failures or trial.latency_us is None else f"{trial.latency_us:.2f}"
    return [places(trial.senders), receiver_of(trial, words), result]


def _bandwidth(trial: Trial, scale: float, words: Words) -> list[Cell]:
    several = len(trial.senders) > 1
    senders = "\n".join(sender.where + f" ({sender.gbps or 0:.1f})" * several for sender in trial.senders)
    ceiling = f"{trial.ceiling_gbps:.1f}" if trial.ceiling_gbps else "—"
    if trial.failures or not trial.gbps:
        return [senders, receiver_of(trial, words), "—", ceiling, _failure(trial, words), ""]
    share = f"{trial.gbps / trial.ceiling_gbps:.0%}" if trial.ceiling_gbps else "—"
    course: Cell = "—"
    if rates := _each_second(trial):
        span = f"{min(rates):.1f}–{max(rates):.1f}"
        course = Picture(drawing.course(rates, scale, span), span)
    bar = Picture(drawing.bar(trial, scale, share), share)
    return [senders, receiver_of(trial, words), f"{trial.gbps:.{1 if trial.gbps >= 10 else 2}f}", ceiling, bar, course]


def loops(handover: Handover, words: Words) -> Iterator[Block]:
    seen = [loop for loop in (handover.test.loops if handover.test else []) if loop.algorithm != "none"]
    if seen:
        yield from out_of_date(handover, words)
    for alike in grouped(seen, lambda loop: loop.algorithm):
        yield Paragraph(words.name("loop", alike[0].algorithm), "note")
        rows: list[list[Cell]] = []
        for loop in alike:
            counts = (
                "—" if n is None else f"{n:,}" for n in (loop.marks, loop.cnps_sent, loop.cnps_handled, loop.pauses)
            )
            result = f"✓ {words('text.reacted')}" if loop.closed else words("text.not-seen")
            rows.append([loop.title, *counts, f"{loop.gbps_alone:.1f} → {loop.gbps:.1f}", result])
        yield Table(words.columns("incast marks cnps-sent cnps-handled pauses slowed result"), rows, "numbers")


def counters(handover: Handover, words: Words) -> Iterator[Block]:
    readings = [reading for trial in (handover.test.traffic if handover.test else []) for reading in trial.counters]
    if not readings:
        return
    yield from out_of_date(handover, words)
    yield Paragraph(words("text.counters"), "note")
    ports = grouped(sorted(readings, key=lambda reading: natural(reading.where)), lambda r: (r.device, r.port))
    names = [name.partition(".") for name in dict.fromkeys(name for r in readings for name in r.counted)]
    split = list(dict.fromkeys([*PER_PRIORITY, *(name for name, dot, _ in names if dot)]))
    whole = list(dict.fromkeys([*PER_PORT, *(name for name, dot, _ in names if not dot)]))
    intended = {str(handover.profile.qos_of(network).priority) for network in handover.profile.networks} - {"keep"}
    rows = []
    for port in ports:
        moved = {name.partition(".")[2] for reading in port for name, count in reading.counted.items() if count}
        for priority in sorted((moved | intended) - {""}):
            rows.append([port[0].where, priority, *(_sum(port, f"{name}.{priority}") for name in split)])
    yield Heading(words("text.per-priority"))
    yield Table([*words.columns("port priority"), *(words.name("counter", name) for name in split)], rows, "numbers")
    yield Heading(words("text.per-port"))
    rows = [[port[0].where, *(_sum(port, name) for name in whole)] for port in ports]
    yield Table([*words.columns("port"), *(words.name("counter", name) for name in whole)], rows, "numbers")


def _sum(readings: Sequence[Counted], name: str) -> Cell:
    """A counter that one trial could not read may have counted anything then."""
    counts = [reading.counted[name] for reading in readings if name in reading.counted]
    if not counts:
        return "—"
    total = sum(counts)
    text = f"{total / 1e9:,.1f} GB" if "bytes" in name and total >= 1e8 else f"{total:,}"
    text = text if len(counts) == len(readings) else f"≥ {text}"
    return Strong(text) if total and any(word in name for word in HARMFUL) else text


def traces(handover: Handover, words: Words) -> Iterator[Block]:
    found = handover.test.traces if handover.test else []
    if not found:
        return
    yield from out_of_date(handover, words)
    yield Paragraph(words("text.trace"), "note")
    groups = [[trace] for trace in found]
    if len(found) > TRACES_IN_FULL:
        groups = grouped(found, lambda trace: tuple((hop.name, hop.state) for hop in trace.hops))
    for first, *alike in sorted(groups, key=lambda group: group[0].first_wrong is None):
        yield Heading(first.title)
        yield drawing.trace(first, words)
        rows: list[list[Cell]] = []
        for index, hop in enumerate(first.hops):
            label = words("text.first-wrong") if index == first.first_wrong else words.name("hop-state", hop.state)
            state = f"{drawing.MARKS[hop.state]} {label}"
            cell = state if hop.state == "ok" else Strong(state)
            rows.append([words.name("hop", hop.name), hop.place, hop.setting, hop.evidence, cell])
        yield Table(words.columns("hop where setting evidence result"), rows, "hops")
        if alike:
            yield Paragraph(words("text.alike", titles="; ".join(trace.title for trace in alike)), "note")
