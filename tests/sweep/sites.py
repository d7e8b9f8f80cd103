"""Sites of the shapes that are really built, on any platform."""

from roce_tui.profile.load import validate_profile
from roce_tui.simulator.lab import standard_site


def _site(platform, switches, networks, hosts, links=()):
    """Each host is a list of its ports, as (network, switch)."""
    cages = dict.fromkeys(switches, 0)

    def port(number, position, network, switch):
        cages[switch] += 1
        address = f"10.{networks[network]['vlan']}.0.{10 + number + 100 * position}"
        return {"interface": f"ens{position + 1}np0", "network": network, "ip": address} | {
            "switch": switch,
            "switch_port": cages[switch],
        }

    return validate_profile(
        {
            "version": 1,
            "name": "site",
            "networks": [{"name": name, "subnet": f"10.{n['vlan']}.0.0/24", **n} for name, n in networks.items()],
            "switches": [{"name": name, "address": f"{name}.example", "platform": platform} for name in switches],
            "links": list(links),
            "hosts": [
                {
                    "name": f"node{number}",
                    "address": f"node{number}.example",
                    "ports": [port(number, position, *each) for position, each in enumerate(ports)],
                }
                for number, ports in enumerate(hosts, 1)
            ],
        }
    )


def _routed(*switches):
    return {
        name: {"vlan": vlan, "gateway": f"10.{vlan}.0.1", "gateway_on": switch}
        for name, vlan, switch in zip("abc", (101, 102, 103), switches, strict=False)
    }


SPINES = [
    {"switch": f"leaf{leaf}", "port": 30 + spine, "to": f"spine{spine}", "to_port": leaf, "routed": True}
    for leaf in (1, 2)
    for spine in (1, 2)
]
_CLOS = ("leaf1", "leaf2", "spine1", "spine2")


def flat(platform, hosts=3):
    return standard_site(hosts, platform)


def trunked(platform):
    link = {"switch": "sw1", "port": 31, "to": "sw2", "to_port": 32}
    return _site(platform, ("sw1", "sw2"), {"a": {"vlan": 101}}, [[("a", "sw1")]] * 2 + [[("a", "sw2")]] * 2, [link])


def two_ports(platform):
    """Both in one subnet, so that only the source address tells them apart."""
    return _site(platform, ("sw1",), {"a": {"vlan": 101}}, [[("a", "sw1")] * 2] * 3)


def routed(platform):
    return _site(platform, ("sw1",), _routed("sw1", "sw1"), [[("a", "sw1")]] * 3 + [[("b", "sw1")]] * 3)


def leaf_spine(platform):
    return _site(platform, _CLOS, _routed("leaf1", "leaf2"), [[("a", "leaf1")]] * 2 + [[("b", "leaf2")]] * 2, SPINES)


def rails(platform):
    """Each host has a port on both leaves, and so no route that leads over a spine."""
    return _site(platform, _CLOS, _routed("leaf1", "leaf2"), [[("a", "leaf1"), ("b", "leaf2")]] * 3, SPINES)


SHAPES = (flat, trunked, two_ports, routed, leaf_spine, rails)
