"""The priority trace as a chain of hops, with the first that disagrees marked."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from roce_tui.i18n import _
from roce_tui.screens.dialogs.basic import plain
from roce_tui.screens.rendering import sign
from roce_tui.traffic.verdict.priority_trace import Trace

_SIGNS = {"ok": "met", "wrong": "failed", "unknown": "unverified"}
_NAMES = {"dscp": "DSCP", "switch-pfc": _("switch PFC"), "switch-ecn": _("switch ECN"), "cnp": _("CNP, back")}


def trace_view(trace: Trace) -> Iterator[RenderableType]:
    yield plain(_("A packet's way: {title}", title=trace.title), "bold")
    grid = Table.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    joints = {len(trace.hops) - 1: "└", 0: "┌"}
    for at, hop in enumerate(trace.hops):
        name = Text(_NAMES.get(hop.name, hop.name.replace("-", " ")))
        if hop is trace.first_wrong:
            name.style = "bold reverse"
            pointer = plain("\n◀ " + _("first to disagree: {place}", place=hop.place), "bold red")
            detail = Text.assemble(plain(hop.setting, "bold"), plain(f"; {hop.evidence}"), pointer)
        else:
            detail = Text.assemble(plain(hop.setting), plain(f"; {hop.evidence}", "dim"))
        grid.add_row(Text.assemble((joints.get(at, "├"), "dim"), sign(_SIGNS[hop.state])), name, detail)
    yield grid
