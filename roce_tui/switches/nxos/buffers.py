"""Whether the switch found a pause buffer for each no-drop queue. It can take the policy and still have none left."""

from collections.abc import Iterator, Mapping

from roce_tui.findings.catalog.flow_control import SwitchNoPauseBuffer
from roce_tui.findings.finding import Finding
from roce_tui.i18n import N_, _
from roce_tui.switches.nxos.counters import show_queuing
from roce_tui.text.hostlist import fold_names

_FIX = _(
    "Look for buffer errors in `show logging`. Turn PFC off on ports that do not need it, or use fewer no-drop classes."
)
NONE_ON_PORT = SwitchNoPauseBuffer.case(
    "error", N_("The switch has no pause buffer for queue {queue} on this port, so PFC cannot prevent drops."), _FIX
)
NONE_SHOWN = SwitchNoPauseBuffer.case(
    "warning",
    N_("The switch shows no pause buffer for queue {queue} on {ports}."),
    N_("If the traffic test is lossless, this model does not show them. If not: {advice}"),
)


class PauseBuffers:
    """Of the ports that have a link and pause. A port with no link is given none."""

    def __init__(self, by_port: Mapping[str, Mapping[int, bool]]) -> None:
        self._by_port = by_port

    def _none_shown(self, group: int) -> list[str]:
        return [port for port, groups in self._by_port.items() if groups.get(group) is False]

    def _any_shown(self, group: int) -> bool:
        return any(groups.get(group) for groups in self._by_port.values())

    def lacks(self, port: str, group: int) -> bool:
        """Certain only where another port shows one, since a chip may leave the whole table empty."""
        return self._by_port.get(port, {}).get(group) is False and self._any_shown(group)

    def findings(self, switch: str, group: int) -> Iterator[Finding]:
        if not (ports := self._none_shown(group)):
            return
        evidence = _(
            "no Buff Size for QoS group {group} (from `{command}`)", group=group, command=show_queuing(ports[0])
        )
        if self._any_shown(group):
            yield from (NONE_ON_PORT.at(switch, port, evidence, queue=group) for port in ports)
        else:
            yield NONE_SHOWN.at(switch, None, evidence, queue=group, ports=fold_names(ports), advice=_FIX)
