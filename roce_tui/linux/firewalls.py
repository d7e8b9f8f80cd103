"""firewalld, iptables (and so ufw) and nftables: what they filter, and rules that last for one test."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from hashlib import sha256
from ipaddress import IPv4Network
from typing import Any

from roce_tui.linux import systemd
from roce_tui.model.command import Command, RunCommand, command
from roce_tui.model.fact import Fact, known, parsed

FIREWALLD, UFW, IPTABLES, NFTABLES = "firewalld", "ufw", "iptables", "nftables"
_ZONES = command("firewall-cmd", "--list-all-zones")
_INPUT = command("iptables", "-w", "-S", "INPUT")
_CHAINS = command("nft", "-j", "list", "chains")
_PLAIN_NAME = r"[A-Za-z_][\w.-]*"  # it goes into a script


@dataclass(frozen=True)
class FirewallRule:
    """Accepts incoming packets."""

    netdev: str
    source: str  # an IPv4 subnet
    protocol: str  # tcp, udp or icmp
    ports: str = ""  # such as 4791 or 18515-18530

    @property
    def tag(self) -> str:
        return "roce-tui-test-" + sha256(repr(astuple(self)).encode()).hexdigest()[:8]


@dataclass(frozen=True)
class Opening:
    """Rules in one place of one firewall."""

    firewall: str
    place: str  # firewalld's zone, or nftables' family, table and chain
    rules: tuple[FirewallRule, ...]

    def as_text(self) -> str:
        return json.dumps([self.firewall, self.place, *map(astuple, self.rules)])

    @classmethod
    def from_text(cls, text: str) -> "Opening":
        firewall, place, *rules = json.loads(text)
        return cls(firewall, place, tuple(FirewallRule(*rule) for rule in rules))

    @property
    def expires_by_timer(self) -> bool:
        return self.firewall != FIREWALLD

    @property
    def ports(self) -> str:
        names = dict.fromkeys(f"{rule.protocol.upper()} {rule.ports}".strip() for rule in self.rules)
        return " and ".join(names)


def read_needed(rules: Sequence[FirewallRule], ask: RunCommand) -> list[Opening]:
    """One for each place that drops what it has no rule for. A packet must pass them all."""
    has_firewalld, chain = ask(systemd.is_active(FIREWALLD)).ok, ask(_INPUT).output
    openings = list(_in_zones(rules, ask)) if has_firewalld else []
    refuses = bool(re.search(r"(?m)^-P INPUT DROP$|^-A INPUT -j (DROP|REJECT)\b", chain))
    if refuses and "-j ufw-before-input" in chain:  # which lets ping through
        openings.append(Opening(UFW, "", tuple(rule for rule in rules if rule.protocol != "icmp")))
    elif refuses and not (has_firewalld and "-j INPUT_ZONES" in chain):
        openings.append(Opening(IPTABLES, "", tuple(rules)))
    for place, policy in _input_chains(ask):
        if refuses and place == "ip filter INPUT":  # iptables' own, which is dealt with above
            continue
        if any(map(_refuses_all, _nft_rules(place, ask).otherwise([]))) or policy == "drop":
            openings.append(Opening(NFTABLES, place, tuple(rules)))
    return [opening for opening in openings if opening.rules]


def _input_chains(ask: RunCommand) -> Iterator[tuple[str, str | None]]:
    """The place and the policy of each nftables chain that filters incoming IPv4, but for firewalld's."""
    for chain in parsed(ask(_CHAINS), lambda output: _objects(output, "chain")).otherwise([]):
        family, table, name = chain["family"], chain["table"], chain["name"]
        is_input = chain.get("hook") == "input" and family in ("ip", "inet") and table != FIREWALLD
        if is_input and re.fullmatch(_PLAIN_NAME, table) and re.fullmatch(_PLAIN_NAME, name):
            yield f"{family} {table} {name}", chain.get("policy")


def read_present(opening: Opening, ask: RunCommand) -> Fact[list[FirewallRule]]:
    """Those of its rules that the firewall holds. One that has stopped holds none."""
    if opening.firewall == FIREWALLD:
        reply = ask(_ZONES)
        if reply.status == 252:
            return known([])
        listing = parsed(reply, lambda output: _parse_zones(output).get(opening.place, {}).get("rich rules", ""))
        return listing.map(lambda text: [rule for rule in opening.rules if _rich(rule) in text])
    listing = _nft_rules(opening.place, ask).map(str) if opening.firewall == NFTABLES else parsed(ask(_INPUT), str)
    return listing.map(lambda text: [rule for rule in opening.rules if rule.tag in text])


def by_hand(opening: Opening, seconds: int) -> list[Command]:
    """firewalld's rules then end after these seconds. The others last until the firewall is reloaded."""
    if opening.firewall == FIREWALLD:
        return [_firewall_cmd(opening, "add", f"--timeout={seconds}")]
    if opening.firewall == NFTABLES:
        return [command("nft", f"insert rule {opening.place} {_nft_rule(rule)}") for rule in opening.rules]
    return [Command(_iptables("-I", rule)) for rule in opening.rules]


def add(opening: Opening, seconds: int) -> list[Command]:
    """The timer comes first, so that no rule is ever without one."""
    if not opening.expires_by_timer:
        return by_hand(opening, seconds)
    timer = systemd.arm_timer(_timer(opening), seconds, _delete(opening), "Closes the ports of roce-tui's test.")
    return [*timer, *by_hand(opening, seconds)]


def remove(opening: Opening) -> list[Command]:
    return _delete(opening) + (systemd.cancel_timer(_timer(opening)) if opening.expires_by_timer else [])


def _timer(opening: Opening) -> str:
    return "roce-tui-firewall-" + sha256(opening.as_text().encode()).hexdigest()[:8]


def _delete(opening: Opening) -> list[Command]:
    if opening.firewall == FIREWALLD:
        return [_firewall_cmd(opening, "remove")]
    if opening.firewall == NFTABLES:  # it deletes a rule only by its handle
        tags, place = "|".join(rule.tag for rule in opening.rules), opening.place
        handles = f"sed -En 's/.* comment \"({tags})\" # handle /delete rule {place} handle /p'"
        return [command("sh", "-c", f"nft -a list chain {place} | {handles} | nft -f -")]
    # 1: there is no such rule. The check keeps the timer from being cancelled while a rule is still there.
    deletes = [Command(_iptables("-D", rule), accepts=(0, 1)) for rule in opening.rules]
    return deletes + [
        Command(_iptables("-C", rule), accepts=(1,), refusal="the rule is still there") for rule in opening.rules
    ]


def _parse_zones(output: str) -> dict[str, dict[str, str]]:
    return {
        name: dict(re.findall(r"(?m)^  ([\w -]+):[ ]?(.*(?:\n\t.*)*)", body))
        for name, body in re.findall(r"(?m)^(\S+).*\n((?:[ \t].*\n?)*)", output)
    }


def _in_zones(rules: Sequence[FirewallRule], ask: RunCommand) -> Iterator[Opening]:
    zones = parsed(ask(_ZONES), _parse_zones).otherwise({})
    if not zones:
        return iter(())
    closed: dict[str, dict[str, FirewallRule]] = {}
    for rule in rules:
        # A zone that lists the source comes before the interface's own.
        names = [name for name, zone in zones.items() if _lists_source(zone, rule)]
        names += [name for name, zone in zones.items() if rule.netdev in zone.get("interfaces", "").split()]
        name = names[0] if names else ask(command("firewall-cmd", "--get-default-zone")).output.strip()
        if name in zones and not _admits(zones[name], rule):
            closed.setdefault(name, {}).setdefault(_rich(rule), rule)
    return (Opening(FIREWALLD, name, tuple(own.values())) for name, own in closed.items())


def _lists_source(zone: dict[str, str], rule: FirewallRule) -> bool:
    sources = (word for word in zone.get("sources", "").split() if re.fullmatch(r"[\d./]+", word))
    return any(IPv4Network(rule.source).subnet_of(IPv4Network(source, strict=False)) for source in sources)


def _admits(zone: dict[str, str], rule: FirewallRule) -> bool:
    if zone.get("target") == "ACCEPT":
        return True
    if rule.protocol == "icmp":
        return zone.get("target") == "default"
    wanted = list(map(int, rule.ports.split("-")))
    listed = re.findall(rf"(\d+)(?:-(\d+))?/{rule.protocol}", zone.get("ports", ""))
    return any(int(first) <= wanted[0] and wanted[-1] <= int(last or first) for first, last in listed)


def _rich(rule: FirewallRule) -> str:
    """Spelled as firewalld lists it."""
    what = f'port port="{rule.ports}" protocol="{rule.protocol}"' if rule.ports else f'protocol value="{rule.protocol}"'
    return f'rule family="ipv4" source address="{rule.source}" {what} accept'


def _firewall_cmd(opening: Opening, verb: str, *options: str) -> Command:
    rules = (f"--{verb}-rich-rule={_rich(rule)}" for rule in opening.rules)
    return command("firewall-cmd", f"--zone={opening.place}", *options, *rules)


def _iptables(verb: str, rule: FirewallRule) -> tuple[str, ...]:
    """For ufw too, because `ufw allow` would outlast a reboot, and the timer would not."""
    what = ("--dport", rule.ports.replace("-", ":")) if rule.ports else ("--icmp-type", "echo-request")
    matches = ("-i", rule.netdev, "-s", rule.source, "-p", rule.protocol, *what)
    return "iptables", "-w", verb, "INPUT", *matches, "-m", "comment", "--comment", rule.tag, "-j", "ACCEPT"


def _objects(output: str, kind: str) -> list[dict[str, Any]]:
    return [item[kind] for item in json.loads(output)["nftables"] if kind in item]


def _nft_rules(place: str, ask: RunCommand) -> Fact[list[dict[str, Any]]]:
    reply = ask(command("nft", "-j", "list", "chain", *place.split()))
    return known([]) if "No such file" in reply.errors else parsed(reply, lambda output: _objects(output, "rule"))


def _refuses_all(rule: dict[str, Any]) -> bool:
    kinds = {kind for expression in rule.get("expr", ()) for kind in expression} - {"counter", "log"}
    return kinds in ({"drop"}, {"reject"})


def _nft_rule(rule: FirewallRule) -> str:
    what = f"{rule.protocol} dport {rule.ports}" if rule.ports else "icmp type echo-request"
    return f'iifname "{rule.netdev}" ip saddr {rule.source} {what} accept comment "{rule.tag}"'
