"""A simulated twin of a profile, and the profile that reaches it. No address of the original is ever dialled."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib.resources import files
from ipaddress import IPv4Network
from pathlib import Path
from typing import Any

import paramiko

from roce_tui import clock
from roce_tui.errors import BadInput
from roce_tui.profile import schema
from roce_tui.profile.load import parse_profile, validate_profile
from roce_tui.profile.save import profile_text
from roce_tui.profile.values import KEEP
from roce_tui.simulator.conditions import CONDITIONS, SWITCH_CONDITIONS, give_to_switches, require_condition
from roce_tui.simulator.fabric import Fabric
from roce_tui.simulator.faults import FAULTS, LAST, SUBNET_FAULTS, Scene, require_possible
from roce_tui.simulator.model import ADAPTERS, Dmsd, Host, Netdev, Port
from roce_tui.simulator.programs.system import fire_timers
from roce_tui.simulator.server import Server
from roce_tui.simulator.shell import Shell
from roce_tui.simulator.subnet import CONFIG, DEFAULT_CONFIG, Subnet
from roce_tui.simulator.switches.accounts import Account
from roce_tui.simulator.switches.base import SimulatedSwitch
from roce_tui.simulator.switches.catalog import SWITCHES
from roce_tui.simulator.switches.serving import serving
from roce_tui.simulator.terminal import CliQuirks
from roce_tui.simulator.wiring import join

MAX_HOSTS = 256
TRAFFIC_SECONDS = 2
HEADER = (
    "# A simulated fabric, served by `roce-tui lab`.\n"
    "# Unless they came from your own profile, the buffer, trunk and save lines are the simulator's own.\n"
)


def example_site(name: str = "inspur-100g") -> schema.Profile:
    return parse_profile((files("roce_tui.profiles") / f"{name}.yaml").read_text(encoding="utf-8"))


def standard_site(host_count: int, platform: str = "inspur", nic: str = "cx6") -> schema.Profile:
    """The example site with this many hosts, and with what an engineer would have supplied for its switch."""
    _check_size(host_count)
    data = example_site().as_data()
    subnet = IPv4Network("10.0.0.0/24" if host_count < 240 else "10.0.0.0/23")
    data["networks"][0]["subnet"] = str(subnet)
    if ADAPTERS[nic].driver == "mlx4":
        data["networks"][0]["tagged"], data["qos"]["trust"] = True, "pcp"
        trunk = {"command": "switchport trunk vlan 100", "undo": "no switchport trunk vlan 100"}
        data["switches"][0]["extra"] = [{"context": f"interface ethernet {n + 1}", **trunk} for n in range(host_count)]
    data["hosts"] = [
        {
            "name": f"node{n}",
            "address": f"node{n}.example",
            "ports": [{"interface": "ens1np0", "ip": str(subnet[10 + n]), "switch": "sw1", "switch_port": n}],
        }
        for n in range(1, host_count + 1)
    ]
    buffers = {key: ["size 1048576"] for key in schema.Buffers.model_fields}
    data["switches"][0] |= {"buffers": buffers, "threshold_unit": "bytes", "save_command": "write"}
    if platform != "inspur":
        del data["switches"][0]["qos_ports"]
    return on_platform(validate_profile(data), platform)


def infiniband_site(host_count: int) -> schema.Profile:
    _check_size(host_count)
    data = example_site("infiniband").as_data()
    data["hosts"] = [{"name": f"node{n}", "address": f"node{n}.example"} for n in range(1, host_count + 1)]
    return validate_profile(data)


def _check_size(host_count: int) -> None:
    if not 2 <= host_count <= MAX_HOSTS:
        raise BadInput(f"the lab has from 2 to {MAX_HOSTS} hosts")


def on_platform(profile: schema.Profile, platform: str) -> schema.Profile:
    data = profile.as_data()
    for switch in (switch for switch in data.get("switches", []) if switch.get("platform") != platform):
        switch["platform"] = platform
        for key in schema.PLATFORM_KEYS:
            switch.pop(key, None)
    return validate_profile(data)


class Lab:
    def __init__(
        self,
        original: schema.Profile,
        folder: Path,
        nic: str | None = None,
        stack: str = "ofed",
        seconds: int = TRAFFIC_SECONDS,
    ) -> None:
        self.path = folder.absolute() / "profile.yaml"
        if self.path.exists() and not self.path.read_bytes().startswith(HEADER[:21].encode()):
            raise BadInput(f"{self.path} was not written by the lab, so it is not replaced; choose another --dir")
        folder.mkdir(parents=True, exist_ok=True)
        self.fabric = Fabric()
        self.servers: dict[str, Server] = {}
        self.manners: dict[str, CliQuirks] = {}
        self.accounts: dict[str, Account] = {}
        self._key = paramiko.ECDSAKey.generate()
        self._closed = clock.Event()
        for switch in original.switches:
            self._add_switch(switch, original)
        wants_ztr = any(original.congestion_of(network).algorithm == "ztr" for network in original.networks)
        for host in original.hosts:
            self._add_host(host, original, nic or ("cx6dx" if wants_ztr else "cx6"), stack)
        if original.infiniband:
            self._add_subnet()
        for link in original.links:
            plugs = join(*self._place(link.switch, link.port), *self._place(link.to, link.to_port))
            if link.routed:
                self.fabric.routed_links.update(plugs)
        self.profile = self._write_files(original, seconds)
        clock.start(self._keep_time)

    def __enter__(self) -> "Lab":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed.set()
        for server in self.servers.values():
            server.close()

    @contextmanager
    def as_network_team(self) -> Iterator[schema.Profile]:
        """The profile of someone who may change every switch that has a platform, and meanwhile can."""
        data, restricted = self.profile.as_data(), [account for account in self.accounts.values() if account.read_only]
        for switch in data.get("switches", []):
            switch.pop("access", None)
        for account in restricted:
            account.read_only = False
        try:
            yield validate_profile(data)
        finally:
            for account in restricted:
                account.read_only = True

    def as_found(self, conditions: Collection[str]) -> None:
        with self.fabric.lock:
            for name in conditions:
                if name in SWITCH_CONDITIONS:
                    give_to_switches(name, self.fabric.switches.values())
                    continue
                for host in self.fabric.hosts.values():
                    require_condition(name, host)
                    CONDITIONS[name](host)

    def break_with(self, faults: Collection[str], host: int = 1, position: int = 0) -> None:
        """By default on the second host's first port."""
        data = self.profile.as_data()
        hosts = list(self.fabric.hosts.values())
        port, neighbour = hosts[host].ports[position], hosts[0 if host else 1].ports[0]
        if not self.fabric.subnet:
            network = self.profile.network_of(self.profile.hosts[host].ports[position])
            qos, algorithm = self.profile.qos_of(network), self.profile.congestion_of(network).algorithm
            for fault in faults:
                require_possible(fault, port, qos, algorithm)
        with self.fabric.lock:
            for fault in sorted(set(faults), key=lambda name: (LAST.index(name) + 1 if name in LAST else 0, name)):
                (SUBNET_FAULTS if self.fabric.subnet else FAULTS)[fault](Scene(port, neighbour, data))
        self.profile = self._write_profile(data)

    def _keep_time(self) -> None:
        while not self._closed.wait(0.2):
            with self.fabric.lock:
                for host in self.fabric.hosts.values():
                    fire_timers(host)
                for switch in self.fabric.switches.values():
                    switch.tick()
                    switch.update_counters()

    def _add_switch(self, spec: schema.Switch, original: schema.Profile) -> None:
        """One that is set by hand, or whose platform is to be detected, is simulated as NX-OS."""
        make = SWITCHES.get(spec.platform) or SWITCHES["nxos"]
        spelled = [port.switch_port for host in original.hosts for port in host.ports if port.switch == spec.name]
        spelled += [port for link in original.links for name, port in link.ends if name == spec.name]
        largest = make(spec.name, MAX_HOSTS + 64)
        numbers = [largest.number_of(text or "") or 0 for text in spelled]
        switch = self.fabric.switches[spec.name] = make(spec.name, max(32, 0, *spec.qos_ports, *numbers))
        switch.learn(spec)
        account = self.accounts[spec.name] = Account(switch, spec.is_read_only)
        quirks = self.manners[spec.name] = CliQuirks(interfere=account.check)
        self.servers[spec.name] = Server(
            self._key, serving(self.fabric, switch, quirks, account), lambda: quirks.is_reachable()
        )

    def _place(self, name: str, spelled: str) -> tuple[SimulatedSwitch, int]:
        switch = self.fabric.switches[name]
        number = switch.number_of(spelled)
        if number not in switch.names or number in switch.plugs:
            raise BadInput(f"the simulated {name} has no free port {spelled}; it has no breakouts and one slot")
        return switch, number

    def _add_host(self, spec: schema.Host, original: schema.Profile, nic: str, stack: str) -> None:
        number = len(self.fabric.hosts) + 1
        host = self.fabric.hosts[spec.name] = Host(spec.name, self.fabric, ofed=stack == "ofed")
        prefix = f"02:00:00:{number >> 8:02x}:{number & 255:02x}"
        host.netdevs["eno1"] = Netdev("eno1", f"{prefix}:ff", addresses=[f"192.0.2.{number % 250 + 2}/24"])
        host.session = ("192.0.2.1", f"192.0.2.{number % 250 + 2}")
        for index, wanted in enumerate(spec.ports or [schema.Port()]):
            name = wanted.interface or f"ens{index + 1}np0"
            port = Port(
                host,
                wanted.pci or f"0000:{0x3B + index:02x}:00.0",
                re.sub("^ib", "en", name) if original.infiniband else name,
                f"{prefix}:{index:02x}",
                None if wanted.adapter == "rxe" else ADAPTERS[nic],
                "" if original.infiniband else original.network_of(wanted).name,
                next_link_type=1 if original.infiniband else 2,
            )
            if wanted.switch and wanted.switch_port:
                switch, cage = self._place(wanted.switch, wanted.switch_port)
                port.plug_into(switch, cage)
                if original.network_of(wanted).vlan == KEEP:
                    switch.bridge(cage)
            host.ports.append(port)
            if host.ofed and original.networks and host.dmsd in (None, Dmsd()):
                congestion = original.congestion_of(original.network_of(wanted))
                host.dmsd = Dmsd(int(congestion.dms.address.rpartition(":")[2]), tls=congestion.dms.uses_tls)
        host.load_drivers()
        for port in host.ports:
            host.load_port(port)

        def serve(channel: paramiko.Channel, command: str | None) -> None:
            Shell(host, channel).serve(command or "")

        self.servers[spec.name] = Server(self._key, serve, lambda: host.running and host.is_reachable())

    def _add_subnet(self) -> None:
        """The first host is the master and the second stands by. The distribution's OpenSM has no options file."""
        hosts = list(self.fabric.hosts.values())
        self.fabric.subnet = Subnet([port for host in hosts for port in host.ports])
        for host in hosts[:2]:
            host.files |= {CONFIG: DEFAULT_CONFIG} if host.ofed else {}
            self.fabric.subnet.start_manager(host)

    def _write_files(self, original: schema.Profile, seconds: int) -> schema.Profile:
        key_file, known_hosts = self.path.with_name("lab_key"), self.path.with_name("lab_known_hosts")
        self._key.write_private_key_file(str(key_file))
        known_hosts.write_text(
            "".join(
                f"[127.0.0.1]:{server.port} {server.host_key.get_name()} {server.host_key.get_base64()}\n"
                for server in self.servers.values()
            )
        )
        data: dict[str, Any] = original.as_data()
        data["login"] = {"user": "ops", "key_file": str(key_file), "known_hosts": str(known_hosts), "jump": "none"}
        data["test"] = data.get("test", {}) | {"duration": seconds}
        data.pop("driver", None)
        data.setdefault("locked_memory", "unlimited")
        for owner in (data, *data.get("networks", [])):  # the simulated dmsd asks for no login
            for key in ("user", "password_env"):
                owner.get("congestion", {}).get("dms", {}).pop(key, None)
        for device in [*data["hosts"], *data.get("switches", [])]:
            device.pop("console", None)
            device |= {"address": "127.0.0.1", "login": {"port": self.servers[device["name"]].port}}
        return self._write_profile(data)

    def _write_profile(self, data: dict[str, Any]) -> schema.Profile:
        profile = validate_profile(data)
        self.path.write_text(HEADER + profile_text(profile), encoding="utf-8")
        return profile
