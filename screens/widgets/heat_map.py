"""The heat map, laid out for the width that it gets."""

from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from roce_tui.display.heat_map import heat_lines
from roce_tui.screens.dialogs.basic import plain
from roce_tui.traffic.verdict.heat_map import CellState, HeatMap

_STYLES: dict[CellState | None, str] = {
    "ok": "green",
    "odd": "bold dark_orange3",
    "slow": "bold red",
    "failed": "bold red",
    "untested": "dim",
    "unrated": "dim",
    None: "",
}


@dataclass
class HeatView:
    heat: HeatMap

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for number, line in enumerate(heat_lines(self.heat, options.max_width)):
            yield Text.assemble(*(plain(text, _STYLES[state] if number else "bold") for text, state in line))
