"""infiniband-diags, and what is needed to look after OpenSM."""

import re

from roce_tui.simulator.model import Host, Refused
from roce_tui.simulator.programs.running import Call, program, run
from roce_tui.simulator.subnet import DEFAULT_CONFIG, End, Subnet

_RATES = {40: "4xFDR10", 100: "4xEDR", 200: "4xHDR"}
_THROUGH = r"-C \S+ -P 1"


def _subnet(call: Call) -> Subnet:
    if not (subnet := call.host.fabric.subnet):
        raise Refused(f"{call.name}: iberror: failed: no InfiniBand port", 255)
    if subnet.hangs:
        raise Refused(status=124)
    return subnet


def _end(call: Call, lid: str, number: str) -> End:
    subnet = _subnet(call)
    for end in subnet.ends:
        if (end.lid, end.number) == (int(lid), int(number)) and subnet.master and not end.silent:
            return end
    raise Refused(f"{call.name}: iberror: failed: query failed", 255)


def _fields(**values: object) -> str:
    return "".join(f"{f'{name}:':.<33}{value}\n" for name, value in values.items())


@program("sleep")
def sleep(call: Call) -> str:
    call.require(r"\d+")
    return ""


@program("ibstat")
def ibstat(call: Call) -> str:
    subnet, text = call.host.fabric.subnet, ""
    for port in (port for port in call.host.ports if port.rdma and port.adapter):
        end = subnet.end_of(port) if subnet else None
        text += (
            f"CA '{port.rdma}'\n\tNumber of ports: 1\n\tPort 1:\n\t\tState: {'Active' if port.cabled else 'Down'}\n"
            f"\t\tPhysical state: {'LinkUp' if port.cabled else 'Polling'}\n"
            f"\t\tPort GUID: {end.guid if end else 1:#018x}\n"
            f"\t\tLink layer: {'InfiniBand' if port.link_type == 1 else 'Ethernet'}\n"
        )
    return text


@program("ibnetdiscover")
def ibnetdiscover(call: Call) -> str:
    call.require(_THROUGH)
    ends, text = [end for end in _subnet(call).ends if end.linked], "#\n# Topology file\n#\n"

    def named(end: End) -> str:
        return f'"{"H" if end.adapter else "S"}-{end.node:016x}"'

    def own_guid(end: End) -> str:
        return f"({end.guid:x}) " if end.adapter else ""

    for node, first in {end.node: end for end in ends}.items():
        if first.adapter:
            text += f'\nCa\t1 {named(first)}\t\t# "{first.name}"\n'
        else:
            text += f'\nSwitch\t36 {named(first)}\t\t# "{first.name}" base port 0 lid {first.lid} lmc 0\n'
        for end, far in ((end, end.far) for end in ends if end.node == node and end.far):
            adapter = end.adapter or far.adapter
            text += f"[{end.number}]{own_guid(end)}\t{named(far)}[{far.number}]{own_guid(far)}\t\t# "
            text += f"lid {end.lid} lmc 0 " if end.adapter else ""
            text += f'"{far.name}" lid {far.lid} {_RATES[adapter.top_gbps if adapter else 200]}\n'
    return text


@program("sminfo", "saquery")
def managers(call: Call) -> str:
    call.require(f"{_THROUGH} SMIR" if call.name == "saquery" else _THROUGH)
    subnet = _subnet(call)
    if not subnet.master:
        raise Refused("sminfo: iberror: failed: query", 255)
    ends = {subnet.end_of(host.ports[0]): 3 if host is subnet.master else 2 for host in subnet.managers}
    if call.name == "sminfo":
        end = max(ends, key=ends.__getitem__)
        return f"sminfo: sm lid {end.lid} sm guid {end.guid:#x}, activity count 1 priority 0 state 3 SMINFO_MASTER\n"
    records = ({"LID": end.lid, "GUID": f"{end.guid:#018x}", "Priority": 0, "SMState": n} for end, n in ends.items())
    return "".join("SMInfoRecord dump:\n" + "".join(f"\t\t{k:.<22}{v}\n" for k, v in r.items()) for r in records)


@program("smpquery")
def smpquery(call: Call) -> str:
    what, lid, number = call.require(_THROUGH + r" (pi|sl2vl|vlarb) (\d+) (\d+)").groups()
    end = _end(call, lid, number)
    if what == "pi":
        capable, running = (f"VL0-{n - 1}" if n > 1 else "VL0" for n in (end.capable, end.running))
        sizes = {"VLHighLimit": end.high_limit, "VLArbHighCap": 8, "VLArbLowCap": 8}
        return _fields(LinkState="Active", VLCap=capable, **sizes, OperVLs=running)
    if what == "sl2vl":
        row, out = "".join(f"{lane:2}|" for lane in end.sl2vl), 0 if end.adapter else end.number
        return "".join(f"ports: in {entry:2}, out {out:2}: |{row}\n" for entry in range(1 if end.adapter else 3))
    text = f"# VLArbitration tables: Lid {lid} port {number} LowCap 8 HighCap 8\n"
    for name in ("low", "high"):
        lanes, weights = ("".join(f"0x{n:<2X}|" for n in row) for row in zip(*end.arbitration[name], strict=True))
        text += f"# {name.title()} priority VL Arbitration Table:\nVL    : |{lanes}\nWEIGHT: |{weights}\n"
    return text


@program("perfquery")
def perfquery(call: Call) -> str:
    counters = _end(call, *call.require(_THROUGH + r" (\d+) (\d+)").groups()).counters
    waits, discards = min(counters["PortXmitWait"], 2**32 - 1), min(counters["PortXmitDiscards"], 2**16 - 1)
    return _fields(PortXmitDiscards=discards, PortXmitWait=waits)


def runs_opensm(host: Host) -> bool:
    return bool(host.fabric.subnet and host in host.fabric.subnet.managers)


def control_opensm(host: Host, verb: str) -> None:
    """For systemctl's start, stop and restart."""
    assert host.fabric.subnet
    if verb == "stop":
        host.fabric.subnet.managers.pop(host, None)
        host.fabric.subnet.sweep()
    elif verb == "restart" or not runs_opensm(host):
        host.fabric.subnet.start_manager(host)


@program("pgrep", "pkill")
def processes(call: Call) -> str:
    call.require("-(a|0|HUP) -x opensm")
    if not runs_opensm(call.host):
        raise Refused
    if call.args[0] == "-HUP" and (subnet := call.host.fabric.subnet) and subnet.master is call.host:
        subnet.sweep()
    return "812 /usr/sbin/opensm\n" if call.name == "pgrep" else ""


@program("opensm")
def opensm(call: Call) -> str:
    if call.match("--help"):
        raise Refused(status=2, output="          The default name is '/etc/opensm/qos-policy.conf'.\n")
    call.host.files[call.require(r"--config /dev/null --create-config (\S+)")[1]] = DEFAULT_CONFIG
    return ""


@program("sed")
def sed(call: Call) -> str:
    call.require(r"-i --follow-symlinks -e .*")
    path = call.args[-1]
    lines = run(call.host, ["cat", path]).splitlines(keepends=True)
    for script in call.args[3:-1:2]:
        if numbered := re.fullmatch(r"(\d+)s/(.*?)/(.*)/", script):
            at, plain = int(numbered[1]) - 1, re.sub(r"\\(.)", r"\1", numbered[3])
            lines[at : at + 1] = [plain + "\n" if re.search(numbered[2], ln) else ln for ln in lines[at : at + 1]]
            continue
        ((pattern, text),) = re.findall(r"^/(.*?)/(?:d|c\\(.*))$", script)
        changed = text and text.replace("\\\\", "\\") + "\n"
        lines = [changed if re.search(pattern, line) else line for line in lines]
    call.host.files[path] = "".join(lines)
    return ""
