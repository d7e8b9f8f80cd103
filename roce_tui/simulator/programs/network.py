"""ip, rdma, ss, ping and arping."""

import json
from ipaddress import IPv4Interface
from typing import Any

from roce_tui.simulator.model import Host, Netdev, Refused
from roce_tui.simulator.programs import routing
from roce_tui.simulator.programs.running import Call, program


def _json(data: Any) -> str:
    return json.dumps(data, separators=(",", ":")) + "\n"


def _netdev(host: Host, name: str) -> Netdev:
    if name not in host.netdevs:
        raise Refused(f'Cannot find device "{name}"')
    return host.netdevs[name]


def _describe(host: Host, index: int, netdev: Netdev) -> dict[str, Any]:
    port = host.port_of(netdev.name)
    carrier = netdev.up and (port is None or port.carrier)
    flags = ["BROADCAST", "MULTICAST"]
    if netdev.up:
        flags = [*flags, "UP", "LOWER_UP"] if carrier else ["NO-CARRIER", *flags, "UP"]
    egress = {"egress_qos": [{"from": key, "to": pcp} for key, pcp in netdev.egress.items()]} if netdev.egress else {}
    vlan = {
        "link": netdev.parent,
        "linkinfo": {"info_kind": "vlan", "info_data": {"protocol": "802.1Q", "id": netdev.vlan, **egress}},
    }
    return {
        "ifindex": index,
        "ifname": netdev.name,
        "flags": flags,
        "mtu": netdev.mtu,
        "operstate": "UP" if carrier else "DOWN",
        "link_type": "infiniband" if port and port.link_type == 1 else "ether",
        "address": netdev.mac,
        **(vlan if netdev.vlan else {}),
        "addr_info": [
            {"family": "inet", "local": str(held.ip), "prefixlen": held.network.prefixlen, "scope": "global"}
            for held in map(IPv4Interface, netdev.addresses)
        ],
    }


@program("ip")
def ip(call: Call) -> str:
    host = call.host
    if call.match("-j -d addr"):
        return _json([_describe(host, index, netdev) for index, netdev in enumerate(host.netdevs.values(), 2)])
    if call.match("-j route show table all"):
        return _json(routing.routes(host))
    if call.match("-j rule"):
        return _json(routing.rules(host))
    if found := call.match(r"-j -s link show dev (\S+)"):
        port = host.port_of(_netdev(host, found[1]).name)
        stats = {way: {"bytes": port.counters[f"{way}_bytes_phy"] if port else 0, "dropped": 0} for way in ("rx", "tx")}
        return _json([{"ifname": found[1], "stats64": stats}])
    if found := call.match(r"addr (add|del|replace) (\S+) dev (\S+)"):
        _change_address(found[1], found[2], _netdev(host, found[3]))
    else:
        {"route": routing.change_route, "rule": routing.change_rule}.get(call.args[0], _change_link)(call)
    return ""


def _change_address(verb: str, address: str, netdev: Netdev) -> None:
    if verb == "del":
        if address not in netdev.addresses:
            raise Refused("RTNETLINK answers: Cannot assign requested address", 2)
        # As without promote_secondaries: a subnet's first address takes the others with it.
        alike = [held for held in netdev.addresses if IPv4Interface(held).network == IPv4Interface(address).network]
        netdev.addresses = [
            held for held in netdev.addresses if held not in (alike if alike[0] == address else [address])
        ]
        netdev.routes, netdev.via = (netdev.routes, netdev.via) if netdev.addresses else ([], {})
    elif address not in netdev.addresses:
        netdev.addresses.append(address)
    elif verb == "add":
        raise Refused("RTNETLINK answers: File exists", 2)


def _change_link(call: Call) -> None:
    host = call.host
    if found := call.match(r"link set dev (\S+) (up|down)"):
        netdev = _netdev(host, found[1])
        netdev.up = found[2] == "up"
        netdev.routes, netdev.via = (netdev.routes, netdev.via) if netdev.up else ([], {})
    elif found := call.match(r"link set dev (\S+) mtu (\d+)"):
        netdev, mtu = _netdev(host, found[1]), int(found[2])
        if not 68 <= mtu <= (host.netdevs[netdev.parent].mtu if netdev.parent else 9978):
            raise Refused("RTNETLINK answers: Numerical result out of range", 2)
        netdev.mtu = mtu
        for child in host.netdevs.values():
            child.mtu = min(child.mtu, mtu) if child.parent == netdev.name else child.mtu
    elif (found := call.match(r"link set dev (\S+) type vlan egress-qos-map (\d):([0-7])")) and _netdev(
        host, found[1]
    ).vlan:
        netdev = host.netdevs[found[1]]
        netdev.egress = {key: pcp for key, pcp in (netdev.egress | {int(found[2]): int(found[3])}).items() if pcp}
    elif found := call.match(r"link add link (\S+) name (\S{1,15}) type vlan id (\d+)"):
        parent = _netdev(host, found[1])
        if found[2] in host.netdevs:
            raise Refused("RTNETLINK answers: File exists", 2)
        host.netdevs[found[2]] = Netdev(found[2], parent.mac, parent.mtu, False, [], parent.name, int(found[3]))
    elif _netdev(host, call.require(r"link del dev (\S+)")[1]).vlan:
        del host.netdevs[call.args[-1]]
    else:
        raise Refused("RTNETLINK answers: Operation not supported", 2)


@program("rdma")
def rdma(call: Call) -> str:
    host = call.host
    if call.match("-j resource show qp"):
        pairs = []
        for port in (port for port in host.ports if port.rdma):
            common = {"ifindex": host.ports.index(port), "ifname": port.rdma, "port": 1, "state": "RTS"}
            pairs.append({**common, "lqpn": 1, "type": "GSI", "comm": "[ib_core]"})
            pairs += [{**common, "lqpn": pid, "type": "RC", "pid": pid, "comm": name} for pid, name in port.users]
        return _json(pairs)
    if call.match("-j resource show cm_id"):
        return _json([{"state": "LISTEN", "ps": "TCP", "src-addr": f"0.0.0.0:{port}"} for port in host.cm_listeners])
    if found := call.match(r"link add (\S+) type rxe netdev (\S+)"):
        owner = host.port_of(found[2])
        if not owner or owner.soft_roce:
            raise Refused("error: File exists" if owner else "error: No such device")
        host.modules.add("rdma_rxe")
        owner.soft_roce = found[1]
    elif owner := host.port_of_rdma(call.require(r"link delete (\S+)")[1]):
        owner.soft_roce, owner.state.cm_tos = None, 0
    else:
        raise Refused("Wrong device name")
    return ""


@program("ss")
def ss(call: Call) -> str:
    call.require("-Hltn")
    services = [22, call.host.dmsd.port] if call.host.dmsd else [22]
    return "".join(f"LISTEN 0      128    0.0.0.0:{port} 0.0.0.0:*\n" for port in (*services, *call.host.listeners))


@program("ping")
def ping(call: Call) -> str:
    found = call.require(r"-n -q -c (\d) .*?(?:-s (\d+) )?-I (\S+) (\S+)")
    netdev, size = _netdev(call.host, found[3]), int(found[2] or 56) + 28
    if size > netdev.mtu:
        raise Refused(f"ping: local error: message too long, mtu={netdev.mtu}")
    received = int(found[1]) if size <= call.host.fabric.path_mtu(call.host, netdev, found[4]) else 0
    output = (
        f"PING {found[4]} ({found[4]}) {size - 28}({size}) bytes of data.\n\n--- {found[4]} ping statistics ---\n"
        f"{found[1]} packets transmitted, {received} received, {0 if received else 100}% packet loss, time 201ms\n"
    )
    if not received:
        raise Refused("", 1, output)
    return output


def _habets_arping(call: Call) -> str:
    """It succeeds when someone answers. Its -D changes only the display."""
    if call.match("-V"):
        usage = "ARPing 2.23, by Thomas Habets <thomas@habets.se>\n"
        raise Refused("arping: option requires an argument -- 'V'", 1, usage)
    option, name, address = call.require(r"-q -([D0]) -c \d -[iI] (\S+) (\S+)").groups()
    netdev = _netdev(call.host, name)
    if option != "0" and not netdev.addresses:
        raise Refused(f"arping: Unable to get the IPv4 address of interface {name}:")
    if not call.host.fabric.path_mtu(call.host, netdev, address):
        raise Refused
    return ""


@program("arping")
def arping(call: Call) -> str:
    if not call.host.services.iputils_arping:
        return _habets_arping(call)
    if call.match("-V"):
        return "arping from iputils 20211215\n"
    name, address = call.require(r"-q -D -c \d -I (\S+) (\S+)").groups()
    if call.host.fabric.path_mtu(call.host, _netdev(call.host, name), address):
        raise Refused
    return ""
