"""Keeping an RDMA-CM run on its own port. perftest before 26.04 ignores -d with -R, and follows the routing table."""

from collections.abc import Sequence

from roce_tui.engine.engine import Engine
from roce_tui.findings.finding import OpenPoint
from roce_tui.i18n import _
from roce_tui.linux import perftest
from roce_tui.site import routing
from roce_tui.site.port import RoceInterface


def is_needed(port: RoceInterface) -> bool:
    """Whether another port of its host leads to the same place."""
    return bool(routing.wanted_rule(port)) or sum(spec.network == port.spec.network for spec in port.siblings) > 1


def unable(engine: Engine, ports: Sequence[RoceInterface]) -> set[RoceInterface]:
    """Those that need it, on a host whose perftest cannot do it."""
    needing, asking = list(filter(is_needed, ports)), perftest.show_options(engine.profile.test.program)
    hosts = dict.fromkeys(port.device for port in needing)
    helps = engine.sessions.each(hosts, lambda device: engine.sessions.host(device).read([asking])[0].output)
    return {port for port in needing if not perftest.can_bind(helps.get(port.device, ""))}


def left_out(port: RoceInterface) -> OpenPoint:
    summary = _("RDMA-CM was not tested from this port: its host's perftest cannot choose among ports on one network.")
    return OpenPoint("rdma-cm-untested", port.device, port.label, summary, _("Install perftest 23.07 or later."))
