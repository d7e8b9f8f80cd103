"""Port settings, routing, the shaper, and the configuration session that every change goes through."""

from collections.abc import Iterable, Iterator, Sequence

from roce_tui.model.command import CliLine, Command, RunCommand, show
from roce_tui.model.fact import known
from roce_tui.model.setting import Setting
from roce_tui.profile.schema import Network, Switch
from roce_tui.switches.base import Counters, Transaction
from roce_tui.switches.common.ios_like.driver import CONFIG, SAVE
from roce_tui.switches.eos import DIALECT, EOS, counters, interface_profiles, lines, qos, speeds
from roce_tui.switches.eos.facts import CLASS_OF, FEC, FEC_LINES, EosFacts
from roce_tui.switches.wanted_config import SwitchConfig

LARGEST_MTU = 9214
FRAMING = 22  # the Ethernet header, a tag and the checksum


class EosDriver(EosFacts):
    platform = EOS
    counter_delay = 2
    has_timer = True
    commit_word = "commit"
    settings_behind = {"classification": "trust|dscp", "pfc": "^pfc$", "ecn": "^ecn$"}

    def __init__(self, spec: Switch, _named_ports: Sequence[str], ask: RunCommand) -> None:
        super().__init__(spec, ask)
        self._abandoned: list[str] = []  # the sessions of a run that died before its commit
        if not (sessions := self.sessions.value):
            self.refusal = f"its configuration sessions could not be read: {self.sessions.reason}"
            return
        self.timer_runs = sessions.timer_runs
        for name, in_use in sessions.pending.items():
            if _is_ours(name) and not in_use:
                self._abandoned.append(name)
                self.note_leftover(f"a session; drop it with `configure session {name} abort`")
            else:
                self.uncommitted = (
                    f"the configuration session {name} is pending, and committing it later could undo these changes;"
                    f" see `show session-config named {name} diffs`, then have it committed or aborted"
                )

    def transaction(self, name: str, seconds: int) -> Transaction:
        session, timer = f"configure session {name}", f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        tidying = [_if_there(f"configure session {old} abort") for old in self._abandoned]
        return Transaction(
            begin=[*tidying, CliLine((session,), configures=False, enters=True)],
            commit=[show(f"{session} commit timer {timer}")],
            confirm=[show(f"{session} commit"), _if_there(f"no {session}")],  # later releases keep a record of it
            abort=[show(f"{session} abort")],
        )

    def as_script(self, commands: Sequence[Command]) -> list[str]:
        staged = [str(line) for line in commands if line != SAVE]
        return ["configure session", *staged, "commit"] * bool(staged) + [str(SAVE)] * (SAVE in commands)

    def qos(self, intent: SwitchConfig) -> Iterable[Setting]:
        return qos.settings(self, intent)

    def vlan_settings(self, intent: SwitchConfig) -> list[Setting]:
        def move(_old: bool, new: bool) -> list[Command]:
            return DIALECT.block(None, "ip routing" if new else "no ip routing")

        routing = self.setting("routing", known("ip routing" in self.config, CONFIG), True, move)
        global_table = any(not self._vrf(network) for network in intent.gateways)
        settings = super().vlan_settings(intent)
        for setting in (setting for setting in settings if setting.port in self.ports):
            inherited = interface_profiles.refusal(self.config, str(setting.port), of_qos=False)
            setting.blocked = inherited or setting.blocked
        return settings + self.guarded([self.switch_wide(routing, "IP routing")] * global_table)

    def _vrf(self, network: Network) -> str | None:
        stated = self.interface(f"Vlan{network.vlan}").value("vrf")
        return stated and stated.split()[-1]

    def gateway(self, network: Network) -> Iterator[Setting]:
        yield from super().gateway(network)
        if (vrf := self._vrf(network)) and f"ip routing vrf {vrf}" not in self.config:
            name = f"Vlan{network.vlan}"
            yield self._obstacle("routing", name, f"{name} is in the VRF {vrf}, which does not route; see to that")

    def trunk(self, port: str, vlans: Sequence[int]) -> Iterator[Setting]:
        yield from super().trunk(port, vlans)
        joined = set(self.interface(port).values("switchport trunk group"))
        for vlan in (vlan for vlan in vlans if vlan in self.vlans):
            if (groups := self.vlans[vlan].values("trunk group")) and not joined.intersection(groups):
                reason = f"only the trunk group {groups[0]} carries VLAN {vlan}; add {port} to it yourself"
                yield self._obstacle("trunk-group", port, reason)
                return

    def _obstacle(self, name: str, interface: str, reason: str) -> Setting:
        return self.setting(name, known(False, CONFIG), True, None, interface, blocked=reason)

    def mtu(self, port: str, least: int) -> Iterator[Setting]:
        """`mtu` limits only a routed port. A switched one passes jumbo frames, unless it has a limit of its own."""
        routed = self.least_mtu("mtu", port, least, self.default_mtu())
        if least > LARGEST_MTU:
            routed.blocked = f"EOS takes an MTU of {LARGEST_MTU} at most"
        elif self.ports[port].mode != "routed":
            routed.accepts = lambda _mtu: True
        yield routed
        for keyword in ("l2 mtu", "l2 mru"):
            name = keyword.replace(" ", "-")
            yield self.valued(name, port, keyword, None, accepts=lambda size: not size or int(size) >= least + FRAMING)

    def speed(self, port: str, gbps: float) -> Iterator[Setting]:
        facts, stated, supported = self.ports[port], self.interface(port).value("speed"), self.speeds.get(port, [])
        choices = speeds.choices(gbps, supported, stated)
        running = facts.speed.value or next((speed.gbps for speed in supported if speed.default), None)
        others = self._sharing_lanes(port)
        question = speeds.QUESTION if others else speeds.question_about(port)

        def accepts(line: str | None) -> bool:
            """A port that runs at that speed is left alone. One that negotiates is forced, as its NIC will be."""
            if line is None or (line.startswith("auto") and len(choices) != 1 and facts.link.value):
                return running == gbps
            return speeds.forced_gbps(line) == gbps

        def move(_old: str | None, new: str | None) -> list[Command]:
            return DIALECT.block(
                f"interface {port}", CliLine((f"speed {new}" if new else "no speed",), agrees=question)
            )

        wanted = choices[0] if len(choices) == 1 else f"{gbps:g}g"
        setting = self.valued("speed", port, "speed", wanted, accepts=accepts)
        setting.move = move
        if len(choices) != 1:
            lines_to_try = " or ".join(f"`speed {words}`" for words in choices) or "its `speed` line"
            setting.blocked = (
                f"the lanes for {gbps:g} Gb/s on {port} are not known; type {lines_to_try} on the switch, "
                "or take `speed` out of the profile"
            )
        if others:
            setting.risk.switch_ports = lambda _old, _new: [port, *others]
            reason = f"another speed on {port} can also change {', '.join(others)}"
            setting.risk.needs["conflict"] = setting.undo.needs["conflict"] = reason
        yield setting

    def _sharing_lanes(self, port: str) -> list[str]:
        """The other active lanes of its cage. SFP ports, which have no cage, may share a clock in fours."""

        def group(name: str) -> str | int:
            cage, slash, _ = name.rpartition("/")
            return cage if slash else (int(name.removeprefix("Ethernet")) - 1) // 4

        if not self.ports[port].panel and port.count("/") == 1:  # a chassis: that is a line card, and no cage
            return []
        return [name for name in self.ports if name != port and group(name) == group(port)]

    def fec(self, port: str, mode: str) -> Iterator[Setting]:
        setting = qos.port_lines(self, "fec", port, lines.matching(self.interface(port), FEC), FEC_LINES[mode])
        setting.risk.needs.clear()  # the profile names it outright
        yield setting

    def shaper(self, port: str, priority: int, gbps: int) -> Setting | None:
        word, queue = self.queue_word(port), str(self.queue_of_class(CLASS_OF[priority]))

        def move(old: str | None, new: str | None) -> list[Command]:
            before, after = ({queue: [f"shape rate {rate}"]} if rate else {} for rate in (old, new))
            return lines.queues_moved(port, word, before, after)

        kbps, held = str(gbps * 1_000_000), self.interface(port).under(f"{word} {queue}").value("shape rate")
        setting = self.setting("shaper", known(held, CONFIG), kbps, move, port)
        setting.accepts = lambda rate: rate in (kbps, f"{kbps} kbps")
        setting.describe = lambda rate: f"{rate} kbps" if rate and rate.isdecimal() else rate or "none"
        return self.guarded([setting])[0]

    def read_counters(self, ports: Sequence[str], ask: RunCommand) -> dict[str, Counters]:
        """EOS counts pauses by port. Where one priority is lossless, it alone pauses or is paused."""
        found = counters.read(ports, ask)
        for port, counted in found.items():
            if len(lossless := self.pfc(port).otherwise([])) == 1:
                counted |= {f"{name}.{lossless[0]}": n for name, n in counted.items() if name.startswith("pauses_")}
        return found

    def raw_counters(self, port: str) -> Command:
        return show(f"show interfaces {port} counters queue detail")


def _is_ours(name: str) -> bool:
    return name.startswith("roce-tui-") and name.replace("-", "").isalnum()


def _if_there(line: str) -> CliLine:
    return CliLine((line,), configures=False, accepts=(0, 1))
