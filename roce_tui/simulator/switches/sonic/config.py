"""The `config` program, with the checks that sonic-utilities makes."""

from __future__ import annotations

from copy import deepcopy
from functools import partial
from ipaddress import ip_interface
from typing import TYPE_CHECKING

from roce_tui.simulator.model import Refused
from roce_tui.simulator.switches.linux import ProgramTable
from roce_tui.simulator.switches.sonic.factory import FOLDER

if TYPE_CHECKING:
    from roce_tui.simulator.switches.sonic.switch import SonicSwitch

CONFIG = ProgramTable()
_SPEEDS = ("10000", "25000", "40000", "50000", "100000", "200000", "400000")


def _fail_if(wrong: object, message: str) -> None:
    if wrong:
        raise Refused(f"Usage: config [OPTIONS] COMMAND [ARGS]...\n\nError: {message}\n", 2)


@CONFIG.on("config ...")
def _unknown(_switch: SonicSwitch, *words: str) -> None:
    _fail_if(True, f'No such command "{" ".join(words)}".')


@CONFIG.on("config save <-y>", "config save")
def _save(switch: SonicSwitch, agreed: str = "") -> None:
    if not agreed:
        raise Refused("Aborted!\n", 1, "Existing files will be overwritten, continue? [y/N]: ")
    switch.saved = deepcopy(switch.db)


CONFIG.on("config qos clear")(lambda switch: switch.clear_qos())


@CONFIG.on("config qos reload", "config qos reload <--no-dynamic-buffer>")
def _reload_qos(switch: SonicSwitch, traditional: str = "") -> str:
    """It clears first, and a missing template is only a warning."""
    said = ""
    switch.clear_qos()
    metadata, has_both_models = switch.db["DEVICE_METADATA|localhost"], switch.asic in ("mellanox", "barefoot")
    model = "dynamic" if has_both_models and not traditional else "traditional"
    if has_both_models and metadata["buffer_model"] != model:
        metadata["buffer_model"] = model
        said = "Buffer calculation model updated, restarting swss is required to take effect\n"
    files = {"Buffer": "buffers_dynamic.json.j2" if model == "dynamic" else "buffers.json.j2", "QoS": "qos.json.j2"}
    for kind, file in files.items():
        if file not in switch.templates:
            return f"{kind} definition template not found at {FOLDER}/{file}\n{said}"
    for file in files.values():
        for key, fields in switch.templates[file].items():
            switch.write(key, dict(fields))
    return said


def _keys(switch: SonicSwitch, table: str, first: str = "", last: str = "") -> list[str]:
    parts = (key.split("|") for key in switch.db if key.startswith(f"{table}|"))
    return ["|".join(key) for key in parts if first in ("", key[1]) and last in ("", key[-1])]


def _port(switch: SonicSwitch, port: str) -> dict[str, str]:
    _fail_if(f"PORT|{port}" not in switch.db, f"{port} does not exist")
    return switch.db[f"PORT|{port}"]


def _taggings(switch: SonicSwitch, port: str) -> set[str]:
    return {switch.db[key]["tagging_mode"] for key in _keys(switch, "VLAN_MEMBER", last=port)}


def _vlan_name(vlan: str) -> str:
    _fail_if(not vlan.isdigit() or not 2 <= int(vlan) <= 4094, f"Invalid VLAN ID {vlan} (2-4094)")
    return f"Vlan{vlan}"


@CONFIG.on("config vlan <add|del> *")
def _vlan(switch: SonicSwitch, verb: str, vlan: str) -> None:
    name = _vlan_name(vlan)
    exists = f"VLAN|{name}" in switch.db
    _fail_if(exists == (verb == "add"), f"{name} already exists." if exists else f"{name} does not exist")
    _fail_if(_keys(switch, "VLAN_INTERFACE", name), f"{name} can not be removed. First remove IP addresses")
    _fail_if(_keys(switch, "VLAN_MEMBER", name), f"{name} can not be removed. First remove all members")
    switch.write(f"VLAN|{name}", None if exists else {"vlanid": name[4:]})


@CONFIG.on("config vlan member del * *")
def _leave(switch: SonicSwitch, vlan: str, port: str) -> None:
    key = f"VLAN_MEMBER|Vlan{vlan}|{port}"
    _fail_if(key not in switch.db, f"{port} is not a member of Vlan{vlan}")
    switch.write(key, None)


@CONFIG.on("config vlan member add * *")
def _join(switch: SonicSwitch, vlan: str, port: str, tagging: str = "tagged") -> None:
    name = _vlan_name(vlan)
    key, mode = f"VLAN_MEMBER|{name}|{port}", _port(switch, port).get("mode")
    _fail_if(f"VLAN|{name}" not in switch.db, f"{name} does not exist")
    _fail_if(key in switch.db, f"{port} is already a member of {name}")
    _fail_if(_keys(switch, "INTERFACE", port), f"{port} is a router interface!")
    _fail_if(_keys(switch, "PORTCHANNEL_MEMBER", last=port), f"{port} is part of portchannel!")
    _fail_if(tagging == "untagged" and tagging in _taggings(switch, port), f"{port} is already untagged member!")
    _fail_if(mode == "routed" or (mode, tagging) == ("access", "tagged"), f"{port} is in {mode} mode!")
    switch.write(key, {"tagging_mode": tagging})


CONFIG.on("config vlan member add -u * *")(partial(_join, tagging="untagged"))


@CONFIG.on("config switchport mode <access|trunk|routed> *")
def _mode(switch: SonicSwitch, mode: str, port: str) -> None:
    unfit = {"routed": {"tagged", "untagged"}, "access": {"tagged"}}.get(mode, set()) & _taggings(switch, port)
    _fail_if(_port(switch, port).get("mode") == mode, f"{port} is already in {mode} mode")
    _fail_if(mode != "routed" and _keys(switch, "INTERFACE", port), f"Remove IP from {port} to change mode!")
    _fail_if(unfit, f"{port} has {min(unfit, default='')} member(s).")
    switch.write(f"PORT|{port}", _port(switch, port) | {"mode": mode})


@CONFIG.on("config interface ip <add|remove> * *")
def _address(switch: SonicSwitch, verb: str, name: str, address: str) -> None:
    table = "VLAN_INTERFACE" if name.startswith("Vlan") else "INTERFACE"
    try:
        key = f"{table}|{name}|{ip_interface(address)}"
    except ValueError as error:
        _fail_if(True, f"IP address is not valid: {error}")
    if table == "VLAN_INTERFACE":
        _fail_if(f"VLAN|{name}" not in switch.db, f"{name} does not exist")
    elif verb == "add":
        _fail_if(_taggings(switch, name), f"Interface {name} is a member of vlan\nAborting!")
        if _port(switch, name).get("mode") in ("access", "trunk"):
            return  # it says so, and exits 0
    switch.write(key, {"NULL": "NULL"} if verb == "add" else None)
    row = switch.db.get(f"{table}|{name}", {"NULL": "NULL"})
    stays = "vrf_name" in row or any(held.count("|") == 2 for held in _keys(switch, table, name))
    switch.write(f"{table}|{name}", row if stays else None)


@CONFIG.on("config interface * * ...")
def _interface(switch: SonicSwitch, verb: str, port: str, *values: str) -> None:
    switch.write(f"PORT|{port}", _port(switch, port) | _port_fields(switch, port, [verb, *values]))


def _port_fields(switch: SonicSwitch, port: str, words: list[str]) -> dict[str, str]:
    match words:
        case ["startup" | "shutdown" as verb]:
            return {"admin_status": "up" if verb == "startup" else "down"}
        case ["mtu", mtu] if mtu.isdigit() and 68 <= int(mtu) <= 9216:
            _fail_if(_keys(switch, "PORTCHANNEL_MEMBER", last=port), "'interface_name' is in portchannel!")
            return {"mtu": mtu}
        case ["speed", speed] if speed in _SPEEDS:
            return {"speed": speed}
        case ["autoneg", "enabled" | "disabled" as mode]:
            return {"autoneg": "on" if mode == "enabled" else "off"}
        case ["fec", "rs" | "fc" | "none" | "auto" as mode]:
            return {"fec": mode}
    raise Refused(f"Error: Invalid value: {' '.join(words)}\n", 2)
