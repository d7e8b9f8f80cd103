"""What the profile asks of one switch, port by port, under the switch's own names."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from roce_tui.i18n import _
from roce_tui.profile.schema import Cable, Network, Profile, Qos, Switch
from roce_tui.profile.values import KEEP


@dataclass(frozen=True)
class PortConfig:
    """For a port with a cable in the profile. None is left as it is."""

    untagged: int | None = None
    tagged: tuple[int, ...] = ()
    mtu: int | None = None  # the largest IP packet that must pass
    speed: float | None = None
    fec: str | None = None


@dataclass
class SwitchConfig:
    qos: dict[str, Qos] = field(default_factory=dict)  # cabled ports first
    cabled: dict[str, PortConfig] = field(default_factory=dict)
    gateways: list[Network] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)  # by the profile's name for a port that is not usable
    fixes: dict[str, str] = field(default_factory=dict)  # for those problems that are not in the port's name

    @property
    def vlans(self) -> list[int]:
        carried = {
            vlan
            for desired_port in self.cabled.values()
            for vlan in (desired_port.untagged, *desired_port.tagged)
            if vlan
        }
        return sorted(carried | {network.vlan for network in self.gateways if network.vlan != KEEP})


def named_ports(profile: Profile, switch: Switch) -> list[str]:
    """As the profile spells them."""
    return [spelled for spelled, _, _ in _cables(profile, switch)]


def switch_config(
    profile: Profile, switch: Switch, find: Callable[[str], str], on_panel: Callable[[int], Sequence[str]]
) -> SwitchConfig:
    desired = SwitchConfig(
        gateways=[net for net in profile.networks if net.gateway_on == switch.name and net.vlan != KEEP]
    )
    for spelled, networks, desired_port in _cables(profile, switch):
        try:
            if (name := find(spelled)) in desired.cabled:
                raise LookupError(_("{name} has two cables in the profile", name=name))
        except LookupError as problem:
            desired.problems[spelled] = str(problem)
        else:
            policies = [profile.qos_of(network) for network in networks]
            desired.cabled[name], desired.qos[name] = desired_port, _shared_qos(profile, policies)
            if not all(_serves(desired.qos[name], policy) for policy in policies):
                names = " and ".join(network.name for network in networks)
                desired.problems[spelled] = f"the link on {name} carries {names}, and no one QoS keeps them lossless"
                desired.fixes[spelled] = "Give these networks the same `dscp`, `priority` and `cnp`."
    others = _shared_qos(profile, list(desired.qos.values()))
    for number in switch.qos_ports:
        if not on_panel(number):
            desired.problems[str(number)] = f"the switch has no port {number}, which `qos_ports` names"
        desired.qos |= {name: others for name in on_panel(number) if name not in desired.qos}
    return desired


def _shared_qos(profile: Profile, policies: list[Qos]) -> Qos:
    """A port that carries the traffic of others follows them where they agree, or else what serves them all."""
    if policies and all(policy == policies[0] for policy in policies):
        return policies[0]
    fitting = (one for one in (profile.qos, *policies) if all(_serves(one, other) for other in policies))
    return next(fitting, profile.qos)


def _serves(port: Qos, traffic: Qos) -> bool:
    """Whether traffic that is meant to be lossless stays so on such a port."""
    if traffic.lossless == KEEP or not traffic.lossless:
        return True
    classified = all(
        getattr(traffic, key) in (KEEP, getattr(port, key)) for key in ("trust", "dscp", "priority", "cnp")
    )
    return classified and port.lossless != KEEP and set(traffic.lossless) <= set(port.lossless)


def _cables(profile: Profile, switch: Switch) -> Iterator[tuple[str, list[Network], PortConfig]]:
    for port in (port for host in profile.hosts for port in host.ports):
        if port.switch == switch.name and port.switch_port:
            network = profile.network_of(port)
            yield port.switch_port, [network], _port_config(port, [network], network.tagged)
    for link in profile.links:
        networks = profile.networks_over(link)
        desired_port = _port_config(link, networks, tagged=True, switched=not link.routed)
        if link.routed:  # only what has a gateway can reach it
            networks = [network for network in networks if network.gateway] or networks
        for name, spelled in link.ends:
            if name == switch.name:
                yield spelled, networks, desired_port


def _port_config(cable: Cable, networks: list[Network], tagged: bool, switched: bool = True) -> PortConfig:
    vlans = sorted({network.vlan for network in networks if network.vlan != KEEP and switched})
    return PortConfig(
        untagged=None if tagged else next(iter(vlans), None),
        tagged=tuple(vlans) if tagged else (),
        mtu=max((network.mtu for network in networks if network.mtu != KEEP), default=None),
        speed=None if cable.speed == KEEP else cable.speed,
        fec=None if cable.fec == KEEP else cable.fec,
    )
