"""A profile's `infiniband` section joined with what its hosts said."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from roce_tui.infiniband.facts import Fabric, FabricPort, IbHost, Manager, OpenSm
from roce_tui.infiniband.qos_tables import wanted_tables
from roce_tui.infiniband.schema import InfiniBand
from roce_tui.infiniband.vl_tables import Tables, weighted
from roce_tui.model.fact import UNREAD, Fact
from roce_tui.profile.values import KEEP
from roce_tui.site.site import Site


@dataclass
class IbSubnet:
    section: InfiniBand
    hosts: dict[str, IbHost]

    @classmethod
    def of(cls, site: Site) -> Iterator["IbSubnet"]:
        """None for an Ethernet site, or until a host has been read."""
        read = ((host.name, site.hosts[host.name].infiniband) for host in site.profile.hosts if host.name in site.hosts)
        hosts = {name: facts for name, facts in read if facts}
        if site.profile.infiniband and hosts:
            yield cls(site.profile.infiniband, hosts)

    @cached_property
    def wanted(self) -> Tables | None:
        return wanted_tables(self.section)

    @property
    def managers(self) -> dict[str, OpenSm]:
        return {name: host.opensm for name, host in self.hosts.items() if host.opensm}

    @cached_property
    def observer(self) -> str:
        """A manager by preference, since those are read again after a change."""
        return min(self.hosts, key=lambda name: (self.hosts[name].fabric is UNREAD, name not in self.managers))

    @property
    def reading(self) -> Fact[Fabric]:
        return self.hosts[self.observer].fabric

    @property
    def fabric(self) -> Fabric:
        return self.reading.value or Fabric({})

    def host_of(self, guid: str) -> str | None:
        for name, host in self.hosts.items():
            if guid in (port.guid for port in (*host.ports, *(host.opensm.other_ports if host.opensm else ()))):
                return name
        return None

    @property
    def foreign_managers(self) -> list[Manager]:
        return [each for each in self.fabric.managers.otherwise([]) if self.host_of(each.guid) not in self.managers]

    @property
    def stray_managers(self) -> list[str]:
        """Hosts whose OpenSM has a link, but not to this subnet."""
        linked = {name: [port.guid for port in self.hosts[name].ports if port.linked] for name in self.managers}
        return [name for name, guids in linked.items() if guids and not any(map(self.fabric.with_guid, guids))]

    @property
    def unread_ports(self) -> list[FabricPort]:
        return [port for port in self.fabric.data_ports if not port.tables.known]

    def vls_of(self, port: FabricPort) -> int | None:
        """How many the port will run. A link runs what both of its ends can."""
        ends = [end.vls.value for end in (port, self.fabric.peer_of(port)) if end and end.vls.value]
        if not port.vls.value:
            return None
        limit = self.section.lanes
        return port.vls.value.running if limit == KEEP else min(limit, *(end.capable for end in ends))

    def wrong_vls(self, port: FabricPort) -> list[str]:
        vls, due = port.vls.value, self.vls_of(port)
        return [f"lanes {vls.running}, not {due}"] if vls and vls.running != due else []

    def differences(self, port: FabricPort) -> list[str]:
        """From the profile. Tables folded into too few lanes would pass by themselves."""
        return self.wrong_vls(port) + port.differences(self.wanted) if self.wanted else []

    @property
    def narrowest(self) -> FabricPort | None:
        """The port that limits the fabric's lanes; none where all ports can run the same."""
        read = {port: (vls.running, vls.capable) for port in self.fabric.data_ports if (vls := port.vls.value)}
        return min(read, key=read.__getitem__) if len(set(read.values())) > 1 else None

    @property
    def too_narrow(self) -> list[FabricPort]:
        needed = self.wanted.vls_needed if self.wanted else 1
        narrow = [port for port in self.fabric.data_ports if (self.vls_of(port) or needed) < needed]
        return sorted(narrow, key=lambda port: port.vls.value.capable if port.vls.value else 0)

    @property
    def too_short(self) -> list[FabricPort]:
        """Those whose arbitration tables would lose an entry."""
        if not (wanted := self.wanted):
            return []
        return [
            port
            for port in self.fabric.data_ports
            if (vls := port.vls.value) and vls.capable > 1
            if weighted(wanted.high[vls.high_entries :] + wanted.low[vls.low_entries :])
        ]
