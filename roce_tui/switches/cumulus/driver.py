"""A Cumulus switch as the engine sees it: its facts, its safety net, and what operates."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from roce_tui.findings.finding import Finding
from roce_tui.linux import ethtool
from roce_tui.model.command import Command, RunCommand, command
from roce_tui.model.fact import UNREAD, Fact, known, parsed
from roce_tui.model.setting import Setting
from roce_tui.profile.schema import Switch
from roce_tui.switches.base import Counters, EcnCurve, Transaction
from roce_tui.switches.cumulus import CUMULUS, commit, files, parsers, qos
from roce_tui.switches.cumulus.counters import parse_counters
from roce_tui.switches.cumulus.facts import RECORD, CumulusFacts, diff
from roce_tui.switches.cumulus.modes import is_lossless
from roce_tui.switches.cumulus.policies import ECN, PortProfiles
from roce_tui.switches.cumulus.vlan import Bridging
from roce_tui.switches.wanted_config import SwitchConfig

NEIGHBOURS = command("lldpcli", "-f", "keyvalue", "show", "neighbors")
SAVE = command("nv", "config", "save")
_CONFIGURED = "nv config show"


class CumulusDriver(Bridging):
    platform = CUMULUS
    has_timer = True
    commit_word = "apply"
    settings_behind = {
        "classification": "class|roce-mode",
        "pfc": "^pfc$|roce-mode",
        "ecn": "^ecn(-profile)?$|roce-mode",
    }

    def __init__(self, spec: Switch, named_ports: Sequence[str], ask: RunCommand) -> None:
        reading = CumulusFacts(ask, spec.is_read_only)
        super().__init__(spec, reading)
        self.unreadable = reading.unreadable
        polled = self.config.search(r"system counter polling-interval physical-interface (\d\d?)$")
        self.counter_delay = max(map(int, polled), default=2) + 1
        self.timer_runs = "confirm" in reading.revisions.values()
        self.running_config = known(str(self.config))
        model = parsed(ask(command("cat", "/sys/class/dmi/id/product_name")), str.strip)
        self.description = known(", ".join(filter(None, (model.value, f"Cumulus Linux {reading.version}"))))
        self.vlan_addresses = {vlan: reading.addresses(name) for vlan, name in reading.vlan_interfaces().items()}
        self.management_addresses = reading.addresses("eth0") + reading.addresses("eth1")
        inner = (name for name, link in reading.links.items() if name == "lo" or link.kind in ("bond", "vrf"))
        self.inner_addresses = [
            held for name in inner for held in reading.addresses(name) if not held.startswith("127.")
        ]
        self.refusal = files.refusal(self.config, ask)
        self._question = commit.foreseen(self.config, ask)
        if reading.staged:
            self.uncommitted = "root has staged changes; see `sudo nv config diff`, then apply or detach them"
        if reading.abandoned:
            self.note_leftover("root's staged changes; drop them with `sudo nv config detach`")
        self._open_revisions = reading.open_revisions()
        self._unsaved = parsed(ask(diff("applied", "startup")), parsers.parse_differs)
        self._policies = PortProfiles(self.config, reading.mode)
        self._status: dict[str, Fact[parsers.RoceStatus]] = {}
        self._read_ports(named_ports, ask)

    def _read_ports(self, named_ports: Sequence[str], ask: RunCommand) -> None:
        self.ports = self.reading.ports()
        macs = parsed(ask(command("bridge", "-j", "fdb", "show")), parsers.parse_macs).otherwise({})
        self.macs = {mac: port for mac, port in macs.items() if port in self.ports}
        # `nv show interface` would tell speeds and neighbours, but it visits every port and may take minutes.
        neighbours = parsed(ask(NEIGHBOURS), parsers.parse_neighbours)
        for name, port in self.ports.items():
            self.ports[name] = replace(port, neighbour=neighbours.otherwise({}).get(name))
        for name in self.found(named_ports):
            port = replace(self.ports[name], optic=parsed(ask(ethtool.show_module(name)), ethtool.parse_module))
            if port.link.value:
                port = replace(port, speed=parsed(ask(ethtool.show_link(name)), parsers.parse_speed))
            if port.link.value and not neighbours.known:  # lldpd answers only root and its own group
                shown = ask(command("nv", "show", "interface", name, "-o", "json"))
                port = replace(port, neighbour=parsed(shown, parsers.parse_neighbour).value)
            self.ports[name] = port
            if self._policies.mode != "off":
                status = ask(command("nv", "show", "interface", name, "qos", "roce", "status"))
                self._status[name] = parsed(status, parsers.parse_roce_status)

    def qos(self, intent: SwitchConfig) -> Iterable[Setting]:
        return qos.CumulusQos(self, intent).settings()

    def qos_findings(self, intent: SwitchConfig) -> list[Finding]:
        return list(qos.CumulusQos(self, intent).findings())

    def shaper(self, port: str, priority: int, gbps: int) -> Setting:
        return self.guarded([qos.shaper(self, port, priority, gbps)])[0]

    def saved(self) -> tuple[Fact[bool], Sequence[Command]]:
        """From 5.9 an apply saves too, unless that has been turned off."""
        return self._unsaved.map(lambda differs: not differs), [SAVE]

    def guarded(self, settings: Iterable[Setting]) -> list[Setting]:
        """Another user's revision is not applied with ours, and may be an abandoned one, so consent can pass it."""
        settings, reasons = super().guarded(settings), []
        if self._open_revisions:
            number = self._open_revisions[-1]
            reasons.append(f"someone has staged changes in revision {number}; see `nv config diff applied {number}`")
        question = self._question
        asked = (
            [] if not question or question.answer(self.spec) else [f"NVUE will ask: {question.text} ({question.key})"]
        )
        for setting in settings:
            own = reasons if setting.saves_config else reasons + asked  # saving is no apply
            for needs in (setting.risk.needs, setting.undo.needs) if own else ():
                needs["conflict"] = "; ".join(filter(None, (needs.get("conflict"), *own)))
            if question and question.answer(self.spec) is False and not setting.saves_config:
                setting.blocked = setting.blocked or f"NVUE will ask, and the profile answers no: {question.text}"
        return settings

    def transaction(self, name: str, seconds: int) -> Transaction:
        return commit.Applying(self.reading, name, seconds).transaction()

    def stages(self, line: Command) -> bool:
        return line.argv[:2] in (("nv", "set"), ("nv", "unset"))

    def record(self, commands: Sequence[Command]) -> list[Command]:
        return [Command(("tee", "-a", RECORD), stdin="".join(f"{line}\n" for line in commands))]

    def as_script(self, commands: Sequence[Command]) -> list[str]:
        staged = [str(line) for line in commands if line != SAVE]
        return [*staged, *["nv config diff", "nv config apply"] * bool(staged), *[str(SAVE)] * (SAVE in commands)]

    def pfc(self, port: str) -> Fact[list[int]]:
        if port not in self.ports:
            return UNREAD
        paused = self._policies.paused(port)
        if paused and is_lossless(self._policies.mode):
            return self._status.get(port, UNREAD).map(lambda status: sorted({*status.lossless} & {*paused}))
        # Outside lossless mode PFC has no buffer, unless someone has made it one.
        return UNREAD if paused and self._policies.own_pools() else known([], _CONFIGURED)

    def marks_ecn(self, port: str, priority: int) -> Fact[bool]:
        if port not in self.ports:
            return UNREAD
        policies, queue = self._policies, self._policies.queue(priority)
        marks = policies.marks(port, queue)
        stated = policies.bound(port, ECN) or f"traffic-class {queue} ecn" in policies.stated(port, ECN)
        if (stated and not marks) or policies.mode == "off":
            return known(marks, _CONFIGURED)
        return self._status.get(port, UNREAD).map(lambda status: queue in status.marking)

    def queue_of(self, port: str, dscp: int) -> Fact[int]:
        if port not in self.ports or not self._policies.is_known:
            return UNREAD
        return known(self._policies.queue(self._policies.priority_of(port, dscp)), _CONFIGURED)

    def ecn_curves(self) -> Iterator[EcnCurve]:
        names = ("min-threshold", "max-threshold", "probability")
        for port in self.ports:
            leaves = self._policies.in_force(port, ECN)
            for queue in range(8):
                if curve := EcnCurve.from_fields(*(leaves.get(f"traffic-class {queue} {name}") for name in names)):
                    yield curve

    def read_counters(self, ports: Sequence[str], ask: RunCommand) -> dict[str, Counters]:
        replies = {port: ask(command(*self.raw_counters(port).argv, "-o", "json")) for port in ports}
        return {port: parsed(reply, parse_counters).otherwise({}) for port, reply in replies.items()}

    def raw_counters(self, port: str) -> Command:
        return command("nv", "show", "interface", port, "counters", "qos")
