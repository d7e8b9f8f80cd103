"""From SONiC's tables to the facts that every platform has."""

import json
import re
from collections.abc import Iterator
from typing import Literal

from roce_tui.model.command import RunCommand, command
from roce_tui.model.fact import UNREAD, Fact, known, parsed
from roce_tui.switches.ports import PortFacts
from roce_tui.switches.sonic import parsers
from roce_tui.switches.sonic.database import Database, Fields, numbers, read_database

FEC_NAMES = {"auto": "auto", "none": "off", "fc": "baser", "rs": "rs"}


def read_ports(ask: RunCommand, db: Database) -> dict[str, PortFacts]:
    links = parsed(ask(command("show", "interfaces", "status")), parsers.links).otherwise({})
    heard = parsed(ask(command("show", "lldp", "table")), parsers.neighbours).otherwise({})
    modules = read_database(ask, "STATE_DB", ["TRANSCEIVER_INFO|*"]).value
    groups = {key.partition("|")[2]: key.partition("|")[0] for key in db.table("PORTCHANNEL_MEMBER")}
    from_zero = any(row.get("index") == "0" for row in db.table("PORT").values())
    ports = {}
    for name, row in sorted(db.table("PORT").items(), key=lambda item: numbers(item[0])):
        link, gbps = links.get(name, (None, None))
        vlans = memberships(db, name)
        untagged = next((vlan for vlan, tagging in vlans.items() if tagging == "untagged"), None)
        tagged = frozenset(vlans.keys() - {untagged})
        mode: Literal["access", "trunk", "routed"] = "trunk" if tagged else "access" if untagged else "routed"
        optic = known(parsers.optic(modules.entry("TRANSCEIVER_INFO", name))) if modules else UNREAD
        ports[name] = PortFacts(
            name,
            _panel(row, from_zero),
            mode,
            untagged,
            tagged,
            tuple(port_addresses(db, name)),
            group=groups.get(name),
            enabled=known(row.get("admin_status") == "up"),
            link=UNREAD if link is None else known(link),
            speed=known(gbps) if link and gbps else UNREAD,
            forced_speed=_forced_speed(row),
            fec=known(FEC_NAMES[row["fec"]]) if row.get("fec") in FEC_NAMES else UNREAD,
            optic=UNREAD if link and not optic.value else optic,
            neighbour=heard.get(name),
        )
    return ports


def _panel(row: Fields, from_zero: bool) -> int | None:
    """Names count lanes. Where the indexes start at 0, nothing says whether the panel's numbers do."""
    if alias := re.fullmatch(r"etp(\d+)[a-z]?|.*\(Port(\d+)\)", row.get("alias", "")):
        return int(next(filter(None, alias.groups())))
    return None if from_zero else next(iter(numbers(row.get("index"))), None)


def _forced_speed(row: Fields) -> Fact[float | None]:
    if row.get("autoneg") in ("on", "1"):
        return known(None)
    return known(int(row["speed"]) / 1000) if row.get("speed", "").isdecimal() else UNREAD


def memberships(db: Database, port: str) -> dict[int, str]:
    keys = {re.fullmatch(rf"Vlan(\d+)\|{re.escape(port)}", key): row for key, row in db.table("VLAN_MEMBER").items()}
    return {int(key[1]): row.get("tagging_mode", "untagged") for key, row in keys.items() if key}


def routed_entries(db: Database, port: str) -> list[str]:
    """The keys that make it a router interface. A subinterface may be spelled Eth0.10."""
    own = re.compile(rf"({re.escape(port)}|{re.escape(port.replace('Ethernet', 'Eth'))})(\.\d+)?(\|.*)?")
    return [key for table in ("INTERFACE", "VLAN_SUB_INTERFACE") for key in db.table(table) if own.fullmatch(key)]


def port_addresses(db: Database, port: str) -> Iterator[str]:
    return (key.partition("|")[2] for key in routed_entries(db, port) if "|" in key)


def vlan_addresses(db: Database) -> dict[int, list[str]]:
    found: dict[int, list[str]] = {}
    for key in db.table("VLAN_INTERFACE"):
        if parts := re.fullmatch(r"Vlan(\d+)\|(.+)", key):
            found.setdefault(int(parts[1]), []).append(parts[2])
    return found


def inner_addresses(db: Database) -> list[str]:
    keys = [*db.table("LOOPBACK_INTERFACE"), *db.table("PORTCHANNEL_INTERFACE")]
    return [key.partition("|")[2] for key in keys if "|" in key]


def management_addresses(ask: RunCommand) -> dict[str, bool]:
    """Each, with whether it is in a VRF of its own. From the kernel, since one from DHCP is not in the database."""

    def addresses(text: str) -> dict[str, bool]:
        held = [
            (link, info) for link in json.loads(text) for info in link["addr_info"] if info.get("scope") == "global"
        ]
        return {f"{info['local']}/{info['prefixlen']}": "master" in link for link, info in held}

    return parsed(ask(command("ip", "-j", "address", "show", "dev", "eth0")), addresses).otherwise({})
