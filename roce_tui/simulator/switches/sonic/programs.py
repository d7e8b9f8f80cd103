"""The programs of a SONiC switch, apart from `config` and `show`."""

from __future__ import annotations

import fnmatch
import json
from typing import TYPE_CHECKING, Any

from roce_tui.simulator.model import Refused
from roce_tui.simulator.switches.linux import ProgramTable
from roce_tui.simulator.switches.sonic.asic import asic_entries, port_id
from roce_tui.simulator.switches.sonic.config import CONFIG
from roce_tui.simulator.switches.sonic.factory import FOLDER, Entries
from roce_tui.simulator.switches.sonic.show import SHOW

if TYPE_CHECKING:
    from roce_tui.simulator.switches.sonic.switch import SonicSwitch

PROGRAMS = ProgramTable(CONFIG, SHOW)
_ETH0 = {"ifname": "eth0", "addr_info": [{"family": "inet", "local": "127.0.0.1", "prefixlen": 8, "scope": "global"}]}

PROGRAMS.on("cat ...")(lambda switch, *paths: "".join(_file(switch, path) for path in paths))
PROGRAMS.on("ip -j address show dev eth0")(lambda _switch: [_ETH0])
PROGRAMS.on("ip -j neigh show")(lambda switch: switch.arp_table)
PROGRAMS.on(r"sleep <\d+>")(lambda _switch, _seconds: "")


@PROGRAMS.on("sonic-db-dump -n * -t tcp -k *")
def _dump(switch: SonicSwitch, name: str, pattern: str) -> str:
    entries = asic_entries(switch, pattern) if name == "ASIC_DB" else _database(switch, name)
    return json.dumps({key: {"type": "hash", "value": entries[key]} for key in fnmatch.filter(entries, pattern)})


@PROGRAMS.on(r"jq -c <\{\w+(,\w+)*\}> /etc/sonic/config_db.json")
def _saved_tables(switch: SonicSwitch, tables: str) -> dict[str, Any]:
    saved = _as_file(switch.saved)
    return {table: saved.get(table) for table in tables[1:-1].split(",")}


@PROGRAMS.on("ss -Htn state established")
def _connections(switch: SonicSwitch) -> str:
    return "".join(f"0      0      {near:>21} {far:>21}\n" for near, far in switch.tcp_sessions)


@PROGRAMS.on("pgrep -x orchagent")
def _orchagent(switch: SonicSwitch) -> str:
    if not switch.orchagent_runs:
        raise Refused("", 1)
    return "3412\n"


@PROGRAMS.on(f"ls <{FOLDER}/*>")
def _templates(switch: SonicSwitch, _folder: str) -> str:
    return "".join(f"{name}\n" for name in sorted([*switch.templates, "port_config.ini"]))


@PROGRAMS.on("sonic-cfggen -d -y /etc/sonic/sonic_version.yml ...")
def _render(switch: SonicSwitch, *words: str) -> str:
    if set(words[::2]) != {"-t"}:
        raise switch.not_found(["sonic-cfggen", "-d", "-y"])
    return "".join(_rendered(switch, path) for path in words[1::2])


def _rendered(switch: SonicSwitch, path: str) -> str:
    if (entries := switch.templates.get(path.removeprefix(f"{FOLDER}/"))) is None:
        raise Refused(f"jinja2.exceptions.TemplateNotFound: {path.rpartition('/')[2]}\n")
    return json.dumps(_as_file(entries)) + "\n"


def _database(switch: SonicSwitch, name: str) -> Entries:
    if name == "STATE_DB":
        return {
            f"TRANSCEIVER_INFO|{switch.names[number]}": {
                "type": "QSFP28 or later",
                "specification_compliance": str({"Extended Specification Compliance": plug.optic}),
            }
            for number, plug in switch.plugs.items()
            if plug.optic
        }
    if name == "COUNTERS_DB":
        return {"COUNTERS_PORT_NAME_MAP": {port: port_id(number) for number, port in switch.names.items()}}
    if name == "APPL_DB":
        return switch.running_buffers(*switch.names.values())
    if name == "CONFIG_DB":
        return switch.db
    raise Refused(f"Failed to find {name} database in namespace\n")


@PROGRAMS.on("sonic-db-cli CONFIG_DB * * ...")
def _redis(switch: SonicSwitch, verb: str, key: str, *words: str) -> str:
    verb, row = verb.upper(), switch.db.get(key, {})
    if verb == "HSET" and words and len(words) % 2 == 0:
        changed = row | dict(zip(words[::2], words[1::2], strict=True))
    elif verb == "HDEL" and words:
        changed = {field: value for field, value in row.items() if field not in words}
    elif verb == "DEL" and not words:
        changed = {}
    else:
        raise Refused(f"ERR wrong number of arguments for '{verb.lower()}' command\n")
    switch.write(key, changed)
    count = int(bool(row)) if verb == "DEL" else abs(len(changed) - len(row))
    return f"{count}\n"


def _file(switch: SonicSwitch, path: str) -> str:
    if path == "/etc/os-release":
        return 'PRETTY_NAME="Debian GNU/Linux 12 (bookworm)"\nNAME="Debian GNU/Linux"\nID=debian\n'
    if path == "/etc/sonic/sonic_version.yml":
        return f"---\nbuild_version: '{switch.version}'\nasic_type: {switch.asic}\n"
    raise Refused(f"cat: {path}: No such file or directory\n")


def _as_file(entries: Entries) -> dict[str, Any]:
    """In the file, an empty entry needs no placeholder and a list is a list."""
    tables: dict[str, Any] = {}
    for whole, row in entries.items():
        table, _, key = whole.partition("|")
        fields = {f.rstrip("@"): v.split(",") if f.endswith("@") else v for f, v in row.items() if f != "NULL"}
        tables.setdefault(table, {})[key] = fields
    return tables
