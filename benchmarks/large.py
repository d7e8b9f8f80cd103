"""A large simulated site: peak memory, and how soon the wizard answers a key while the counters stream."""

import math
import random
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median

import yaml

from benchmarks.product import commission, roll_back
from benchmarks.simulated import simulated
from benchmarks.table import Row, at_most, costs, counted
from benchmarks.terminal import Terminal
from benchmarks.usage import Invalid

MEGABYTES, MILLISECONDS, PROCESSOR_SECONDS = 300, 100, 180
MOST_PAGES = 30


def rows(options: Namespace) -> Iterator[Row]:
    for ports in options.port_counts:
        size, limit = f"{options.large_hosts} simulated hosts, {counted(ports, 'port')}", f"under {MEGABYTES} MB"
        with simulated(options.large_hosts, ports) as profile:
            run = commission(profile, options.large_hosts, options.large_command, home := profile.parent / "runs")
            yield Row(f"`{options.large_command}`, {size}", costs(run), limit, run.megabytes < MEGABYTES)
            yield at_most("Its processor time", run.processor_seconds, PROCESSOR_SECONDS, " s", 0)
            _lengthen_traffic(profile)
            with closing(Terminal(profile, home=profile.parent / "home")) as wizard:
                _start_traffic(wizard)
                waits, peak = sorted(_answers(wizard, options.presses)), wizard.megabytes("VmHWM")
            undoing = roll_back(home, options.large_hosts)
        yield Row(f"`rollback`, {size}", costs(undoing), limit, undoing.megabytes < MEGABYTES)
        yield Row(f"The wizard in its traffic test, {size}", f"{peak:.0f} MB", limit, peak < MEGABYTES)
        high = waits[math.ceil(0.95 * len(waits)) - 1]
        spread = f"median {median(waits):.0f} ms, 95th percentile {high:.0f} ms, worst {waits[-1]:.0f} ms"
        target = f"95th percentile at most {MILLISECONDS} ms"
        yield Row(f"Its answer to a key, {len(waits)} presses", spread, target, high <= MILLISECONDS)


def _lengthen_traffic(profile: Path) -> None:
    """So that one trial outlasts all the presses."""
    data = yaml.safe_load(profile.read_text())
    profile.write_text(yaml.safe_dump(data | {"test": {"duration": "600s"}}))


def _start_traffic(wizard: Terminal) -> None:
    wizard.wait_for(" Enter ")
    wizard.press("\r")
    for _ in range(MOST_PAGES):
        wizard.wait_for(" Enter ")
        if b"Start the traffic" in wizard.latest or wizard.draws("Start the traffic", 0.2):
            wizard.press("\r")
            return wizard.wait_for("Pauses sent")
        wizard.press("s")
    raise Invalid("skipping the steps did not lead to the traffic test")


def _answers(wizard: Terminal, presses: int) -> Iterator[float]:
    """`?` opens the help, which redraws the whole screen and so is more work than most keys."""
    pauses = random.Random(0)  # so that the presses fall all over the second between two readings
    for _ in range(presses):
        wizard.idle(pauses.uniform(0.1, 0.6))
        wizard.press("?")
        start = time.perf_counter()
        wizard.wait_for("Help: Traffic", 60)
        yield 1000 * (time.perf_counter() - start)
        wizard.idle(0.2)
        wizard.press("\r")
        wizard.wait_for("Pauses sent", 60)
    wizard.idle(1)
    if not wizard.draws("Gb/s", 30):
        raise Invalid("the counters had stopped by the last key press")
