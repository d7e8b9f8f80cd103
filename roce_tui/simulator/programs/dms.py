"""dmsc, with the dmsd behind it. Its messages of failure are gnmic's; the real ones are not known."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from roce_tui.simulator.model import Host, Port, Refused, Volatile
from roce_tui.simulator.programs.dcb import store_pfc
from roce_tui.simulator.programs.running import Call, program, run


@dataclass
class _Leaf:
    type: str
    value: object
    store: Callable[[str], object]


def _failure(cause: str) -> Refused:
    return Refused(f"request failed: {cause}\nError: one or more requests failed")


def _leaves(port: Port) -> dict[str, _Leaf]:
    state = port.state

    def trust(word: str) -> None:
        if word not in ("dscp", "pfc"):
            raise _failure(f"{word} is no trust mode")
        state.dscp = (state.dscp or {dscp: dscp // 8 for dscp in range(64)}) if word == "dscp" else {}

    def pfc(digits: str) -> None:
        if not re.fullmatch("[01]{8}", digits):
            raise _failure(f"{digits} is no PFC mask")
        store_pfc(port, {priority for priority in range(8) if digits[priority] == "1"})

    def role(name: str, priority: int, text: str) -> None:
        port.store_dcqcn(name, priority, text == "true")

    assert port.netdev
    leaves = {
        "config/mtu": _Leaf(
            "uint", port.netdev.mtu, lambda mtu: run(port.host, f"ip link set dev {port.name} mtu {mtu}".split())
        ),
        "nvidia/qos/config/trust-mode": _Leaf("string", f"QOS_TRUST_MODE_{'DSCP' if state.dscp else 'PORT'}", trust),
        "nvidia/qos/config/pfc": _Leaf("string", "".join(str(int(p in state.pfc)) for p in range(8)), pfc),
        "nvidia/roce/config/tos": _Leaf("int", state.cm_tos, lambda tos: setattr(state, "cm_tos", int(tos))),
    }
    for name, on in state.dcqcn.items():
        for priority in range(8):
            leaf = _Leaf("bool", int(priority in on), partial(role, name, priority))
            leaves[f"nvidia/cc/config/priority[id={priority}]/{name}_enabled"] = leaf
    return leaves | _slot_leaves(state) if port.has_slots else leaves


def _slot_leaves(state: Volatile) -> dict[str, _Leaf]:
    def slot(number: int, text: str) -> None:
        state.slots[number] = text == "true"

    def parameter(number: int, text: str) -> None:
        state.ztr_parameters[number] = int(text)

    leaves, path = {}, "nvidia/cc/slot"
    for number, enabled in state.slots.items():
        leaves[f"{path}[id={number}]/config/enabled"] = _Leaf("bool", json.dumps(enabled), partial(slot, number))
    for number, value in state.ztr_parameters.items():
        leaves[f"{path}[id=0]/param[id={number}]/config/value"] = _Leaf("int", value, partial(parameter, number))
    return leaves


def _find(host: Host, target: str, path: str) -> _Leaf:
    assert host.dmsd
    for port in (port for port in host.ports if port.pci == target and port.driver == "mlx5" and port.netdev):
        below = path.removeprefix(f"/interfaces/interface[name={port.name}]/")
        if below in (leaves := _leaves(port)) and not below.endswith(tuple(host.dmsd.lacks)):
            return leaves[below]
    raise _failure(f"rpc error: code = NotFound desc = {path}")


@program("dmsc")
def dmsc(call: Call) -> str:
    found = call.require(
        r"-a \S+:(\d+) (.*)--target (\S+) --timeout \w+ (get --path|set --update|set --request-file) (\S+)"
    )
    number, access, target, action, argument = found.groups()
    host, server = call.host, call.host.dmsd
    if not server or server.port != int(number) or server.tls == ("--insecure" in access):
        raise _failure("context deadline exceeded")
    if server.login and server.login != tuple(re.findall(r"(?:^| )-[up] (\S+)", access)):
        raise _failure("rpc error: code = Unauthenticated")
    if action == "get --path":
        values = {re.sub(r"\[.*?\]", "", argument[1:]): str(_find(host, target, argument).value)}
        return json.dumps([{"target": target, "updates": [{"Path": argument[1:], "values": values}]}], indent=2) + "\n"
    updates = [argument.split(":::")]
    if action == "set --request-file":
        entries = json.loads(run(host, ["cat", argument]))["updates"]
        updates = [[entry["path"], entry["encoding"], json.dumps(entry["value"])] for entry in entries]
    leaves = [(_find(host, target, path), kind, text) for path, kind, text in updates]
    for leaf, kind, _ in leaves:
        if leaf.type != kind:
            raise _failure(f"rpc error: code = InvalidArgument desc = not a {leaf.type}")
    for leaf, _, text in leaves:
        leaf.store(text)
    return json.dumps({"results": [{"operation": "UPDATE", "path": update[0][1:]} for update in updates]}) + "\n"


@program("xargs")
def xargs(call: Call) -> str:
    call.require(r"-0 -I\{\} .+")
    try:
        return run(call.host, [word.replace("{}", call.stdin) for word in call.args[2:]]) if call.stdin else ""
    except Refused as refusal:
        raise Refused(refusal.errors, 123, refusal.output) from None
