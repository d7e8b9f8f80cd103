"""The heat map and a large test's trials as lines, for the terminal and the wizard alike."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rich.cells import cell_len, chop_cells, set_cell_size

from roce_tui.text.phrases import counted
from roce_tui.traffic.perftest_run import AnyPerftestRun
from roce_tui.traffic.verdict.fault_isolation import percent
from roce_tui.traffic.verdict.heat_map import ROWS_IN_FULL, SIGNS, CellState, HeatMap, figure

Piece = tuple[str, CellState | None]  # the state is for those that add colour
StyledLine = Sequence[Piece]
FAILURES_IN_FULL = 5
_MEANINGS: dict[CellState, str] = {
    "odd": "below the others",
    "failed": "no transfer",
    "untested": "not tested",
    "unrated": "not timed",
}


def heat_lines(heat: HeatMap, width: int) -> Iterator[StyledLine]:
    folded = heat.folded()
    yield [("Percent of ceiling" + "; of several hosts, the lowest" * (len(folded) < len(heat.rows)), None)]
    names, rails = [row.device for row in folded], heat.rails
    column = max(*map(cell_len, rails), 4) + 1
    numbered = min(max(map(cell_len, names)), 12) + column * len(rails) > width
    if numbered:
        rails, column = [str(number + 1) for number in range(len(rails))], 5
    left = max(min(max(map(cell_len, names)), width - column * len(rails)), 8)
    yield [(" " * left + "".join(_right(rail, column) for rail in rails), None)]
    for row in folded:
        first, *rest = chop_cells(row.device, left)
        figures = (_right(figure(cell) + " " * (not cell or cell.state == "ok"), column) for cell in row.cells)
        yield [(set_cell_size(first, left), None), *zip(figures, row.states, strict=True)]
        yield from ([(part, None)] for part in rest)
    if len(heat.rows) > ROWS_IN_FULL:
        yield from _tiles(heat, rails, width)
    present = {state for row in heat.rows for state in row.states}
    meanings = {"slow": f"below {heat.min_percent}%", **_MEANINGS}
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
    step = 64 if left + 72 <= width else 32 if left + 36 <= width else 16
    for start in range(0, len(heat.rows), step):
        rows = heat.rows[start : start + step]
        if not single:
            yield from ([(part, None)] for part in chop_cells(f"{rows[0].device} … {rows[-1].device}", width))
        for at, rail in enumerate(rails):
            states = enumerate(row.states[at] for row in rows)
            signs = [(" " * (n % 8 == 0) + (SIGNS[state] if state else " "), state) for n, state in states]
            yield [(set_cell_size(rows[0].device if single else rail, left), None), *signs]


def trial_lines(trials: Sequence[AnyPerftestRun]) -> Iterator[tuple[bool, str, str]]:
    """Whether it worked, its rung, and what it showed. Trials that ran in rounds are summed up by rung."""
    if not any(trial.concurrent_with for trial in trials):
        yield from ((trial.worked, trial.rung, f"{trial.title}: {trial.result}") for trial in trials)
        return
    by_rung: dict[str, list[AnyPerftestRun]] = defaultdict(list)
    for trial in trials:
        by_rung[trial.rung].append(trial)
    for rung, all_of_them in by_rung.items():
        standing = [trial for trial in all_of_them if not trial.superseded]
        failed = [trial for trial in standing if not trial.worked]
        shares = [share for trial in standing if (share := percent(trial))]
        parts = [f"{counted(len(standing), 'trial')} in {counted(len({t.round for t in all_of_them}), 'round')}"]
        span = dict.fromkeys(str(int(extreme(shares))) for extreme in (min, max) if shares)
        parts += [f"{' to '.join(span)}% of ceiling"] if span else []
        parts += [f"{len(all_of_them) - len(standing)} repeated"] * (len(standing) < len(all_of_them))
        parts += [f"{len(failed)} did not run"] * bool(failed)
        yield not failed, rung, ", ".join(parts)
        yield from ((False, rung, f"{trial.title}: {trial.result}") for trial in failed[:FAILURES_IN_FULL])
