"""The heat map and a large test's runs as lines, for the terminal and the wizard alike."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len, chop_cells, set_cell_size

from roce_tui.i18n import _, joined, ngettext
from roce_tui.text.summarize import grouped
from roce_tui.traffic.perftest_run import AnyPerftestRun
from roce_tui.traffic.verdict.fault_isolation import percent
from roce_tui.traffic.verdict.heat_map import ROWS_IN_FULL, SIGNS, CellState, HeatMap, figure

Piece = tuple[str, CellState | None]  # the state is for those that add colour
StyledLine = Sequence[Piece]
FAILURES_IN_FULL = 5
_MEANINGS: dict[CellState, str] = {
    "odd": _("below the others"),
    "failed": _("no transfer"),
    "untested": _("not tested"),
    "unrated": _("not timed"),
}


def heat_lines(heat: HeatMap, width: int) -> Iterator[StyledLine]:
    folded = heat.folded()
    if len(folded) < len(heat.rows):
        yield [(_("Percent of ceiling; of several hosts, the lowest"), None)]
    else:
        yield [(_("Percent of ceiling"), None)]
    names, rails = [row.device for row in folded], heat.rails
    column = max(*map(cell_len, rails), 4) + 1
    numbered = min(max(map(cell_len, names)), 12) + column * len(rails) > width
    if numbered:
        rails, column = [str(number + 1) for number in range(len(rails))], 5
    left = max(min(max(map(cell_len, names)), width - column * len(rails)), 8)
    yield [(" " * left + "".join(_right(rail, column) for rail in rails), None)]
    for row in folded:
        first, *rest = chop_cells(row.device, left)
        figures = (
            _right(figure(cell) if cell and cell.state != "ok" else f"{figure(cell)} ", column) for cell in row.cells
        )
        yield [(set_cell_size(first, left), None), *zip(figures, row.states, strict=True)]
        yield from ([(part, None)] for part in rest)
    if len(heat.rows) > ROWS_IN_FULL:
        yield from _tiles(heat, rails, width)
    present = {state for row in heat.rows for state in row.states}
    meanings = {"slow": _("below {min_percent}%", min_percent=heat.min_percent), **_MEANINGS}
    keys = [f"{sign} {meanings[state]}" for state, sign in SIGNS.items() if state in present and state != "ok"]
    keys += [f"{number} {rail}" for number, rail in zip(rails, heat.rails, strict=True) if numbered]
    yield from _wrapped(keys, width)


def _wrapped(keys: Sequence[str], width: int) -> Iterator[StyledLine]:
    lines: list[str] = []
    for key in keys:
        if lines and cell_len(longer := f"{lines[-1]}, {key}") <= width:
            lines[-1] = longer
        else:
            lines.append(key)
    return ([(line, None)] for line in lines)


def _right(text: str, width: int) -> str:
    return " " * (width - cell_len(text)) + text


def _tiles(heat: HeatMap, rails: Sequence[str], width: int) -> Iterator[StyledLine]:
    """A sign for each port, with the hosts across in eights, which shows a bad rack or rail as a shape."""
    single = len(rails) == 1
    left = min(max(map(cell_len, [row.device for row in heat.rows] if single else rails)), width - 18)
    step = next((hosts for hosts in (64, 32) if left + hosts + hosts // 8 <= width), 16)
    for start in range(0, len(heat.rows), step):
        rows = heat.rows[start : start + step]
        if not single:
            yield from ([(part, None)] for part in chop_cells(f"{rows[0].device} … {rows[-1].device}", width))
        for at, rail in enumerate(rails):
            signs: list[Piece] = []
            for number, row in enumerate(rows):
                state = row.states[at]
                sign = SIGNS[state] if state else " "
                signs.append((sign if number % 8 else f" {sign}", state))
            yield [(set_cell_size(rows[0].device if single else rail, left), None), *signs]


def run_lines(runs: Sequence[AnyPerftestRun]) -> Iterator[tuple[bool, str, str]]:
    """Whether it worked, its kind, and what it showed. Tests that ran in rounds are summed up by kind."""
    if not any(run.concurrent_with for run in runs):
        yield from ((run.worked, run.kind, f"{run.title}: {run.result}") for run in runs)
        return
    for of_kind in grouped(runs, lambda run: run.kind):
        kind, failed = of_kind[0].kind, [run for run in of_kind if not run.superseded and not run.worked]
        yield not failed, kind, _summed_up(of_kind, len(failed))
        yield from ((False, kind, f"{run.title}: {run.result}") for run in failed[:FAILURES_IN_FULL])


def _summed_up(runs: Sequence[AnyPerftestRun], failed: int) -> str:
    latest = [run for run in runs if not run.superseded]
    rounds = ngettext("{count} round", "{count} rounds", len({run.round for run in runs}))
    parts = [ngettext("{count} trial in {rounds}", "{count} trials in {rounds}", len(latest), rounds=rounds)]
    shares = [int(share) for run in latest if (share := percent(run))]
    if len(set(shares)) > 1:
        parts.append(_("{low} to {high}% of ceiling", low=min(shares), high=max(shares)))
    elif shares:
        parts.append(_("{percent}% of ceiling", percent=shares[0]))
    if repeated := len(runs) - len(latest):
        parts.append(_("{count} repeated", count=repeated))
    if failed:
        parts.append(_("{count} did not run", count=failed))
    return joined(", ", parts)
