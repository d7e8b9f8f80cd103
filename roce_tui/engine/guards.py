"""What a change could harm besides its own setting, turned into consents and timed undos."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property

from roce_tui.engine.changes import Change
from roce_tui.engine.management_path import find_lifelines
from roce_tui.model.command import Restart
from roce_tui.model.nic import Nic
from roce_tui.model.setting import Impact
from roce_tui.site.site import Site, SitePort


@dataclass
class Guards:
    site: Site
    behind: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # host to the devices reached through it
    switch_addresses: Mapping[str, str] = field(default_factory=dict)  # of those that are not on a console

    def __post_init__(self) -> None:
        self._lifelines = cache(lambda host: find_lifelines(self.site.hosts[host], self.behind.get(host, {})))

    @cached_property
    def _cabled(self) -> dict[tuple[str | None, str | None], list[SitePort]]:
        """By switch and port."""
        cabled = defaultdict(list)
        for port in (port for port in self.site.all_ports if port.spec.switch):
            cabled[port.spec.switch, port.switch_port].append(port)
        return dict(cabled)

    @cached_property
    def _unread(self) -> dict[tuple[str, str], str]:
        """By switch and port, the hosts that were not read."""
        hosts = (host for host in self.site.profile.hosts if host.name not in self.site.hosts)
        return {
            (port.switch, self.site.switch_port(port.switch, port.switch_port)): host.name
            for host in hosts
            for port in host.ports
            if port.switch and port.switch_port
        }

    def check(self, change: Change, reach: Impact | None, undoing: bool = False) -> None:
        if change.device in self.site.switches:
            self._check_switch(change)
            return
        restart = next((command for command in change.commands if isinstance(command, Restart)), None)
        if restart:
            what = "restarts the driver" if restart.reloads else "resets the card"
            what = "reboots the host" if restart.reboots else f"{what}, with all of its ports"
            resets_card = not restart.reboots and not restart.reloads
            if resets_card and any(nic.dpu_mode.value for nic in self._affected(change, restart)):
                what += ", and shuts the BlueField's Arm side down"
            change.needs["reboot"] = f"{what}; settings that nothing stores are lost, and no rollback restores them"
        nics = self._affected(change, restart)
        if reach or restart:
            self._check_users(change, nics)
        lifelines = self._lifelines(change.device)
        carried = [
            lifelines.netdevs[nic.netdev]
            for nic in nics
            if nic.netdev in lifelines.netdevs and (nic.pci_id or not restart)
        ]
        if carried and (restart or reach == "port"):
            self._protect(change, f"the port carries {carried[0]}", timer_helps=not restart)
        elif not undoing and change.reroutes and (captured := lifelines.captured_by(change.reroutes)):
            self._protect(change, f"the subnet {change.reroutes} would take over the route of {captured}", True)

    def _affected(self, change: Change, restart: Restart | None) -> list[Nic]:
        nics = self.site.hosts[change.device].nics
        own = [nic for nic in nics if nic.id == change.setting.subject.partition(" ")[0]]
        if restart:
            return [
                nic
                for nic in nics
                if restart.reboots or restart.reloads or any(nic.card == other.card for other in own)
            ]
        return own

    def _check_users(self, change: Change, nics: list[Nic]) -> None:
        if reason := next(filter(None, map(busy_reason, nics)), ""):
            change.needs["busy"] = reason

    def _protect(self, change: Change, danger: str, timer_helps: bool) -> None:
        if timer_helps and change.unattended_undo and "systemd-run" in self.site.hosts[change.device].tools:
            change.timed_undo = danger
        else:
            change.needs["lock-out"] = f"{danger}, and no timed undo can protect it"

    def _check_switch(self, change: Change) -> None:
        switch, names = self.site.switches[change.device], change.switch_ports
        # A link between switches carries the traffic of every port.
        linked = any(device == change.device and port in names for device, port in self.site.link_ends)
        ends = [(change.device, name) for name in names]
        cabled = [port for end in (self._cabled if linked else ends) for port in self._cabled.get(end, ())]
        for host in filter(None, map(self._unread.get, ends)):
            change.needs["busy"] = f"{host} could not be read, so what runs on its port is not known"
        self._check_users(change, [port.nic for port in cabled if port.found])
        dangers = [
            f"port {port.switch_port} carries {what} on {port.device}"
            for port in cabled
            if (what := self._lifelines(port.device).netdevs.get(port.netdev))
        ]
        if address := self.switch_addresses.get(change.device):
            used = switch.management_ports(names, address)
            dangers += [f"port {name} may carry the session to the switch" for name in sorted(used)]
        if dangers and switch.has_timer:
            change.timed_undo = dangers[0]
        elif dangers:
            change.needs["lock-out"] = f"{dangers[0]}, and the switch has no timed undo"


def busy_reason(nic: Nic) -> str:
    name = nic.netdev or nic.rdma
    if not nic.users.known:
        return f"the RDMA users of {name} could not be listed" if nic.rdma else ""
    return f"{name} is in use by {', '.join(nic.users.value[:5])}" if nic.users.value else ""
