"""What stored runs cost a command: `plan` with none, and with many that changed the same equipment."""

import shutil
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.product import PROGRAM, commission, roll_back
from benchmarks.simulated import simulated
from benchmarks.table import Row, at_most, costs, counted
from benchmarks.usage import Usage, measure

PORTS = 8
LIKE_NONE = 1.2


def rows(options: Namespace) -> Iterator[Row]:
    hosts, stored = options.old_run_hosts, counted(options.old_runs, "run")
    with simulated(hosts, PORTS) as profile:
        full, empty = profile.parent / "full", profile.parent / "empty"
        commission(profile, hosts, home=full)
        roll_back(full, hosts)
        (run,) = (full / "runs").iterdir()
        for number in range(1, options.old_runs):
            Path(f"{run}{number}").mkdir()
            shutil.copy(run / "journal.jsonl", f"{run}{number}")
        indexing = _plan(profile, full)
        turns = [(_plan(profile, empty), _plan(profile, full)) for _ in range(options.repeats)]
    none, many = (_typical(runs) for runs in zip(*turns, strict=True))
    yield Row(f"`plan`, {counted(hosts, 'simulated host')}, {PORTS} ports, no stored run", costs(none))
    yield Row(f"The same with {stored} of that site, each applied and rolled back", costs(many))
    yield at_most("With them over without: time", many.seconds / none.seconds, LIKE_NONE)
    yield at_most("With them over without: peak memory", many.megabytes / none.megabytes, LIKE_NONE)
    yield Row("The first command after the runs were copied in, which indexes them", costs(indexing))


def _plan(profile: Path, home: Path) -> Usage:
    return measure([PROGRAM, "plan", profile, "--json"], {"ROCE_TUI_HOME": str(home)})


def _typical(runs: tuple[Usage, ...]) -> Usage:
    return Usage(*map(median, zip(*(run[:3] for run in runs), strict=True)))
