"""What a host says of its InfiniBand ports, its subnet manager and the fabric."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from roce_tui.infiniband.vl_tables import Tables, weighted
from roce_tui.model.fact import UNREAD, Fact
from roce_tui.model.nic import Nic
from roce_tui.model.pcie import Pcie

# As OpenSM names them: adapter, switch, a switch's management port, router. Or what does not answer.
NodeKind = Literal["ca", "swe", "sw0", "rtr", "unknown"]
PortAddress = tuple[str, int]  # node GUID and port number


@dataclass(frozen=True)
class VirtualLanes:
    """What PortInfo says of a port's VLs and arbitration tables."""

    capable: int
    running: int
    high_entries: int
    low_entries: int
    high_limit: int


@dataclass(eq=False)
class FabricPort:
    kind: NodeKind
    node: str
    name: str  # its node's
    number: int
    guid: str
    lid: int
    rate: str = ""  # such as 4xEDR
    peer: PortAddress | None = None
    vls: Fact[VirtualLanes] = UNREAD
    tables: Fact[list[Tables]] = UNREAD  # several where a switch maps differently by the port of entry

    @property
    def title(self) -> str:
        return self.name if self.kind == "unknown" else f"{self.name} port {self.number} (LID {self.lid})"

    @property
    def high_limit(self) -> int | None:
        """None where no lanes of data compete."""
        vls = self.vls.value
        return vls.high_limit if vls and vls.capable > 1 and self.kind != "sw0" else None

    def differences(self, wanted: Tables, loosely: bool = False) -> list[str]:
        """The tables that are not as OpenSM would write these. `loosely` takes lanes that do not run as folded."""
        vls = self.vls.value
        if not vls or not self.tables.value:
            return ["unknown"]
        fitted, found = wanted.folded(vls.running), []
        for now in (tables.folded(vls.running) if loosely else tables for tables in self.tables.value):
            pairs: dict[str, tuple[object, object]] = {"sl2vl": (now.sl2vl, fitted.sl2vl)}
            if vls.capable > 1:  # one lane needs no arbitration, and gets none
                pairs["vlarb_high"] = weighted(now.high), weighted(fitted.high[: vls.high_entries])
                pairs["vlarb_low"] = weighted(now.low), weighted(fitted.low[: vls.low_entries])
            found += [f"{name} {now.options[name]}" for name, (has, wants) in pairs.items() if has != wants]
        return list(dict.fromkeys(found))


@dataclass(frozen=True)
class Manager:
    guid: str  # of its port
    lid: int
    priority: int
    is_master: bool


@dataclass
class Fabric:
    ports: dict[PortAddress, FabricPort]  # those with a link, and management ports that have tables
    managers: Fact[list[Manager]] = UNREAD

    @property
    def data_ports(self) -> list[FabricPort]:
        return [port for port in self.ports.values() if port.kind != "sw0"]

    @property
    def master(self) -> Manager | None:
        return next((manager for manager in self.managers.otherwise([]) if manager.is_master), None)

    def peer_of(self, port: FabricPort) -> FabricPort | None:
        return self.ports.get(port.peer) if port.peer else None

    def with_guid(self, guid: str) -> FabricPort | None:
        return next((port for port in self.ports.values() if port.guid == guid), None)


@dataclass
class LocalPort:
    rdma: str
    number: int
    guid: str
    linked: bool
    nic: Nic | None = None
    pcie: Fact[Pcie] = UNREAD

    @property
    def label(self) -> str:
        return f"{self.rdma}/{self.number}"


@dataclass(frozen=True)
class Process:
    """An OpenSM that runs, with what its command line overrides."""

    guid: str | None
    config: str | None
    policy: str | None
    qos: bool
    routing: str | None = None


@dataclass
class OpenSm:
    process: Process
    units: list[str]
    config_path: str
    config: Fact[str | None] = UNREAD
    policy_path: str = ""
    policy: Fact[str | None] = UNREAD
    has_backup: bool = False
    alone: bool = True  # the host runs no other
    other_ports: list[LocalPort] = field(default_factory=list)  # linked, and managed from the same file


@dataclass
class IbHost:
    ports: list[LocalPort] = field(default_factory=list)  # those that the profile means
    problems: list[str] = field(default_factory=list)
    lacks_tools: bool = False
    opensm: OpenSm | None = None
    manager_units: list[str] | None = None  # of every OpenSM here, whatever its subnet; None where none runs
    fabric: Fact[Fabric] = UNREAD  # read by the managers, and by the profile's first host
    mlx4_qos: Fact[bool] = UNREAD
    mlx4_file: Fact[str | None] = UNREAD
