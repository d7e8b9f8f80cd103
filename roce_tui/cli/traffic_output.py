"""A test's trials and its heat map, for a person."""

from roce_tui.display.heat_map import heat_lines, trial_lines
from roce_tui.traffic.result import TestResult

WIDTH = 100


def lines(result: TestResult) -> list[str]:
    listed = [f"{rung:<12} {text}" for _, rung, text in trial_lines(result.trials)]
    if result.heat_map and result.heat_map.worth_showing:
        listed += ["".join(text for text, _ in line).rstrip() for line in heat_lines(result.heat_map, WIDTH)]
    return listed
