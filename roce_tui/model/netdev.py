"""A host's network devices, routes and source rules, as `ip` shows them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Netdev:
    name: str
    index: int
    mac: str
    mtu: int
    up: bool
    carrier: bool
    addresses: tuple[str, ...]
    kind: str | None = None
    parent: str | None = None
    vlan: int | None = None
    master: str | None = None
    egress: tuple[tuple[int, int], ...] = ()  # of a VLAN: socket priority to PCP, where that is not 0
    leased: tuple[str, ...] = ()  # those of its addresses that came from DHCP or a router


@dataclass(frozen=True)
class Route:
    destination: str
    netdev: str
    gateway: str | None
    table: str
    metric: int


@dataclass(frozen=True)
class SourceRule:
    source: str
    table: str
    priority: int
