"""The programs that configure a port. They need no site, so a fix for pasted output can name them too."""

from collections.abc import Collection
from typing import Any, Protocol

from roce_tui.i18n import _
from roce_tui.linux import dcb
from roce_tui.linux.rdma_cm import RdmaCm
from roce_tui.model.command import Command, RunCommand
from roce_tui.model.fact import Fact, unsupported
from roce_tui.model.nic import Nic, PortQos


class QosTool(Protocol):
    RETURNS_DCBX_TO_FIRMWARE: bool

    def read(self, netdev: str, ask: RunCommand) -> PortQos: ...
    def set_dcbx(self, netdev: str, owner: str) -> list[Command]: ...
    def set_dscp_map(self, netdev: str, old: dict[int, int], new: dict[int, int]) -> list[Command]: ...
    def set_pfc(self, netdev: str, priorities: list[int]) -> list[Command]: ...
    def set_ets(self, netdev: str, ets: dict[str, list[Any]]) -> list[Command]: ...
    def set_buffer_map(self, netdev: str, by_priority: list[int]) -> Command: ...
    def set_buffer_sizes(self, netdev: str, sizes: list[int]) -> Command: ...
    def set_cable_length(self, netdev: str, metres: int) -> Command: ...


class Toolkit:
    """Linux's own. A vendor's toolkit prefers its programs where they are `installed`."""

    qos_programs: tuple[str, ...] = ("dcb",)
    no_qos_tool = _("dcb is not installed yet")
    more_classes_advice = _("Use `ets: keep`.")

    def has_qos_tool(self, installed: Collection[str]) -> bool:
        return any(program in installed for program in self.qos_programs)

    def qos_tool(self, installed: Collection[str]) -> QosTool:
        return dcb

    def read_qos(self, netdev: str, installed: Collection[str], ask: RunCommand) -> PortQos:
        return self.qos_tool(installed).read(netdev, ask)

    def rdma_cm(self, rdma: str, port: int, installed: Collection[str]) -> RdmaCm:
        return RdmaCm(rdma, port)

    def read_forced_traffic_class(self, rdma: str, port: int, ask: RunCommand) -> Fact[int | None]:
        """The ToS that the driver gives all RoCE packets, whatever the application asks for."""
        return unsupported("this driver cannot force a traffic class")

    def force_traffic_class(self, rdma: str, port: int, tos: int | None) -> list[Command]:
        return []

    def store_ethernet_mode(self, nic: Nic) -> list[Command]:
        """For a person to type, as is `reset_card`."""
        return []

    def reset_card(self, nic: Nic) -> list[Command]:
        return []
