"""Waiting for the links that a run brings up, and moving an address to another VLAN."""

import pytest

from roce_tui import clock
from roce_tui.simulator.lab import standard_site
from tests.engine.support import edit, lone_host, state

ROUTED = {"name": "roce", "subnet": "10.0.0.0/24", "gateway": "10.0.0.1", "routes": "10.7.0.0/16"}
TWO_PORTS = ({"interface": "ens1np0"}, {"interface": "ens2np0"})


def carriers(lab):
    return [port.carrier for host in lab.fabric.hosts.values() for port in host.ports]


@pytest.mark.parametrize("platform", ["sonic", "cumulus"])
def test_a_link_that_a_new_switch_brings_up_is_waited_for(make_lab, roce, platform):
    lab = make_lab(standard_site(2, platform))
    lab.as_found(["slow-link-up"])
    assert carriers(lab) == [False, False]
    result = roce("apply", lab.path, "--yes", "--allow", "all")
    assert (result.code, "link-down" in result.findings, carriers(lab)) == (0, False, [True, True])


def test_a_dead_cable_is_waited_for_once(make_lab, roce):
    lab = make_lab(standard_site(2, "sonic"))
    lab.fabric.hosts["node2"].ports[0].cabled = False
    start = clock.now()
    result = roce("apply", lab.path, "--yes")
    assert ("link-down" in result.findings, (clock.now() - start) // lab.profile.link_wait) == (True, 1)


def test_a_link_is_waited_for_after_the_switchs_step_alone(make_lab, roce):
    lab = make_lab(standard_site(2, "sonic"))
    lab.fabric.hosts["node1"].ports[0].dark_until = clock.now() + 100
    assert (roce("apply", lab.path, "--yes", "--steps", "switch-vlan").code, carriers(lab)) == (0, [True, True])


@pytest.mark.parametrize(("old", "new"), [(None, 7), (7, 8), (7, None)])
def test_the_address_moves_with_the_vlan_and_back(make_lab, roce, old, new):
    def network(vlan):
        return ROUTED | ({"vlan": vlan, "tagged": True} if vlan else {})

    lab = make_lab(lone_host(TWO_PORTS, networks=[network(old)]))
    host = lab.fabric.hosts["node1"]
    assert roce("apply", lab.path, "--yes").code == 0
    before = state(lab)
    edit(lab, networks=[network(new)])
    assert roce("apply", lab.path, "--yes").code == 0
    holders = {name: len(netdev.via) for name, netdev in host.netdevs.items() if "10.0.0.11/24" in netdev.addresses}
    assert holders == {f"ens1np0.{new}" if new else "ens1np0": 3}
    assert (roce("rollback", "--yes").code, state(lab)) == (0, before)


def test_the_address_is_not_moved_from_under_someone_elses_route(make_lab, roce):
    lab = make_lab(lone_host())
    roce("apply", lab.path, "--yes")
    lab.fabric.hosts["node1"].netdevs["ens1np0"].routes.append("172.16.0.0/16")
    before = state(lab)
    edit(lab, lambda data: data["networks"][0].update(vlan=7, tagged=True))
    assert (roce("apply", lab.path, "--yes", "--steps", "ip").code, state(lab)) == (1, before)
