"""The simulated Inspur's command language: the field report's commands, and a few guesses that make it usable."""

from __future__ import annotations

from typing import TYPE_CHECKING

from roce_tui.simulator.model import Refused
from roce_tui.simulator.switches.cli.dialect import Dialect
from roce_tui.simulator.switches.cli.engine import Cli
from roce_tui.simulator.switches.cli.section import Section
from roce_tui.simulator.switches.cli.table import CommandTable, Problem
from roce_tui.simulator.switches.inspur.shows import CONFIGURING, SHOWING, numbers_within

if TYPE_CHECKING:
    from roce_tui.simulator.switches.inspur.switch import InspurSwitch, SwitchPort

COMMANDS = CommandTable()
on = COMMANDS.on
_PROFILES = "scheduler/buffer-profile/queue-profile"
_BINDINGS = ("scheduler/queue-profile", "buffer-profile ingress/egress")


class InspurCli(Cli["InspurSwitch"]):
    """The configuration is kept by port and by block, and a twin's profile can bring commands of its own."""

    switch: InspurSwitch

    @property
    def ports(self) -> list[SwitchPort]:
        return [self.switch.ports[n] for n in numbers_within(self.frames[-1].header.split()[-1], self.switch.ports)]

    def open_sections(self) -> list[Section]:
        if self.frames[-1].mode == "port":
            return [Section(port.lines) for port in self.ports]
        return [Section(self.switch.blocks.setdefault(self.frames[-1].header, {}))]

    def run_unlisted(self, line: str, problem: Problem) -> str:
        learned = self.switch.learned
        undone = [command for command, undo in learned.items() if line in (undo, f"no {command}")]
        if not self.mode and line in learned:
            return self.run("write")
        if not self.mode or not (undone or line in learned):
            raise self.dialect.refusal(problem)
        for section in self.open_sections():
            if line in learned:
                section.put(line, "")
            for command in undone:
                section.put(command, None)
        return ""


def _stored(mode: str, *patterns: str) -> None:
    """`no` takes such a line with its value or without."""
    for pattern in patterns:
        key, _, value = pattern.partition(" = ")
        COMMANDS.line(mode, pattern, f"no {key} [{value}]")


on("exec", "configure terminal")(lambda cli: cli.enter("config"))
on("exec", "write")(lambda cli: cli.switch.save())
COMMANDS.reply(f"exec {CONFIGURING}", "exit")  # these two are here so that `?` lists them
COMMANDS.reply(CONFIGURING, "end")
COMMANDS.block("config", "interface ethernet <list>", "port")
COMMANDS.block("config", "vlan <number>", "vlan")
_stored("port", "switchport", "switchport mode = <name>", "switchport access vlan = <number>")
_stored("port", "shutdown", "mtu = <number>")
_stored("svi", "ip address = <address>")
_stored("scheduler", "type = <name>")
_stored("buffer-profile", "size = <number>")
_stored("queue-profile", "random-detect", "ecn", "green min-threshold/max-threshold/probability = <number>")


def _require(cli: InspurCli, block: str) -> None:
    if block not in cli.switch.blocks and block != "vlan 1":
        raise Refused(f"% {block} does not exist")


@on("config", "interface vlan <number>")
def vlan_interface(cli: InspurCli, number: str) -> None:
    _require(cli, f"vlan {number}")
    cli.enter("svi", f"interface vlan {number}", number)


@on("config", f"qos {_PROFILES} <name>")
def profile(cli: InspurCli, kind: str, name: str) -> None:
    cli.switch.blocks.setdefault(f"qos {kind} {name}", {"random-detect": ""} if kind == "queue-profile" else {})
    cli.enter(kind, f"qos {kind} {name}", name)


@on("config", "no vlan <number>", "no interface vlan <number>", f"no qos {_PROFILES} <name>")
def remove_block(cli: InspurCli, *_: str) -> None:
    blocks, ports = cli.switch.blocks, cli.switch.ports.values()
    block, name = " ".join(cli.words[1:]), cli.words[-1]
    bound = any(name in names.values() for port in ports for names in port.bindings.values())
    member = any(port.lines.get("switchport access vlan") == name for port in ports)
    if bound or (block.startswith("vlan") and (member or f"interface {block}" in blocks)):
        raise Refused(f"% {block} is in use")
    if blocks.pop(block, None) is None:
        raise Refused(f"% {block} does not exist")


@on("port", "switchport mode <name>", "switchport access vlan <number>")
def switching(cli: InspurCli, value: str) -> None:
    key = " ".join(cli.words[:-1])
    for port in cli.ports:
        if "switchport" not in port.lines:
            raise Refused("% The port is not a switchport")
        if key == "switchport access vlan":
            _require(cli, f"vlan {value}")
        port.lines[key] = value


@on("port", "priority-flow-control priority <list>", "no priority-flow-control priority <list>")
def pfc(cli: InspurCli, text: str) -> None:
    for port in cli.ports:
        priorities = set(numbers_within(text, range(8)))
        port.pfc = port.pfc - priorities if cli.negated else port.pfc | priorities


@on("port", *(f"service-policy {kind} <name> queue <list>" for kind in _BINDINGS))
def bind(cli: InspurCli, _choice: str, name: str, text: str) -> None:
    for port in cli.ports:
        bound, queues = port.bindings[" ".join(cli.words[1:-3])], numbers_within(text, range(8))
        _require(cli, f"qos {cli.words[1]} {name}")
        if cli.words[1] == "scheduler" and bound.keys() & set(queues):
            raise Refused("% The queue has a scheduler; remove it first")
        bound.update(dict.fromkeys(queues, name))


@on("port", *(f"no service-policy {kind} queue <list>" for kind in _BINDINGS))
def unbind(cli: InspurCli, _choice: str, text: str) -> None:
    for port in cli.ports:
        for queue in numbers_within(text, range(8)):
            port.bindings[" ".join(cli.words[2:-2])].pop(queue, None)


DIALECT = Dialect(
    CommandTable(COMMANDS, SHOWING),
    modes={
        "config": "config",
        "port": "config-if-ethernet{0}",
        "svi": "config-if-vlan{0}",
        "vlan": "config-vlan{0}",
        **{kind: f"config-qos-{kind}-{{0}}" for kind in _PROFILES.split("/")},
    },
    errors={"invalid": "% Unknown command", "incomplete": "% Incomplete command"},
    no_help="% No matching command",
    comment="",
    abbreviates=False,
    tries_outer_modes=False,
)
