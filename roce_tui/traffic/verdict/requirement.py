"""The level that a test must reach by default: the highest that a site of its shape can show."""

from collections.abc import Sequence

from roce_tui.profile.schema import Host, Level, Network, Profile, joined
from roce_tui.traffic.plan.routed_networks import routed_groups
from roce_tui.traffic.verdict.proof import LEVELS


def default_requirement(profile: Profile, tested: Sequence[Host]) -> Level:
    ports = [port for host in tested for port in host.ports]
    if profile.test.rate_limit or any(port.adapter == "rxe" for port in ports):
        return "connectivity"
    if not all(port.switch for port in ports):
        return "bandwidth"
    return min((_highest(profile, tested, group) for group in routed_groups(profile)), key=LEVELS.index)


def _highest(profile: Profile, tested: Sequence[Host], group: Sequence[Network]) -> Level:
    """For the networks that share a ring."""
    names = {network.name for network in group}
    cabled = [(host.name, port) for host in tested for port in host.ports if profile.network_of(port).name in names]
    if not cabled:
        return "lossless"
    gateways = [network.gateway_on for network in group]
    switches = set(filter(None, [*(port.switch for _, port in cabled), *gateways]))
    can_congest = len({host for host, _ in cabled}) >= 3 and profile.qos_of(group[0]).lossless != []
    if any(switch.is_by_hand for switch in profile.switches if switch.name in switches):
        return "lossless" if can_congest and len(switches) == 1 else "bandwidth"
    return "lossless" if can_congest and _is_all_listed(profile, switches, gateways) else "priority"


def _is_all_listed(profile: Profile, switches: set[str], gateways: Sequence[str | None]) -> bool:
    """Whether `links` joins the switches, and traffic between networks is routed on one of them."""
    return switches <= joined(min(switches), profile.links) and (len(gateways) == 1 or all(gateways))
