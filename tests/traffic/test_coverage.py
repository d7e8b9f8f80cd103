"""A pass covers each link between switches, and each pair of networks that route to each other."""

import pytest

from roce_tui.profile.load import validate_profile
from tests.engine.support import edit, state
from tests.sweep import sites


def points(result, id):
    return [point for point in result.data["open_points"] if point["id"] == id]


def errors(result):
    return {(f["id"], f["device"], f["port"]) for f in result.data["findings"] if f["severity"] == "error"}


@pytest.mark.parametrize("shape", [sites.leaf_spine, sites.rails])
def test_every_link_carries_traffic_and_pauses_in_both_directions(commissioned, roce, shape):
    lab = commissioned(shape("eos"))
    start, result = state(lab), roce("test", lab.path, "--yes")
    assert (result.code, result.data["verdict"], result.findings) == (0, "lossless", set())
    for plug in lab.fabric.routed_links:
        counted = plug.switch.counters[plug.number]
        assert counted["bytes3"] > 1e9 and counted["pauses_received3"]
    assert state(lab) == start
    assert not any(host.timers for host in lab.fabric.hosts.values())


@pytest.mark.parametrize("shape", [sites.leaf_spine, sites.rails])
def test_a_second_spine_whose_pfc_does_not_act_fails(commissioned, roce, shape):
    lab = commissioned(shape("eos"))
    lab.fabric.inert_pfc.add((lab.fabric.switches["spine2"], 1))
    result = roce("test", lab.path, "--yes")
    assert result.code == 1
    assert ("switch-drops", "spine2") in {error[:2] for error in errors(result)}


def test_a_second_spine_with_a_small_mtu_is_named_with_its_port(commissioned, roce):
    lab = commissioned(sites.rails("eos"))
    lab.fabric.switches["spine2"].inject_fault("mtu-1500", 1)
    start, result = state(lab), roce("test", lab.path, "--yes")
    first = result.data["findings"][0]
    assert (result.code, first["id"], first["device"], first["port"]) == (1, "mtu-mismatch", "spine2", "Ethernet1/1")
    assert (first["fix"], state(lab)) == ("Apply the switch-vlan step.", start)


def test_a_link_that_carries_nothing_is_named_and_can_be_accepted(commissioned, roce):
    lab = commissioned(sites.leaf_spine("eos"))
    lab.fabric.routed_links -= set(lab.fabric.switches["spine2"].plugs.values())  # it takes no part in the routing
    result = roce("test", lab.path, "--yes")
    assert (result.code, result.data["verdict"], result.data["proof"]["reached"]) == (1, "unproven", "priority")
    assert [point["summary"] for point in points(result, "link-untested")] == [
        f"No test traffic crossed the link between leaf{n} Ethernet32/1 and spine2 Ethernet{n}/1." for n in (1, 2)
    ]

    edit(lab, accept=[{"finding": "link-untested", "device": f"leaf{n}", "reason": "a spare"} for n in (1, 2)])
    result = roce("test", lab.path, "--yes")
    assert (result.code, result.data["verdict"], result.data["proof"]["reached"]) == (0, "unproven", "priority")
    assert len(points(result, "link-untested")) == 2


def test_rails_that_state_no_routes_get_no_detour_and_do_not_pass(commissioned, roce):
    data = sites.rails("eos").as_data()
    for network in data["networks"]:
        network["routes"] = []
    lab = commissioned(validate_profile(data))
    result = roce("test", lab.path, "--yes")
    assert (result.code, result.findings, len(points(result, "link-untested"))) == (1, set(), 4)


def test_a_lost_route_fails_though_no_trial_meets_it(commissioned, roce):
    lab = commissioned(sites.routed("eos"))
    lab.fabric.hosts["node2"].ports[0].netdev.via.clear()
    result = roce("test", lab.path, "--yes", "--limit", "node1,node2,node3")
    assert (result.code, errors(result)) == (1, {("not-as-profile", "node2", "ens1np0")})
    assert all(not flow["failure"] for trial in result.data["traffic"] for flow in trial["senders"])


def test_a_shut_gateway_fails_even_on_a_site_of_one_network(commissioned, roce):
    lab = commissioned(sites.flat("eos", 2))
    lab.fabric.switches["sw1"].configure("interface Vlan100", "shutdown")
    result = roce("test", lab.path, "--yes")
    assert (result.code, {error[:2] for error in errors(result)}) == (1, {("not-as-profile", "sw1")})


@pytest.mark.parametrize(
    ("qos", "rung"), [({"ecn": {"min": 100_000}}, "verbs"), ({"dscp": 34, "priority": 4}, "routing")]
)
def test_routed_networks_with_different_qos_are_tested_with_each_other(commissioned, roce, qos, rung):
    data = sites.routed("eos").as_data()
    data["networks"][1]["qos"] = qos
    result = roce("test", commissioned(validate_profile(data)).path, "--yes")
    across = [
        t
        for t in result.data["traffic"]
        if (t["senders"][0]["device"] > "node3") != (t["receiver"]["device"] > "node3")
    ]
    assert (result.code, result.data["verdict"], across[0]["rung"]) == (0, "lossless", rung)


@pytest.mark.parametrize("nic", ["cx5", "cx6"])
def test_a_receiver_is_made_to_pause_where_its_slot_allows_and_else_that_is_an_open_point(commissioned, roce, nic):
    lab = commissioned(hosts=3, nic=nic)
    result = roce("test", lab.path, "--yes")
    paused = [bool(host.ports[0].counters["tx_prio3_pause"]) for host in lab.fabric.hosts.values()]
    assert (result.code, paused) == (0, [nic == "cx5"] * 3)
    assert len(points(result, "receiver-pauses-untested")) == (nic == "cx6")


def test_a_switch_that_ignores_a_receivers_pauses_fails(commissioned, roce):
    lab = commissioned(nic="cx5")
    lab.fabric.inert_pfc.add((lab.fabric.switches["sw1"], 2))
    result = roce("test", lab.path, "--yes")
    assert (result.code, errors(result)) == (1, {("receiver-drops", "node2", "ens1np0")})
