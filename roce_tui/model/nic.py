"""What was read of one port of a network adapter."""

from dataclasses import dataclass, field
from typing import Any

from roce_tui.model.fact import UNREAD, Fact
from roce_tui.model.pcie import Pcie
from roce_tui.model.receive_buffers import ReceiveBuffers


@dataclass(frozen=True)
class LinkModes:
    top: int | None  # Gb/s
    forced: Fact[int | None]  # None while it negotiates


@dataclass(frozen=True)
class Gid:
    index: int
    address: str
    version: int
    netdev: str


@dataclass(frozen=True)
class PortQos:
    dcbx: Fact[str] = UNREAD  # "os" or "firmware"
    dscp_map: Fact[dict[int, int]] = UNREAD  # empty while the port trusts PCP
    pfc: Fact[list[int]] = UNREAD
    ets: Fact[dict[str, list[Any]]] = UNREAD  # "classes": each priority's; "shares": each class's
    traffic_classes: Fact[int] = UNREAD
    buffers: Fact[ReceiveBuffers] = UNREAD
    cable_length: Fact[int] = UNREAD  # metres, that the driver sizes the headroom for


@dataclass(frozen=True)
class CongestionFacts:
    """A port's congestion control."""

    # "sender 3": it obeys CNPs on that priority. "receiver 3": it answers ECN marks there with CNPs.
    roles: Fact[dict[str, bool]] = UNREAD
    parameters: Fact[dict[str, int]] = UNREAD  # DCQCN's, under the names that NVIDIA's driver gives them
    slots: Fact[dict[str, bool]] = UNREAD  # whether "ztr" and "dcqcn" are enabled; with both, DCQCN is the default
    legacy: Fact[dict[str, bool]] = UNREAD  # "now" and "next_boot": the firmware has DCQCN only
    programmable: Fact[dict[str, bool]] = UNREAD  # likewise: it may run someone's own algorithm in place of ZTR-CC


@dataclass
class Nic:
    id: str  # PCI address and port number, or else the permanent MAC: the names below can move
    pci: str | None = None
    port: int = 1
    pci_id: str | None = None  # of an NVIDIA adapter only
    netdev: str | None = None
    rdma: str | None = None
    driver: str | None = None
    firmware: Fact[str] = UNREAD
    link_layer: Fact[str] = UNREAD
    speed: Fact[float] = UNREAD  # Gb/s
    users: Fact[list[str]] = UNREAD  # also those of the functions that share its port
    shared_with: tuple[str, ...] = ()  # the ids of those: its virtual functions and socket-direct twins
    first_half: str | None = None  # a socket-direct card is several PCI devices; this is the lowest address
    driver_version: Fact[str] = UNREAD
    pcie: Fact[Pcie] = UNREAD
    next_link_type: Fact[str] = UNREAD
    can_reset: Fact[bool] = UNREAD  # whether firmware settings can be loaded without a reboot
    dpu_mode: Fact[bool] = UNREAD  # of a BlueField: its Arm side forwards the traffic
    gids: Fact[list[Gid]] = UNREAD
    qos: PortQos = PortQos()
    pause: Fact[dict[str, bool]] = UNREAD
    cm_mode: Fact[str] = UNREAD
    cm_tos: Fact[int] = UNREAD
    forced_traffic_class: Fact[int | None] = UNREAD
    control: CongestionFacts = CongestionFacts()
    dms: dict[str, Fact[Any]] = field(default_factory=dict)  # by path
    dms_problem: str = ""
    near_cpus: Fact[str] = UNREAD
    link_modes: Fact[LinkModes] = UNREAD
    fec: Fact[str] = UNREAD
    optic: Fact[str] = UNREAD
    cable_length: Fact[int | None] = UNREAD  # metres, by the transceiver; None for a pluggable optic
    arp: Fact[dict[str, int]] = UNREAD

    @property
    def forced_speed(self) -> Fact[int | None]:
        return self.link_modes.value.forced if self.link_modes.value else self.link_modes.map(int)

    @property
    def card(self) -> str:
        return self.first_half or (self.pci.rpartition(".")[0] if self.pci else self.id)
