"""perftest's bandwidth and latency programs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Interface, IPv4Network
from itertools import count

from roce_tui import clock
from roce_tui.simulator.flows import Flow
from roce_tui.simulator.model import Host, Netdev, Port, Refused
from roce_tui.simulator.paths import Path
from roce_tui.simulator.programs import usage
from roce_tui.simulator.programs.running import Call, program

_RULE = "-" * 87 + "\n"
_TITLES = {
    "ib_send_bw": "Send BW",
    "ib_write_bw": "RDMA_Write BW",
    "ib_read_bw": "RDMA_Read BW",
    "ib_send_lat": "Send Latency",
}
_SWITCHES = {"-F", "-R", "--report_gbits", "--run_infinitely"}
_LONG_FORMS = {"--rdma_cm": "-R", "--gid-index": "-x", "--tos": "-T", "--qp": "-q", "--sl": "-S", "--size": "-s"}
_OBEYS_DEVICE_SINCE = (26, 4)
_pids = count(4000)
Write = Callable[[str], None]
Wait = Callable[[float], bool]  # sleeps; false once the run is to end


@dataclass
class Run:
    program: str
    port: Port
    options: dict[str, str]
    peer: str | None
    finished: bool = False  # set by the client of a server

    @property
    def over_cm(self) -> bool:
        return "-R" in self.options


def _parse(words: list[str]) -> tuple[dict[str, str], str | None]:
    options, peer, rest = {}, None, iter(words)
    for word in rest:
        name, _, value = word.partition("=") if word.startswith("--") else (word[:2], "", word[2:])
        name = _LONG_FORMS.get(name, name)
        if word.startswith("-"):
            options[name] = value or ("" if name in _SWITCHES else next(rest))
        else:
            peer = word
    if "-T" in options and "-R" not in options:
        raise Refused(" TOS only valid for rdma_cm based QP and RawEth QP")
    if "--rate_limit" in options and "--run_infinitely" in options:
        raise Refused(" run_infinitely does not support rate limit feature yet")
    return options, peer


@program(*_TITLES)
def _unstreamed(call: Call) -> str:
    """Its help is in usage.py. A test runs only as a stream."""
    raise call.not_modelled()


def run(host: Host, argv: list[str], write: Write, wait: Wait) -> int:
    if argv[0] != "timeout" or "-oL" not in argv:
        raise Refused(f"the simulator does not model: {' '.join(argv)}", 2)
    name, *words = argv[argv.index("-oL") + 1 :]
    if name not in _TITLES or not host.has_tool(name):
        raise Refused(f"stdbuf: failed to run command '{name}': No such file or directory", 127)
    usage.answer(host, name, words)
    options, peer = _parse(words)
    if "--bind_source_ip" in options and host.perftest_version < usage.BINDS_SINCE:
        raise Refused(f"{name}: unrecognized option '--bind_source_ip'\n Invalid Command or flag.")
    deadline = clock.now() + int(argv[3])
    with host.fabric.lock:
        port = host.port_of_rdma(options["-d"])
        if not port:
            raise Refused(f"IB device {options['-d']} not found\n Unable to find the Infiniband/RoCE device")
        if not (port.cabled if host.fabric.subnet else port.carrier):
            raise Refused(" Port number 1 state is Down\n Couldn't set the link layer")
    this = Run(name, port, options, peer)
    with _process(this):
        (_client if peer else _server)(this, write, lambda seconds: wait(seconds) and clock.now() < deadline)
    if this.finished:
        return 0
    return 124 if clock.now() >= deadline else 143


@contextmanager
def _process(this: Run) -> Iterator[None]:
    pid, port = next(_pids), this.port
    with port.host.fabric.lock:
        port.host.processes[pid] = this.program
        port.users.append((pid, this.program))
    try:
        yield
    finally:
        with port.host.fabric.lock:
            del port.host.processes[pid]
            port.users = [user for user in port.users if user[0] != pid]


def _listeners(host: Host, over_cm: bool) -> dict[int, object]:
    return host.cm_listeners if over_cm else host.listeners


def _server(this: Run, write: Write, wait: Wait) -> None:
    listeners, number = _listeners(this.port.host, this.over_cm), int(this.options["-p"])
    write("\n" + "*" * 36 + "\n* Waiting for client to connect... *\n" + "*" * 36 + "\n")
    if listeners.setdefault(number, this) is not this:
        raise Refused(f"Couldn't listen to port {number}\nUnable to open file descriptor for socket connection")
    try:
        while not this.finished and wait(0.5):
            pass
    finally:
        if listeners.get(number) is this:
            del listeners[number]


def _gid(end: Run, netdev: Netdev) -> tuple[bool, int]:
    """Whether it is an IPv4 one, and its RoCE version."""
    if end.over_cm:
        return True, 2 if end.port.state.cm_mode == "RoCE v2" else 1
    index = int(end.options.get("-x", len(end.port.gids()) - 1))
    address, version, name = [*end.port.gids()[index : index + 1], (None, 0, "")][0]
    if not version or (address and name != netdev.name):
        raise Refused("Found Incompatibility issue with GID types.\n Please Try to use a different IP version.")
    return bool(address), version


def _cannot_connect(this: Run) -> Refused:
    return Refused(
        f"Couldn't connect to {this.peer}:{this.options['-p']}\n"
        "Unable to open file descriptor for socket connection Unable to init the socket connection"
    )


def _connect_on_subnet(this: Run) -> tuple[Flow, Run]:
    """The handshake goes over the management network."""
    hosts = (host for host in this.port.host.fabric.hosts.values() if host.session[1] == this.peer)
    hosts = (host for host in hosts if _admits(host, this))
    server = next((host.listeners.pop(int(this.options["-p"]), None) for host in hosts), None)
    if not isinstance(server, Run) or not this.port.netdev:
        raise _cannot_connect(this)
    return Flow(this.port, server.port, this.port.netdev, "", 0, 1, 4096, level=int(this.options.get("-S", 0))), server


def _holds(netdev: Netdev, address: str) -> bool:
    return any(held.partition("/")[0] == address for held in netdev.addresses)


def _admits(host: Host, client: Run) -> bool:
    """With -R there is no TCP, and a host's own packets pass its firewall."""
    exempt = client.over_cm or host is client.port.host
    return exempt or (not host.blocks_tcp and host.services.admits_tcp(int(client.options["-p"])))


def _source_port(this: Run) -> Port:
    """RDMA-CM leaves by the port that has the source address, or else by the one that the routing table chooses."""
    host, source = this.port.host, this.options.get("--bind_source_ip")
    if not this.over_cm or (not source and host.perftest_version >= _OBEYS_DEVICE_SINCE):
        return this.port
    peer, ways = IPv4Address(this.peer or ""), []
    for netdev in host.netdevs.values():
        held = list(map(IPv4Interface, netdev.addresses))
        routes = [(address.network, 0) for address in held]
        routes += [(IPv4Network(net), metric) for (net, table), (_, metric) in netdev.via.items() if table == "main"]
        if (port := host.port_of(netdev.name)) and source in (None, *(str(address.ip) for address in held)):
            ways += [((-subnet.prefixlen, metric), port) for subnet, metric in routes if peer in subnet]
    return min(ways, key=lambda way: way[0])[1] if ways else this.port


def _route(port: Port, address: str) -> tuple[Netdev, Path] | None:
    host = port.host
    own = [netdev for netdev in host.netdevs.values() if netdev.addresses and host.port_of(netdev.name) is port]
    routes = [(netdev, Path(port, netdev, [], netdev.mtu)) for netdev in own if _holds(netdev, address)]
    routes += [(netdev, paths[0]) for netdev in own if (paths := host.fabric.paths(host, netdev, address))]
    return routes[0] if routes else None


def _connect(this: Run) -> tuple[Flow, Run]:
    if this.port.host.fabric.subnet:
        return _connect_on_subnet(this)
    port = _source_port(this)
    if not (route := _route(port, this.peer or "")):
        raise _cannot_connect(this)
    netdev, path = route
    listeners = _listeners(path.port.host, this.over_cm) if _admits(path.port.host, this) else {}
    if not isinstance(server := listeners.pop(int(this.options["-p"]), None), Run):
        raise _cannot_connect(this)
    if _gid(this, netdev)[0] != _gid(server, path.netdev)[0]:
        raise Refused("Found Incompatibility issue with GID types.\n Please Try to use a different IP version.")
    return _flow(this, port, netdev, path), server


def _flow(this: Run, port: Port, netdev: Netdev, path: Path) -> Flow:
    far_port, far_netdev = path.port, path.netdev
    most = 2048 if "mlx4" in (port.driver, far_port.driver) else 4096
    payload = max(
        size for size in (256, 512, 1024, 2048, 4096) if size <= min(most, netdev.mtu - 96, far_netdev.mtu - 96)
    )
    tos = int(this.options.get("-T", port.state.cm_tos) if this.over_cm else this.options.get("--tclass", 0))
    ends = (port, far_port, netdev, this.peer or "")
    if this.program == "ib_read_bw":
        ends = (far_port, port, far_netdev, netdev.addresses[0].partition("/")[0])
    flow = Flow(*ends, tos, int(this.options.get("-q", 1)), payload, has_ip_header=_gid(this, netdev)[1] == 2)
    socket_priority = [0, 0, 0, 0, 2, 2, 2, 2, 6, 6, 6, 6, 4, 4, 4, 4][(tos & 0x1E) >> 1]
    flow.level = netdev.egress.get(socket_priority, 0) if this.over_cm else int(this.options.get("-S", 0))
    flow.limit = 0.001 if this.program.endswith("lat") else float(this.options.get("--rate_limit", "inf"))
    return flow


def _client(this: Run, write: Write, wait: Wait) -> None:
    fabric = this.port.host.fabric
    with fabric.lock:
        flow, server = _connect(this)
        start = fabric.settle(flow.receiver)
        fabric.flows.append(flow)
    try:
        write(
            f"{_RULE}                    {_TITLES[this.program]} Test\n"
            f" Dual-port       : OFF\t\tDevice         : {this.port.rdma}\n"
            f" Number of qps   : {flow.queue_pairs}\t\tTransport type : IB\n"
            f" Mtu             : {flow.payload}[B]\n Link type       : {'IB' if fabric.subnet else 'Ethernet'}\n{_RULE}"
        )
        if this.program.endswith("lat"):
            _latency(this, flow, write, wait)
        else:
            _bandwidth(this, flow, start, write, wait)
        server.finished = this.finished
    finally:
        with fabric.lock:
            fabric.settle(flow.receiver)
            fabric.flows.remove(flow)


def _latency(this: Run, flow: Flow, write: Write, wait: Wait) -> None:
    columns = "t_min[usec]    t_max[usec]  t_typical[usec]    t_avg[usec]    t_stdev[usec]"
    write(f" #bytes #iterations    {columns}   99% percentile[usec]   99.9% percentile[usec] \n")
    while not this.finished and wait(0.05):
        this.finished = not flow.sender.host.fabric.drops_roce
    if this.finished:
        typical = 1.1 + (0.6 if flow.sender.switch else 0)
        figures = (typical - 0.05, typical + 3, typical, typical + 0.03, 0.04, typical + 0.3, typical + 3)
        write(f" 2       {this.options['-n']:<13}" + "".join(f"{figure:<15.2f}" for figure in figures) + f"\n{_RULE}")


def _bandwidth(this: Run, flow: Flow, then: float, write: Write, wait: Wait) -> None:
    fabric, size, reported = flow.sender.host.fabric, int(this.options.get("-s", 65536)), 0.0
    write(" #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]\n")
    while not this.finished and wait(int(this.options["-D"])):
        with fabric.lock:
            now, delivered = fabric.settle(flow.receiver), flow.delivered
        if flow.cut:  # 12: the transport's retries are used up
            raise Refused(" Completion with error at client\n Failed status 12: wr_id 0 syndrom 0x81\nscnt=128, ccnt=0")
        this.finished = "--run_infinitely" not in this.options
        messages, seconds = (delivered - reported) / size, now - then
        gbps, counted = messages * size * 8 / seconds / 1e9, int(messages / (2 if this.finished else 1))
        write(f" {size:<11}{counted:<17}0.00               {gbps:<7.2f}\t\t   {messages / seconds / 1e6:.6f}\n")
        then, reported = now, delivered
