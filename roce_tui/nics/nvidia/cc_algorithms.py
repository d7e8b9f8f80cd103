"""Which congestion control a port can run, which it runs, and which its network is to run."""

from collections.abc import Iterator, Mapping
from typing import Literal

from roce_tui.findings.finding import Finding
from roce_tui.model.fact import Fact, known, unsupported
from roce_tui.nics.nvidia import dcqcn, mlxconfig, models
from roce_tui.profile.schema import Network
from roce_tui.profile.values import KEEP, Keep
from roce_tui.site.port import PhysicalPort
from roce_tui.site.site import Site

Algorithm = Literal["dcqcn", "ztr", "none"]
TITLES = {"dcqcn": "DCQCN", "ztr": "ZTR-CC", "none": "PFC alone"}
EnabledFlags = dict[str, bool]  # keys of Control.roles and Control.slots
PROGRAMMED = f"{mlxconfig.PROGRAMMABLE_CC} is on, so another algorithm may run in ZTR-CC's slot"


def supported(port: PhysicalPort) -> list[Algorithm]:
    """By the adapter's model and firmware."""
    if not port.nic.pci_id or port.adapter.mlx4:
        return ["none"]
    return ["dcqcn", "ztr", "none"] if models.has_ztr(port.nic.pci_id, port.nic.firmware.value) else ["dcqcn", "none"]


def switches(port: PhysicalPort) -> dict[str, bool]:
    """Those of its roles and slots that could be read."""
    return port.nic.control.roles.otherwise({}) | port.nic.control.slots.otherwise({})


def selected(states: Mapping[str, bool], priority: int | Keep) -> Algorithm:
    """A switch that cannot be read is taken to be as from the factory."""
    names = dcqcn.SWITCHES if priority == KEEP else [f"{role} {priority}" for role in dcqcn.ROLES]
    if not any(states.get(name, True) for name in names):
        return "none"
    return "dcqcn" if states.get("dcqcn", True) else "ztr" if states.get("ztr") else "none"


def running(port: PhysicalPort) -> Fact[Algorithm]:
    if supported(port) == ["none"]:
        return known("none")
    if not switches(port) and not port.nic.control.parameters.known:
        return unsupported(port.nic.control.parameters.reason)
    algorithm = selected(switches(port), port.qos.priority)
    if algorithm == "ztr" and is_programmable(port):
        return unsupported("the firmware may run a programmed algorithm in ZTR-CC's slot")
    return known(algorithm)


def is_programmable(port: PhysicalPort) -> bool:
    """Now, or from the next boot."""
    return any(port.nic.control.programmable.otherwise({}).values())


def is_legacy(port: PhysicalPort) -> bool:
    return bool(port.nic.control.legacy.otherwise({}).get("now"))


def wanted_roles(port: PhysicalPort, algorithm: str) -> EnabledFlags:
    """What must hold: all eight of a role that the profile lists, and otherwise the RoCE priority's alone."""
    wanted: EnabledFlags = {}
    for role in dcqcn.ROLES:
        listed = getattr(port.congestion.dcqcn, role)
        if listed not in (None, KEEP):
            wanted |= {f"{role} {priority}": priority in listed for priority in range(8)}
        elif listed is None and KEEP not in (algorithm, port.congestion.algorithm, port.qos.priority):
            wanted[f"{role} {port.qos.priority}"] = algorithm != "none"
    return wanted


def roles_to_write(port: PhysicalPort, algorithm: str) -> EnabledFlags:
    """A role that has to change is changed for all eight priorities, since some firmware has one value for them all."""
    now, wanted = switches(port), wanted_roles(port, algorithm)
    changing = {name.split()[0]: on for name, on in wanted.items() if now.get(name, on) != on}
    return {name: on for role, on in changing.items() for name in dcqcn.switches_of(role) if name in now} | wanted


def counts_cnps(port: PhysicalPort) -> bool:
    """Whether a zero in its counters of marks and CNPs can be believed."""
    if not port.adapter.ztr or is_legacy(port):
        return True
    programmed = port.nic.control.programmable.otherwise({}).get("now")
    return not programmed and not models.is_older(port.nic.firmware.value, models.CNP_COUNTER_FIRMWARE)


def _members(site: Site, network: Network) -> list[PhysicalPort]:
    return [port for port in site.all_ports if port.network is network and port.found]


def chosen(site: Site, network: Network) -> Algorithm | Keep:
    """`auto` never takes ZTR-CC, which may need a firmware reset, but leaves it where every port runs it."""
    asked, ports = site.profile.congestion_of(network).algorithm, _members(site, network)
    if asked != "auto":
        return asked
    if any("dcqcn" not in supported(port) for port in ports):
        return "none"
    if not ports or any(selected(switches(port), port.qos.priority) != "ztr" for port in ports):
        return "dcqcn"
    return KEEP if any(map(is_programmable, ports)) else "ztr"


def by_network(site: Site) -> dict[str, Algorithm | Keep]:
    return {network.name: chosen(site, network) for network in site.profile.networks}


def unseen_hosts(site: Site, network: Network) -> list[str]:
    """Those whose adapters could make `auto` choose otherwise, and which were not read."""
    profile = site.profile
    if profile.congestion_of(network).algorithm != "auto":
        return []
    may_be_mlx4 = profile.qos_of(network).trust != "dscp"
    return [
        host.name
        for host in profile.hosts
        if host.name not in site.hosts
        if any(profile.network_of(port) is network and (may_be_mlx4 or port.adapter) for port in host.ports)
    ]


def needs_marks(site: Site, network: Network) -> bool:
    algorithm = chosen(site, network)
    if algorithm == KEEP:
        return any(running(port).value not in ("ztr", "none") for port in _members(site, network))
    return algorithm == "dcqcn"


def refusal(port: PhysicalPort) -> Finding | None:
    """Where the profile asks for what the adapter does not have."""
    asked, model, can = port.congestion, port.adapter.model, supported(port)
    tuned = bool(asked.dcqcn.tuning or any(getattr(asked.dcqcn, role) not in (None, KEEP, []) for role in dcqcn.ROLES))
    if "dcqcn" not in can and (asked.algorithm == "dcqcn" or tuned):
        fix = models.PFC_ALONE if port.nic.pci_id else "Set `algorithm: none`."
        return port.finding("dcqcn-unsupported", "error", f"{model} has no DCQCN.", fix=fix)
    if asked.algorithm == "ztr" and "ztr" not in can:
        summary = f"{model}{f' with firmware {port.nic.firmware.value}' * port.adapter.ztr} has no ZTR-CC."
        needs = f"ZTR-CC needs a ConnectX-6 Dx or later with firmware x.{models.ZTR_FIRMWARE}, at both ends."
        return port.finding("ztr-unsupported", "error", summary, fix=f"{needs} Use `algorithm: {can[0]}`.")
    return None


def mixed_list(port: PhysicalPort) -> Finding | None:
    """A list that the port already has is not refused: the incast shows what the firmware makes of it."""
    listed, now = wanted_roles(port, KEEP), switches(port)
    for role in dcqcn.mixed_roles(listed) if port.adapter.global_dcqcn else ():
        if any(now.get(name, listed[name]) != listed[name] for name in dcqcn.switches_of(role)):
            summary = f"{port.adapter.model} cannot have DCQCN on for only some priorities."
            fix = f"Remove `congestion.dcqcn.{role}` from the profile, or list all eight priorities or none."
            return port.finding("dcqcn-unsupported", "error", summary, "NVIDIA's firmware issue 4394475", fix=fix)
    return None


def refusals(site: Site) -> Iterator[Finding]:
    return filter(None, (refusal(port) for port in site.all_ports if port.found))
