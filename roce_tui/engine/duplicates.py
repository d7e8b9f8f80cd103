"""Two names in a profile that lead to one machine. Clones share a machine id or a host key, so neither is proof."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping

from roce_tui.engine.sessions import Session
from roce_tui.errors import BadInput
from roce_tui.model.host import HostFacts
from roce_tui.site.site import Site
from roce_tui.switches.base import SwitchDriver


def require_distinct(site: Site, sessions: Mapping[str, Session], numeric: Callable[[str], str]) -> None:
    names: dict[Hashable, list[str]] = defaultdict(list)
    for name, host in site.hosts.items():
        names[_host_mark(host)].append(name)
    if len(site.switches) > 1:
        for name in site.switches.keys() & sessions.keys():
            for mark in _switch_marks(site.switches[name], sessions[name], numeric):
                names[mark].append(name)
    groups = sorted({tuple(sorted(same)) for same in names.values() if len(same) > 1})
    problems = [f"{' and '.join(same)} are the same {'host' if same[0] in site.hosts else 'switch'}" for same in groups]
    if problems:
        raise BadInput(f"{'; '.join(problems)}. Correct the address of one of them, or remove it from the profile.")


def _host_mark(host: HostFacts) -> Hashable:
    """Containers share the boot id of their kernel, and may share its interfaces too."""
    return host.boot_id, host.hostname, frozenset((link.name, link.mac) for link in host.links.values())


def _switch_marks(switch: SwitchDriver, session: Session, numeric: Callable[[str], str]) -> Iterator[Hashable]:
    """Each is something that two switches cannot have in common."""
    target = None if getattr(session, "on_console", False) else session.target
    address = numeric(target.host) if target else ""
    route = target and (tuple(map(str, target.jumps)), target.proxy_command)
    if target:
        yield getattr(session, "identity", ""), address, target.port, target.user, route
    if config := switch.running_config.value:
        # New switches all have the same configuration, but not the same address or neighbours.
        if address and re.search(rf"(?i)address {re.escape(address)}[/ ]", config):
            yield config, route
        if neighbours := frozenset((name, port.neighbour) for name, port in switch.ports.items() if port.neighbour):
            yield config, neighbours
