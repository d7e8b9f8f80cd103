"""The priority trace as a chain of hops, with the first that disagrees marked."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from roce_tui.screens.dialogs.basic import plain
from roce_tui.screens.rendering import sign
from roce_tui.traffic.verdict.priority_trace import Trace

_SIGNS = {"ok": "met", "wrong": "failed", "unknown": "unverified"}
_NAMES = {"dscp": "DSCP", "switch-pfc": "switch PFC", "switch-ecn": "switch ECN", "cnp": "CNP, back"}


def trace_view(trace: Trace) -> Iterator[RenderableType]:
    yield plain(f"A packet's way: {trace.title}", "bold")
    grid = Table.grid(padding=(0, 1))
    for _ in range(2):
        grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for hop in trace.hops:
        first = hop is trace.first_wrong
        joint = "┌" if hop is trace.hops[0] else "└" if hop is trace.hops[-1] else "├"
        name = Text(_NAMES.get(hop.name, hop.name.replace("-", " ")), "bold reverse" * first)
        detail = Text.assemble(plain(hop.setting, "bold" * first), plain(f"; {hop.evidence}", "" if first else "dim"))
        if first:
            detail += plain(f"\n◀ first to disagree: {hop.place}", "bold red")
        grid.add_row(Text.assemble((joint, "dim"), sign(_SIGNS[hop.state])), name, detail)
    yield grid
