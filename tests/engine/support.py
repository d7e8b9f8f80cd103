"""Looking at and meddling with the simulator, without the product's help."""

from contextlib import closing
from copy import deepcopy
from dataclasses import asdict

from roce_tui.engine.apply import Apply
from roce_tui.engine.engine import Engine
from roce_tui.engine.rollback import Rollback
from roce_tui.profile.load import validate_profile
from roce_tui.profile.save import profile_text
from roce_tui.simulator.lab import standard_site
from roce_tui.simulator.model import Refused
from roce_tui.steps import catalog
from roce_tui.transport.operator import Operator


def site(hosts=2, network=None, switch=None, **top):
    data = standard_site(max(hosts, 2)).as_data() | top
    del data["hosts"][hosts:]
    data["networks"][0] |= network or {}
    data["switches"][0] |= switch or {}
    return validate_profile(data)


def lone_host(ports=({"interface": "ens1np0"},), **top):
    ports = [{"ip": f"10.0.0.{11 + n}", **port} for n, port in enumerate(ports)]
    hosts = [{"name": "node1", "address": "node1.example", "ports": ports}]
    networks = [{"name": "roce", "subnet": "10.0.0.0/24"}]
    return validate_profile({"version": 1, "name": "lone", "networks": networks, "hosts": hosts, **top})


def edit(lab, change=lambda data: None, **top):
    data = lab.profile.as_data() | top
    change(data)
    lab.profile = validate_profile(data)
    lab.path.write_text(profile_text(lab.profile), encoding="utf-8")
    return lab.profile


def host_state(host):
    ports = [(asdict(port.state), port.soft_roce, port.link_type, port.next_link_type) for port in host.ports]
    netdevs = {name: asdict(netdev) for name, netdev in host.netdevs.items()}
    stored = {"files": host.files, "units": host.enabled_units}
    return deepcopy({"ports": ports, "netdevs": netdevs, "rules": host.rules, **stored})


def state(lab):
    with lab.fabric.lock:
        hosts = {name: host_state(host) for name, host in lab.fabric.hosts.items()}
        return hosts | {name: switch.snapshot() for name, switch in lab.fabric.switches.items()}


def on(device, text, then):
    """Calls or raises `then` before each command that holds the text. `device` is a Host or a switch's Manners."""

    def interfere(command):
        if text in command:
            if callable(then):
                return then()
            raise then
        return None

    device.interfere = interfere


def refuse(device, text):
    on(device, text, Refused("% Refused by the test"))


def swallow(device, text):
    """The command reports success and does nothing."""
    on(device, text, Refused(status=0))


def behave(device):
    device.interfere = lambda _command: None


def record(device):
    commands = []
    device.interfere = commands.append
    return commands


class Allowing(Operator):
    def __init__(self, *kinds):
        self.kinds = kinds

    def consent(self, kind, reasons):
        return kind in self.kinds


def engine_for(profile, *consents):
    return closing(Engine(profile, Allowing(*consents), "wizard"))


def apply(engine, *steps):
    return Apply(engine, catalog.select(steps or None)).run(lambda plan: None)


def roll_back(engine, *steps):
    return Rollback(engine, engine.journal, catalog.select(steps or None)).run(lambda plan: None)
