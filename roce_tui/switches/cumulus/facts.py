"""One reading of a switch: NVUE's applied configuration, and what the kernel has made of it."""

import re
from dataclasses import replace

from roce_tui.linux import iproute
from roce_tui.model.command import Command, RunCommand, command
from roce_tui.model.fact import UNREAD, known, parsed
from roce_tui.model.netdev import Netdev
from roce_tui.switches.cumulus import modes, parsers
from roce_tui.switches.cumulus.config import BRIDGE, Config, explains
from roce_tui.switches.ports import PortFacts

OLDEST = (5, 6)  # the first with a PFC watchdog
RECORD = "/run/roce-tui-staged"  # the commands that we have staged since our last apply
REVISIONS = command("nv", "config", "revision", "-o", "json")
_PORT = re.compile(r"swp(\d+)(?:s(\d+))?")


def diff(*revisions: object) -> Command:
    return command("nv", "config", "diff", *revisions, "-o", "commands")


class CumulusFacts:
    def __init__(self, ask: RunCommand, read_only: bool) -> None:
        self._ask = ask
        release = parsed(ask(command("cat", "/etc/os-release")), parsers.parse_release)
        config = parsed(ask(command("nv", "config", "show", "-o", "commands")), Config)
        links = parsed(ask(iproute.SHOW_LINKS), iproute.parse_links)
        revisions = parsed(ask(REVISIONS), parsers.parse_revisions)
        staged = parsed(ask(diff()), parsers.parse_differs)
        self.release: tuple[int, ...] = release.otherwise(())
        self.version = ".".join(map(str, self.release))
        self.config: Config = config.otherwise(Config())
        self.links: dict[str, Netdev] = links.otherwise({})
        self.revisions: dict[int, str] = revisions.otherwise({})
        self.abandoned = bool(staged.value) and self._is_ours(diff())
        self.staged = bool(staged.value) and not self.abandoned  # by root; each user has a revision of their own
        roce = self.config.leaves("qos", "roce")
        self.on_unless_stated = modes.is_unstated(roce) and (
            parsed(ask(command("nv", "show", "qos", "roce")), parsers.parse_roce_is_on).otherwise(False)
        )
        self.mode = modes.mode_of(roce, self.on_unless_stated)
        # A login that may only read stages nothing, and may not be allowed to list revisions.
        essential = (release, config, links) if read_only else (release, config, links, revisions, staged)
        self.unreadable = next((fact.reason for fact in essential if not fact.known), "")
        if release.known and not OLDEST <= self.release < (6,):
            self.unreadable = f"it runs Cumulus Linux {self.version}, not 5.6 or a later 5.x; use `platform: manual`"

    def open_revisions(self) -> list[int]:
        """Those with changes that were begun since the last apply."""
        applied = max((number for number, state in self.revisions.items() if state.startswith("applied")), default=0)
        pending = [number for number, state in self.revisions.items() if state == "pending" and number > applied]
        changed = [n for n in pending if parsed(self._ask(diff("applied", n)), parsers.parse_differs).otherwise(True)]
        return [n for n in changed if not self._is_ours(diff("applied", n))]

    def _is_ours(self, listing: Command) -> bool:
        """We staged this and never applied it, and nobody has added to it."""
        record, reply = self._ask(command("cat", RECORD)), self._ask(listing)
        differs = parsed(reply, parsers.parse_differs).value
        return bool(record.ok and differs and explains(record.output, reply.output))

    def addresses(self, name: str) -> list[str]:
        held = self.links[name].addresses if name in self.links else ()
        return [address for address in held if not address.startswith("fe80:")]

    def vlan_interfaces(self) -> dict[int, str]:
        bridges = {name for name, link in self.links.items() if link.kind == "bridge"}
        return {link.vlan: name for name, link in self.links.items() if link.vlan and link.parent in bridges}

    def ports(self) -> dict[str, PortFacts]:
        numbered = [(int(m[1]), int(m[2] or 0), name) for name in self.links if (m := _PORT.fullmatch(name))]
        return {name: self._in_vlans(self._port(name, panel)) for panel, _, name in sorted(numbered)}

    def _port(self, name: str, panel: int) -> PortFacts:
        link, config = self.links[name], self.config
        master = self.links.get(link.master or "")
        bonds = [bond for bond in config.keys("interface") if config.has("interface", bond, "bond", "member", name)]
        own = [name, *(other for other, below in self.links.items() if below.parent == name)]
        speed = config.value("interface", name, "link", "speed") or "auto"
        forced = re.fullmatch(r"([\d.]+)G", speed)
        return PortFacts(
            name,
            panel,
            "routed",
            addresses=tuple(address for holder in own for address in self.addresses(holder)),
            group=master.name if master and master.kind == "bond" else next(iter(bonds), None),
            enabled=known(link.up),
            link=known(link.carrier),
            forced_speed=known(float(forced[1])) if forced else known(None) if speed == "auto" else UNREAD,
            fec=known(config.value("interface", name, "link", "fec") or "auto"),
        )

    def _in_vlans(self, port: PortFacts) -> PortFacts:
        config = self.config
        if not (name := config.value("interface", port.name, "bridge", "domain")):
            return port
        bridge = (*BRIDGE[:2], name)
        member = ("interface", port.name, *bridge)
        if access := config.numbers(*member, "access"):
            return replace(port, mode="access", untagged=access.pop())
        native = config.value(*member, "untagged") or config.value(*bridge, "untagged") or "1"
        untagged = int(native) if native.isdecimal() else None
        tagged = frozenset(config.numbers(*member, "vlan") or config.numbers(*bridge, "vlan")) - {untagged or 0}
        mode_is_trunk = tagged or config.keys(*member, "vlan")
        return replace(port, mode="trunk" if mode_is_trunk else "access", untagged=untagged, tagged=tagged)
