"""One reading of a SONiC switch.

It has no transaction. `config rollback` and `config apply-patch` shut a port down around any change to its queues or
maps, and a rollback also takes back what others have changed since the checkpoint.
"""

from collections.abc import Iterator, Sequence

from roce_tui.findings.finding import Finding
from roce_tui.model.command import Command, RunCommand, command
from roce_tui.model.fact import UNREAD, Fact, known, parsed
from roce_tui.model.setting import Setting
from roce_tui.profile.schema import Switch
from roce_tui.profile.values import KEEP
from roce_tui.switches.base import Counters, EcnCurve
from roce_tui.switches.sonic import SONIC, database, facts, parsers, release, shaper
from roce_tui.switches.sonic.addresses import FactoryAddresses
from roce_tui.switches.sonic.asic import REFUSED, Asic, read_asic
from roce_tui.switches.sonic.counters import DEFAULT_POLL_SECONDS, is_polled, read_counters, slowest_poll_seconds
from roce_tui.switches.sonic.database import Database, config, read_database
from roce_tui.switches.sonic.objects import Objects
from roce_tui.switches.sonic.qos import SonicPortQos
from roce_tui.switches.sonic.qos_maps import Pipeline
from roce_tui.switches.sonic.templates import RESTART, read_templates
from roce_tui.switches.sonic.vlan import Switching
from roce_tui.switches.wanted_config import SwitchConfig

_POLLERS = {"QUEUE": "queue counters", "PORT": "pause and drop counters", "PFCWD": "the PFC watchdog"}


class SonicDriver(Switching):
    platform = SONIC
    settings_behind = {"classification": "dscp", "pfc": "^pfc$", "ecn": "^ecn$|wred"}
    counter_delay: float = 11  # at the default polling interval

    def __init__(self, spec: Switch, _named_ports: Sequence[str], ask: RunCommand) -> None:
        super().__init__(spec)
        summary = parsed(ask(command("show", "platform", "summary")), parsers.summary)
        hardware = summary.otherwise(parsers.Hardware())
        version = parsed(ask(command("cat", "/etc/sonic/sonic_version.yml")), release.build_version)
        configured = read_database(ask, "CONFIG_DB", database.CONFIG_KEYS)
        self.db = configured.otherwise(Database({}))
        self.ports = facts.read_ports(ask, self.db)
        learned = parsed(ask(command("show", "mac")), parsers.macs).otherwise({})
        self.macs = {mac: port for mac, port in learned.items() if port in self.ports}
        self.vlan_addresses = facts.vlan_addresses(self.db)
        management = facts.management_addresses(ask)
        self.management_addresses = list(management)
        self.management_in_default_vrf = [address for address, in_vrf in management.items() if not in_vrf]
        self.factory_addresses = FactoryAddresses(self.db, ask)
        self._templates = read_templates(ask, self.db, hardware)
        self.inner_addresses = facts.inner_addresses(self.db)
        self._saved = parsed(ask(database.SAVED), database.saved_lines)
        self._buffers = read_database(ask, "APPL_DB", ["BUFFER_P*"])  # last, to give the buffer manager time
        self._asic = read_asic(ask)
        self.running_config = configured.map(lambda db: "\n".join(db.comparable()))
        self.description = version.map(lambda build: f"{hardware.sku} SONiC {build}".strip())
        self._fork = release.fork(version.otherwise(""))
        if unread := summary.reason or version.reason:
            self.refusal = f"its release and number of ASICs are not known: {unread}"
        else:
            self.refusal = release.refusal(version.otherwise(""), self.db)
        if self.refusal:  # its tables may mean something else
            self._buffers = UNREAD
        if hardware.asic_count != 1:
            self.unreadable = f"it has {hardware.asic_count} ASICs, and multi-ASIC SONiC is not supported"
        elif not self.ports:
            self.unreadable = configured.reason or "CONFIG_DB has no ports"
        self.counter_delay *= slowest_poll_seconds(self.db) / DEFAULT_POLL_SECONDS

    def find(self, spelled: str) -> str:
        """Also by alias, which comes before the other spellings: Ethernet1/3 can be a part of the first cage."""
        aliased = [name for name, row in self.db.table("PORT").items() if row.get("alias") == spelled]
        return aliased[0] if len(aliased) == 1 and spelled not in self.ports else super().find(spelled)

    def qos(self, intent: SwitchConfig) -> list[Setting]:
        """On a switch with no QoS, the ports are planned as they will be once the templates are loaded."""
        lossless = {port: qos.lossless for port, qos in intent.qos.items() if qos.lossless != KEEP}
        load = self._templates.would_serve(lossless)
        db, asic = (self._templates.loaded, Asic()) if load else (self.db, self._asic)
        own, bindings = Objects(db, intent.qos), []
        for port, qos in intent.qos.items():
            bindings += SonicPortQos(self, Pipeline(db, port), own, self._templates, asic).settings(qos)
        templates = self._templates.setting(self, intent.qos, load)
        # With orchagent down they are unused too, and to save would keep whatever stops it.
        if self._pools_unused and any(lossless.values()) and not self._asic.stopped:
            templates.essential = True
            templates.accepts, templates.blocked, templates.read_back.advice = (
                lambda _held: False,
                RESTART,
                f"But {RESTART}",
            )
        settings = [templates, *own.settings(self, asic), *bindings]
        for setting in settings if self._fork else ():
            setting.risk.needs["conflict"] = "; ".join(filter(None, (self._fork, setting.risk.needs.get("conflict"))))
        if self._asic.stopped:
            reason = f"orchagent is not running. If the switch has just started, wait; otherwise {REFUSED}"
            settings.insert(0, self.setting("orchagent", known(False), True, None, blocked=reason, essential=True))
        return settings

    @property
    def _pools_unused(self) -> bool:
        running = self._buffers.value
        return bool(running and self.db.table("BUFFER_POOL") and not running.table("BUFFER_POOL_TABLE"))

    def qos_findings(self, intent: SwitchConfig) -> list[Finding]:
        findings = list(self._without_headroom(intent))
        for name, what in _POLLERS.items():
            if not is_polled(self.db, name):
                fix = f"Set FLEX_COUNTER_STATUS of FLEX_COUNTER_TABLE|{name} to `enable`."
                summary = f"Polling is off for {what}."
                findings.append(Finding("switch-polling-off", "warning", self.spec.name, None, summary, (), fix))
        return findings

    def _without_headroom(self, intent: SwitchConfig) -> Iterator[Finding]:
        """All is configured, yet the buffer manager has given nothing. It gives nothing to a port that is shut down."""
        fix = (
            "Look for buffermgrd in the syslog: the SKU may have no headroom for this speed and cable length. "
            "If it says nothing, shut the port down and start it again."
        )
        for port, qos in intent.qos.items():
            line, running = Pipeline(self.db, port), self._buffers.value
            if running is None or self._pools_unused or qos.lossless == KEEP or not self.ports[port].enabled.value:
                continue
            for priority in sorted(set(qos.lossless) & set(line.pfc)):
                planned = line.dynamic and not self.db.indexed("BUFFER_PG", port, priority)
                groups = {priority, line.through("tc_to_pg_map", priority) or 0}
                if not planned and not any(line.has_headroom(running, group) for group in groups):
                    summary = f"PFC is on for priority {priority}, but its priority group has no headroom."
                    evidence = ("APPL_DB's BUFFER_PG_TABLE gives it no profile with an xoff",)
                    yield Finding("switch-pfc-off", "error", self.spec.name, port, summary, evidence, fix)

    def saved(self) -> tuple[Fact[bool], Sequence[Command]]:
        return self._saved.map(lambda lines: lines == self.db.comparable()), [config("save", "-y")]

    def shaper(self, port: str, priority: int, gbps: int) -> Setting:
        return self.guarded([shaper.limit(self, Pipeline(self.db, port), priority, gbps)])[0]

    def as_script(self, commands: Sequence[Command]) -> list[str]:
        return [f"sudo {line}" for line in commands]

    def pfc(self, port: str) -> Fact[list[int]]:
        if port not in self.ports:
            return UNREAD
        configured, in_asic = self._buffers.map(Pipeline(self.db, port).lossless), self._asic.pfc(port)
        return configured if in_asic is None else configured.map(lambda own: [p for p in own if p in in_asic])

    def marks_ecn(self, port: str, priority: int) -> Fact[bool]:
        if self.refusal or port not in self.ports:
            return UNREAD
        line = Pipeline(self.db, port)
        queue = line.through("tc_to_queue_map", priority)
        return known(line.marks(priority if queue is None else queue), "CONFIG_DB")

    def queue_of(self, port: str, dscp: int) -> Fact[int]:
        queue = Pipeline(self.db, port).queue_of(dscp)
        return UNREAD if queue is None or self.refusal else known(queue, "CONFIG_DB")

    def ecn_curves(self) -> Iterator[EcnCurve]:
        names = ("green_min_threshold", "green_max_threshold", "green_drop_probability")
        for _name, fields in sorted(self.db.table("WRED_PROFILE").items()):
            if curve := EcnCurve.from_fields(*map(fields.get, names)):
                yield curve

    def read_counters(self, ports: Sequence[str], ask: RunCommand) -> dict[str, Counters]:
        return read_counters(self.db, ports, ask)

    def raw_counters(self, port: str) -> Command:
        return command("show", "queue", "counters", port)
