"""One reading of a Nexus 9000."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from roce_tui.findings.finding import Finding
from roce_tui.model.command import CliLine, Command, Reply, RunCommand, show
from roce_tui.model.fact import UNREAD, Fact, known, parsed
from roce_tui.model.setting import Setting, Stage
from roce_tui.profile.schema import Network, Switch
from roce_tui.profile.values import KEEP
from roce_tui.switches.base import Counters, Transaction
from roce_tui.switches.common.ios_like.driver import CONFIG, IosLikeSwitch
from roce_tui.switches.nxos import DIALECT, NXOS, parsers
from roce_tui.switches.nxos.buffers import PauseBuffers
from roce_tui.switches.nxos.counters import parse_counters
from roce_tui.switches.nxos.policies import (
    CLASSIFYING,
    NETWORK,
    QUEUING,
    SHAPER,
    SYSTEM,
    Body,
    PolicyMaps,
    PolicyType,
    queue_class,
)
from roce_tui.switches.nxos.qos import NxosQos, vlan_policy
from roce_tui.switches.nxos.shaper import shaper
from roce_tui.switches.nxos.vlan import keeping_qos
from roce_tui.switches.ports import PortFacts
from roce_tui.switches.wanted_config import PortConfig, SwitchConfig

T = TypeVar("T")
MAX_CHECKPOINTS = 10
_FEC = {"off": "off", "fc-fec": "baser", "cl74": "baser"} | dict.fromkeys(
    ("rs-fec", "rs-ieee", "rs-cons16", "cl91"), "rs"
)
_ROUTING = "feature interface-vlan"
_MEMBERSHIP = ("vlan", "routed-mtu", "access", "trunk", "trunk-vlans")


class NxosDriver(IosLikeSwitch):
    platform = NXOS
    settings_behind = {"classification": "class", "pfc": "^pfc$|network-qos", "ecn": "queuing"}
    physical = re.compile(r"Ethernet\d{1,2}/(?P<panel>\d+)(?:/\d+)?")  # slots from 101 are fabric extenders
    management = re.compile(r"mgmt\d+")
    vlan_interfaces_start_shut = True
    counter_delay = 5  # Cisco gives no figure; they are read again only while they are behind the hosts'

    def __init__(self, spec: Switch, named_ports: Sequence[str], ask: RunCommand) -> None:
        self._statuses = parsed(ask(show("show interface status")), parsers.statuses)
        super().__init__(spec, lambda command: _whole_config(ask(command)))
        self.unreadable = self.unreadable or self._statuses.reason
        self._policies = PolicyMaps(self.config)
        self._jumbo = int(self.config.value("system jumbomtu") or 9216)
        self.description = parsed(ask(show("show version")), parsers.version)
        self._pfc = parsed(ask(show("show interface priority-flow-control")), parsers.pfc)
        self._queues = parsed(ask(show("show policy-map system")), parsers.queue_count)
        if not self._queues.known and self.ports:
            listed = parsed(ask(self.raw_counters(next(iter(self.ports)))), parsers.groups_listed)
            self._queues = listed if listed.known else self._queues
        self._checkpoints = parsed(ask(show("show checkpoint summary")), parsers.checkpoints).otherwise([])
        self._stale = [name for name in self._checkpoints if re.fullmatch(r"roce-tui-[0-9a-f]+", name)]
        for name in self._stale:
            self.note_leftover(f"a checkpoint; drop it with `no checkpoint {name}`")
        self.macs = parsed(ask(show("show mac address-table")), parsers.macs).otherwise({})
        optics = parsed(ask(show("show interface transceiver")), parsers.optics)
        heard = parsed(ask(show("show lldp neighbors detail")), parsers.neighbours) if self._has_lldp else UNREAD
        for name, port in self.ports.items():
            self.ports[name] = replace(
                self._with_link(port), optic=_entry(optics, name), neighbour=heard.otherwise({}).get(name)
            )
        pausing = (p for p in self.found(named_ports) if self.ports[p].link.value and self._pfc.otherwise({}).get(p))
        tables = {port: parsed(ask(self.raw_counters(port)), parsers.pause_buffers) for port in pausing}
        self._buffers = PauseBuffers({port: table.otherwise({}) for port, table in tables.items()})
        listing = show("show configuration session summary")
        if sessions := parsed(ask(listing), parsers.sessions).value:
            self.uncommitted = f"someone has not committed the configuration session {sessions[0]}; see `{listing}`"
        if self.description.value and not re.search(r"Nexus ?9", self.description.value):
            self.refusal = f"this is a {self.description.value}, not a Nexus 9000; use `platform: manual`"
        elif len(self._checkpoints) >= MAX_CHECKPOINTS:
            self.refusal = "there is no room for a checkpoint; remove one of those in `show checkpoint summary`"

    @property
    def _has_lldp(self) -> bool:
        return "feature lldp" in self.config

    def _configured_ports(self) -> list[str]:
        return [name for name in self.config.values("interface") if self.physical.fullmatch(name)]

    def starts_switched(self) -> bool:
        return self._starts_switched

    @cached_property
    def _starts_switched(self) -> bool:
        """The default varies with the model and is not printed, but shows in a port that has no line for it."""
        statuses = self._statuses.otherwise({})
        for name in self._configured_ports():
            if "switchport" in (lines := self.interface(name)) or "no switchport" in lines:
                continue
            if name in statuses:
                return not statuses[name].routed
        return any("no switchport" in self.interface(name) for name in self._configured_ports())

    def starts_shut(self, switched: bool) -> bool:
        """Decides only where the status does not tell, as for an empty cage."""
        return not switched or self.config.flag("system default switchport shutdown", not self.starts_switched())

    def _with_link(self, port: PortFacts) -> PortFacts:
        lines, status = self.interface(port.name), _entry(self._statuses, port.name)
        speed, fec = lines.value("speed") or "auto", lines.value("fec") or "auto"
        told = status.value and status.value.state in ("connected", "notconnec", "disabled")
        up = status.value and status.value.state == "connected" and status.value.gbps
        return replace(
            port,
            enabled=status.map(lambda now: now.state != "disabled") if told else port.enabled,
            link=status.map(lambda now: now.state == "connected"),
            speed=status.map(lambda now: now.gbps) if up else UNREAD,
            forced_speed=known(int(speed) / 1000 if speed.isdecimal() else None, CONFIG),
            fec=known(_FEC.get(fec, "auto"), CONFIG) if fec in (*_FEC, "auto") else UNREAD,
        )

    def guarded(self, settings: Iterable[Setting]) -> list[Setting]:
        settings = list(settings)
        for setting in settings:
            if profile := self.interface(setting.port or "").value("inherit port-profile"):
                setting.blocked = f"{setting.port} inherits the port-profile {profile}, whose settings are not read"
        return super().guarded(settings)

    def _qos_refusal(self) -> str:
        if not self._queues.known:
            return f"the number of queues could not be read: {self._queues.reason}"
        if self._queues.value != 8:
            return "the switch runs with four queues, and eight are needed; set QoS by hand, with `platform: manual`"
        if "priority-flow-control override-interface mode off" in self.config:
            return "someone has turned PFC off on every port, with `priority-flow-control override-interface`"
        return ""

    def qos(self, intent: SwitchConfig) -> Iterator[Setting]:
        for setting in NxosQos(self, intent, self._jumbo).settings():
            if refusal := self._qos_refusal():
                setting.blocked = refusal
                if setting.name == "pfc" and setting.wanted == "on":  # its line can be there, and have no effect
                    setting.accepts = lambda _mode: False
            yield setting

    def qos_findings(self, intent: SwitchConfig) -> list[Finding]:
        fix = "Roll back the run that left it."
        asked = {group for qos in intent.qos.values() if qos.lossless != KEEP for group in qos.lossless}
        no_drop = asked.intersection(self._policies.no_drop(self._in_force(NETWORK, SYSTEM) or {}))
        return [found for group in sorted(no_drop) for found in self._buffers.findings(self.spec.name, group)] + [
            Finding(
                "rate-limited", "warning", self.spec.name, port, "A test's rate limit is on the port.", (name,), fix
            )
            for port in intent.qos
            if (name := self._policies.written(QUEUING, f"interface {port}") or "").startswith(SHAPER)
        ]

    def vlan_findings(self, intent: SwitchConfig) -> list[Finding]:
        summary = "LLDP is off, so only the MAC table shows what is cabled to each port."
        fix = "`feature lldp` turns it on. It also starts DCBX on every port, so that is left to you."
        return [] if self._has_lldp else [Finding("lldp-off", "info", self.spec.name, None, summary, (), fix)]

    def vlan(self, vlan: int) -> Iterator[Setting]:
        moved = (text.split()[0] for text in self.config.values("system vlan") if text.endswith(" reserve"))
        first = int(next(moved, 3968))
        for setting in super().vlan(vlan):
            if first <= vlan < first + 128:
                setting.blocked = f"NX-OS reserves the 128 VLANs from {first}; choose another"
            yield setting

    def _port(self, port: PortFacts, wish: PortConfig) -> Iterator[Setting]:
        """A routed port loses its MTU on becoming switched. Clearing it first lets a rollback put it back last."""
        converts = port.mode == "routed" and bool(wish.untagged or wish.tagged)
        if wish.untagged or wish.tagged:
            cleared = self.valued("routed-mtu", port.name, "mtu", None)
            yield cleared if converts else replace(cleared, observed=known(None, CONFIG))
        for setting in super()._port(port, wish):
            yield replace(setting, observed=known(None, CONFIG)) if converts and setting.name == "mtu" else setting

    def access(self, port: str, vlan: int) -> Iterator[Setting]:
        return (keeping_qos(setting, self.interface(port)) for setting in super().access(port, vlan))

    def trunk(self, port: str, vlans: Sequence[int]) -> Iterator[Setting]:
        return (keeping_qos(setting, self.interface(port)) for setting in super().trunk(port, vlans))

    def mtu(self, port: str, least: int) -> Iterator[Setting]:
        """A switched port takes only 1500 and the system's jumbo size."""
        setting = self.least_mtu("mtu", port, least, 1500)
        if not self.ports[port].addresses:
            setting.wanted = str(self._jumbo)
            if least > self._jumbo:
                setting.blocked = f"`system jumbomtu` is {self._jumbo}, less than the profile's MTU of {least}"
        yield setting

    def speed(self, port: str, gbps: float) -> Iterator[Setting]:
        yield self.valued("speed", port, "speed", str(round(gbps * 1000)))

    def fec(self, port: str, mode: str) -> Iterator[Setting]:
        word = next((word for word, meaning in _FEC.items() if meaning == mode), None)
        yield self.valued("fec", port, "fec", word, accepts=lambda held: _FEC.get(held, held or "auto") == mode)

    def gateway(self, network: Network) -> Iterator[Setting]:
        def move(_old: bool, new: bool) -> list[Command]:
            return DIALECT.block(None, _ROUTING if new else f"no {_ROUTING}")

        yield self.setting("feature", known(_ROUTING in self.config, CONFIG), True, move, subject="interface-vlan")
        yield from super().gateway(network)

    def vlan_settings(self, intent: SwitchConfig) -> list[Setting]:
        """The feature is turned on once for all gateways. Turning it off deletes every VLAN interface."""
        settings = list({setting.key: setting for setting in super().vlan_settings(intent)}.values())
        for setting in (setting for setting in settings if setting.name in _MEMBERSHIP):
            setting.wave = Stage.SWITCH_FIRST_PORT  # a port changes its layer before it gets its QoS
        ours = {network.vlan for network in intent.gateways}
        others = [n for n in self.vlan_addresses if n not in ours and (n != 1 or self.interface("Vlan1").lines)]
        for feature in (setting for setting in settings if setting.name == "feature"):
            feature.undo.dependents = [address for setting in settings for address in setting.undo.dependents]
            feature.undo.impossible_reason = f"someone's interface Vlan{others[0]} needs it" if others else ""
        return settings

    def shaper(self, port: str, priority: int, gbps: int) -> Setting | None:
        setting = None if self._qos_refusal() or self.spec.queuing == "system" else shaper(self, port, priority, gbps)
        return setting and self.guarded([setting])[0]

    def transaction(self, name: str, seconds: int) -> Transaction:
        """Confirming also removes the checkpoints of runs that were killed."""

        def run(line: str) -> Command:
            return CliLine((line,), configures=False, timeout=300)

        removals = [run(f"no checkpoint {old}") for old in (name, *self._stale)]
        return Transaction(
            begin=[run(f"checkpoint {name}")],
            confirm=removals,
            abort=[run(f"rollback running-config checkpoint {name}"), removals[0]],
        )

    def _in_force(self, kind: PolicyType, place: str) -> Body | None:
        try:
            return self._policies.body(
                kind, self._policies.written(kind, place) or self._policies.written(kind, SYSTEM)
            )
        except LookupError:
            return None

    def pfc(self, port: str) -> Fact[list[int]]:
        if (policy := self._in_force(NETWORK, SYSTEM)) is None:
            return UNREAD
        working = [group for group in self._policies.no_drop(policy) if not self._buffers.lacks(port, group)]
        return _entry(self._pfc, port).map(lambda paused: [n for n in paused if n in working])

    def marks_ecn(self, port: str, priority: int) -> Fact[bool]:
        if (policy := self._in_force(QUEUING, f"interface {port}")) is None or self._queues.value != 8:
            return UNREAD
        lines = policy.get(queue_class(priority), [])
        return known(any(re.fullmatch(r"(random-detect|afd) .*\becn", line) for line in lines), CONFIG)

    def queue_of(self, port: str, dscp: int) -> Fact[int]:
        place = f"interface {port}"
        policy, own = self._in_force(CLASSIFYING, place), self._policies.written(CLASSIFYING, place)
        if policy is None or port not in self.ports or self.ports[port].group:
            return UNREAD
        if not own and (vlan_policy(self, port) or self.interface(port).value("inherit port-profile")):
            return UNREAD
        group = self._policies.group_for(policy, dscp)
        return UNREAD if group is None else known(group, CONFIG)

    def raw_counters(self, port: str) -> Command:
        return show(f"show queuing interface {port}")

    def read_counters(self, ports: Sequence[str], ask: RunCommand) -> dict[str, Counters]:
        return {port: parsed(ask(self.raw_counters(port)), parse_counters).otherwise({}) for port in ports}


def _entry(table: Fact[dict[str, T]], port: str) -> Fact[T]:
    return table.map(lambda rows: rows[port]) if port in table.otherwise({}) else Fact("unread", None, table.source)


def _whole_config(reply: Reply) -> Reply:
    """A banner or a description in it may read like an error."""
    return replace(reply, status=0, errors="") if reply.output.lstrip().startswith("!Command: show") else reply
