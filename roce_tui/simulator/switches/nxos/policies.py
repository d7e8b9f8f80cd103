"""The policies that are in force, and the commands that build and attach them."""

from typing import TYPE_CHECKING, TypeAlias

from roce_tui.simulator.model import Refused
from roce_tui.simulator.switches.cli.engine import Cli
from roce_tui.simulator.switches.cli.section import Section
from roce_tui.simulator.switches.cli.table import CommandTable
from roce_tui.simulator.switches.formats import listed, numbers_in
from roce_tui.simulator.switches.ios_like.commands import on_port

if TYPE_CHECKING:
    from roce_tui.simulator.switches.nxos.switch import NxosSwitch

NxosCli: TypeAlias = Cli["NxosSwitch"]
QOS = CommandTable()
ATTACH = {
    "qos": "service-policy type qos input",
    "network-qos": "service-policy type network-qos",
    "queuing": "service-policy type queuing output",
}
TCAM_ENTRIES, ENTRIES_PER_DSCP = 256, 3  # of the ingress QoS region, on a 9300-EX
OLD_DEFAULT = "class type network-qos class-default"
SHARE, LEVEL = "bandwidth remaining percent", "priority level"


def queue_mode(queues: int) -> str:
    """The part of a built-in name that says how many queues the system has."""
    return "8q-" if queues == 8 else ""


def queue_class(queue: int, queues: int = 8) -> str:
    return f"class type queuing c-out-{queue_mode(queues)}q{queue or '-default'}"


def network_class(group: int, queues: int = 8) -> str:
    return f"class type network-qos c-{queue_mode(queues)}nq{group or '-default'}"


def default_queuing(queues: int) -> Section:
    classes = {queue_class(n, queues): Section({SHARE: "0" if n else "100"}) for n in reversed(range(queues))}
    return Section(children=classes | {queue_class(queues - 1, queues): Section({LEVEL: "1"})})


def attached(place: Section, kind: str) -> str:
    return place.values.get(ATTACH[kind], "").removesuffix(" no-stats")


def tcam_used(config: Section, attachments: list[str]) -> int:
    """Ports share a policy's entries only where it is attached with `no-stats`."""
    shared = {text for text in attachments if text.endswith(" no-stats")}
    copies = [*shared, *(text for text in attachments if text not in shared)]
    classes = (header for text in copies for header in config.peek(f"policy-map type qos {text.split()[0]}").children)
    maps = (config.peek(_class_map(config, header.split()[-1]) or "") for header in classes)
    return ENTRIES_PER_DSCP * sum(len(numbers_in(class_map.values.get("match dscp", ""))) for class_map in maps)


def in_force(config: Section, kind: str, *places: str) -> tuple[str, Section] | None:
    """The policy of the first of these places that has one, or else the system's."""
    for place in (*places, "system qos"):
        if name := attached(config.peek(place), kind):
            return name, config.peek(f"policy-map type {kind} {name}")
    return None


def group_for(config: Section, policy: Section, dscp: int) -> int:
    for header, actions in policy.children.items():
        matched = numbers_in(config.peek(_class_map(config, header.split()[-1]) or "").values.get("match dscp", ""))
        if dscp in matched:
            return int(actions.values.get("set qos-group", 0))
    return int(policy.peek("class class-default").values.get("set qos-group", 0))


def _class_map(config: Section, name: str) -> str | None:
    headers = (f"class-map type qos match-{how} {name}" for how in ("any", "all"))
    return next((header for header in headers if header in config.children), None)


def _check_name(cli: NxosCli, name: str) -> None:
    if len(name) > 40:
        raise cli.dialect.refusal()
    if name.startswith("default-"):
        raise Refused("ERROR: Changes are not allowed to a default policy")


@QOS.on("config", "class-map type qos match-any/match-all WORD")
def class_map(cli: NxosCli, how: str, name: str) -> None:
    _check_name(cli, name)
    if _class_map(cli.config, name) not in (None, header := f"class-map type qos {how} {name}"):
        raise Refused("ERROR: The match type of a class-map cannot be changed")
    cli.enter("cmap", header)


@QOS.on("config", "no class-map type qos WORD")
def no_class_map(cli: NxosCli, name: str) -> None:
    if any(f"class {name}" in policy.children for policy in cli.config.children.values()):
        raise Refused("ERROR: The class-map is in use by a policy-map")
    cli.config.children.pop(_class_map(cli.config, name) or "", None)


@QOS.on("cmap", "match dscp <0-63,>", "no match dscp <0-63,>")
def match_dscp(cli: NxosCli, values: str) -> None:
    held, named = numbers_in(cli.section.values.get("match dscp", "")), numbers_in(values)
    matched = held - named if cli.negated else held | named
    cli.section.put("match dscp", listed(matched) or None)


@QOS.on("config", "policy-map type qos/network-qos/queuing WORD")
def policy_map(cli: NxosCli, kind: str, name: str) -> None:
    _check_name(cli, name)
    cli.enter(f"pmap-{kind}", f"policy-map type {kind} {name}")


@QOS.on("config", "no policy-map type qos/network-qos/queuing WORD")
def no_policy_map(cli: NxosCli, kind: str, name: str) -> None:
    if any(attached(place, kind) == name for place in cli.config.children.values()):
        raise Refused("ERROR: The policy-map is in use")
    if cli.config.children.pop(f"policy-map type {kind} {name}", None) is None:
        raise Refused("ERROR: The policy-map does not exist")


@QOS.on("pmap-qos", "class WORD")
def qos_class(cli: NxosCli, name: str) -> None:
    if name != "class-default" and not _class_map(cli.config, name):
        raise Refused("ERROR: The class-map does not exist")
    policy = cli.section
    cli.enter("class-qos", f"class {name}")
    if "class class-default" in policy.children:  # it is always the last
        policy.children["class class-default"] = policy.children.pop("class class-default")


@QOS.on("pmap-qos", "no class WORD")
@QOS.on("pmap-network-qos", "no class type network-qos WORD")
@QOS.on("pmap-queuing", "no class type queuing WORD")
def no_class(cli: NxosCli, name: str) -> None:
    cli.section.children = {key: value for key, value in cli.section.children.items() if key.split()[-1] != name}


def _system_class(cli: NxosCli, header: str, mode: str) -> None:
    if header not in {name(n, size) for name in (queue_class, network_class) for size in (4, 8) for n in range(size)}:
        raise cli.dialect.refusal()
    cli.enter(mode, header)


@QOS.on("pmap-network-qos", "class type network-qos WORD")
def network_qos_class(cli: NxosCli, name: str) -> None:
    """No published policy has `class-default` beside the queues' own classes, so that is taken to be refused."""
    header = f"class type network-qos {name}"
    if OLD_DEFAULT in (headers := {header, *cli.section.children}) and len(headers) > 1:
        raise Refused("ERROR: class-default cannot be in one policy with the system's classes")
    if header == OLD_DEFAULT:
        cli.enter("class-nqos", header)
    else:
        _system_class(cli, header, "class-nqos")


@QOS.on("pmap-queuing", "class type queuing WORD")
def queuing_class(cli: NxosCli, name: str) -> None:
    _system_class(cli, f"class type queuing {name}", "class-que")


def _action(mode: str, keyword: str, rest: str) -> None:
    """One line of a class, which `no` and the whole line removes."""

    @QOS.on(mode, f"{keyword} {rest}", f"no {keyword} {rest}")
    def change(cli: NxosCli, *_: object) -> None:
        value = " ".join(cli.words[-len(rest.split()) :])
        if not cli.negated:
            policy = cli.config.peek(cli.frames[-2].header).copy()
            policy.open(cli.frames[-1].header).put(keyword, value)
            _check_scheduling(policy)
        elif cli.section.values.get(keyword) != value:
            raise Refused("ERROR: The class has no such action")
        cli.section.put(keyword, None if cli.negated else value)


def _check_scheduling(policy: Section) -> None:
    classes = [actions.values for actions in policy.children.values()]
    levels = [values[LEVEL] for values in classes if LEVEL in values]
    if any(SHARE in values and LEVEL in values for values in classes):
        raise Refused("ERROR: Priority and bandwidth cannot be in the same class")
    if sum(int(values.get(SHARE, 0)) for values in classes) > 100:
        raise Refused("ERROR: The total bandwidth exceeds 100 percent")
    if len(levels) > len(set(levels)):
        raise Refused("ERROR: The priority level is in use by another class")


_PFC, _PAUSES = "priority-flow-control mode", {"flowcontrol send", "flowcontrol receive"}
_WATCHDOG = "priority-flow-control watch-dog-interval"
_RATE, _SIZE = "<0-400000000> kbps/mbps/gbps", "<1-52428800> packets/bytes/kbytes/mbytes"
_CURVE = f"minimum-threshold {_SIZE} maximum-threshold {_SIZE} drop-probability <1-100> weight <0-15>"
_action("class-qos", "set qos-group", "<0-7>")
_action("class-qos", "set dscp", "<0-63>")
_action("class-nqos", "mtu", "<1500-9216>")
_action("class-nqos", "pause pfc-cos", "<0-7>")
_action("class-que", SHARE, "<0-100>")
_action("class-que", LEVEL, "<1-3>")
_action("class-que", "queue-limit dynamic", "<0-10>")
_action("class-que", "shape", f"min {_RATE} max {_RATE}")
_action("class-que", "random-detect", _CURVE)
_action("class-que", "random-detect", f"{_CURVE} ecn")

QOS.block("config", "system qos", "system")
QOS.line("config port", f"{_WATCHDOG} = on/off", f"no {_WATCHDOG} [on/off]", default="off")


@QOS.on("system port", f"{ATTACH['qos']} WORD [no-stats]", f"{ATTACH['queuing']} WORD [no-stats]")
@QOS.on("system", f"{ATTACH['network-qos']} WORD")
def attach(cli: NxosCli, name: str) -> None:
    kind = cli.words[2]
    attachment = " ".join(cli.words[len(ATTACH[kind].split()) :])
    policy = cli.config.children.get(f"policy-map type {kind} {name}")
    if policy is None:
        raise Refused("ERROR: The policy-map does not exist")
    if on_port(cli) and attached(cli.section, kind) not in ("", name):
        raise Refused("ERROR: The interface already has a policy of this type")
    if on_port(cli) and kind == "queuing" and not cli.switch.ports_take_queuing:
        raise Refused("ERROR: A queuing policy is supported only at the system level")
    if kind == "qos":
        _check_tcam(cli.config, cli.section, attachment)
    strict = [n for n in range(8) if LEVEL in policy.peek(queue_class(n)).values]
    if strict != list(range(8 - len(strict), 8)):
        raise Refused("ERROR: Priority queues must be the highest, and adjacent")
    cli.section.put(ATTACH[kind], attachment)


def _check_tcam(config: Section, place: Section, attachment: str) -> None:
    others = (other.values.get(ATTACH["qos"]) for other in config.children.values() if other is not place)
    if tcam_used(config, [attachment, *filter(None, others)]) > TCAM_ENTRIES:
        raise Refused('Unable to perform the action due to incompatibility:  Module 1 returned status "TCAM full"')


@QOS.on("system port", f"no {ATTACH['qos']} WORD", f"no {ATTACH['queuing']} WORD")
@QOS.on("system", f"no {ATTACH['network-qos']} WORD")
def detach(cli: NxosCli, name: str) -> None:
    kind = cli.words[3]
    if attached(cli.section, kind) != name:
        raise Refused("ERROR: The policy-map is not attached here")
    cli.section.put(ATTACH[kind], None)


def _pause_conflict(cli: NxosCli, value: str) -> str | None:
    values = cli.section.values
    other_is_on = values.get(_PFC) == "on" if cli.words[0] == "flowcontrol" else _PAUSES & values.keys()
    return "ERROR: PFC cannot be on together with link-level flow control" if value == "on" and other_is_on else None


QOS.line("port", f"{_PFC} = auto/on/off", f"no {_PFC} [auto/on/off]", default="auto", check=_pause_conflict)
QOS.line("port", "flowcontrol send/receive = on/off", default="off", check=_pause_conflict)
