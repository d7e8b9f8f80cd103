from contextlib import closing

import pytest

from roce_tui.engine.engine import Engine
from roce_tui.profile.load import InvalidProfile, validate_profile
from roce_tui.traffic.suite import TrafficTest
from roce_tui.traffic.verdict import marking
from roce_tui.transport.operator import Operator
from tests.engine.support import edit, state
from tests.switches.sites import AGREED, two_switches


@pytest.mark.parametrize(("first", "second"), [("eos", "nxos"), ("cumulus", "sonic")])
def test_a_link_carries_the_vlan_and_is_part_of_the_proof(make_lab, roce, first, second):
    lab = make_lab(two_switches(first, second))
    start, replayed = state(lab), roce("replay", lab.path, *AGREED)
    assert (replayed.code, replayed.data["verdict"], replayed.data["proof"]["required"]) == (0, "lossless", "lossless")
    for name, port in (("sw1", 31), ("sw2", 32)):
        switch = lab.fabric.switches[name]
        assert (switch.vlan_of(port, 100), switch.lossless(port), switch.queue_of(port, 26)) == (100, {3}, 3)
    assert roce("plan", lab.path).data["changes"] == []
    assert roce("rollback", *AGREED).code == 0
    assert state(lab) == start


def test_routed_networks_get_routes_and_are_tested_as_one(make_lab, roce):
    lab = make_lab(two_switches(routed=True))
    replayed = roce("replay", lab.path, *AGREED)
    assert (replayed.code, replayed.data["verdict"]) == (0, "lossless"), replayed.data["proof"]
    routes = {change["device"]: change["commands"] for change in replayed.changes(setting="route")}
    assert routes["node3"] == ["ip route add 10.0.0.0/24 via 10.0.1.1 dev ens1np0 metric 4791"]
    assert routes.keys() == {"node1", "node2", "node3"}
    assert lab.fabric.switches["sw1"].counters[31]["bytes3"] > 0


@pytest.mark.parametrize(("what", "finding"), [("no-pfc", "switch-pfc-off"), ("shutdown", "link-down")])
def test_a_fault_on_the_link_is_named_there(commissioned, roce, what, finding):
    lab = commissioned(two_switches())
    lab.fabric.switches["sw2"].inject_fault(what, 32)
    tested = roce("test", lab.path, "--yes")
    first = tested.data["findings"][0]
    assert (tested.data["verdict"], first["id"]) == ("failed", finding)
    assert "sw2" in f"{first['device']} {first['summary']}"


def test_the_wrong_queue_is_laid_to_the_link_by_which_the_traffic_came_in(commissioned, roce):
    lab = commissioned(two_switches("eos", "eos"))
    lab.fabric.switches["sw2"].inject_fault("no-trust", 32)
    found = roce("test", lab.path, "--yes").data["findings"]
    assert {(f["device"], f["port"]) for f in found if f["id"] == "switch-misclassifies"} == {("sw2", "Ethernet32/1")}


def test_traffic_that_is_spread_over_links_must_keep_its_queue_on_the_light_ones_too(commissioned):
    lab = commissioned(two_switches("eos", "eos"))
    with closing(Engine(lab.profile, Operator(), "test")) as engine:
        trials = TrafficTest(engine, lambda frame: None).run().runs
    trial = next(t for t in trials if t.kind == "verbs" and t.receiver.device == "node3")
    link = next(near for near, _ in trial.link_directions if near[0] == "sw1")
    sent, idle = trial.flows[0].least_bytes, {f"tx_bytes.{queue}": 0 for queue in range(8)}

    def doubts_with(light):
        trial.counted[link] = idle | {"tx_bytes.3": int(0.7 * sent)}
        trial.counted["sw1", "Ethernet30/1"] = idle | {light: int(0.3 * sent)}
        return list(marking.gaps(trial))

    assert doubts_with("tx_bytes.3") == []
    (doubt,) = doubts_with("tx_bytes.0")
    assert doubt.startswith("sw1 port Ethernet30/1: the traffic took several links")


def test_traffic_over_a_link_that_is_not_listed_is_not_lossless(commissioned, roce):
    lab = commissioned(two_switches())
    edit(lab, links=[])
    tested = roce("test", lab.path, "--yes")
    assert (tested.data["verdict"], tested.data["proof"]["required"]) == ("unproven", "priority")
    assert any("list each in `links`" in reason for reason in tested.data["proof"]["missing"])


def test_a_link_that_leads_elsewhere_is_not_changed(commissioned, roce):
    lab = commissioned(two_switches())
    edit(lab, lambda data: data["links"][0].update(to_port=30))
    start, applied = state(lab), roce("apply", lab.path, *AGREED)
    assert (applied.code, "miscabled" in applied.findings) == (1, True)
    assert state(lab)["sw2"] == start["sw2"]


def test_a_second_trunk_between_two_switches_is_refused_as_a_loop():
    data = two_switches().as_data()
    data["links"].append(data["links"][0] | {"port": 29, "to_port": 29})
    with pytest.raises(InvalidProfile, match="would make a loop"):
        validate_profile(data)


def with_qos(near, far):
    data = two_switches(routed=True).as_data()
    for network, qos in zip(data["networks"], (near, far), strict=True):
        network["qos"] = qos
    return validate_profile(data)


def test_a_link_gets_the_qos_that_serves_all_of_its_networks(make_lab, roce):
    other = {"dscp": 34, "priority": 4, "pfc": [4]}
    lab = make_lab(with_qos(other, other | {"ecn": {"probability": 20}}))
    assert roce("apply", lab.path, "--steps", "switch-qos", *AGREED).code == 0
    switch = lab.fabric.switches["sw1"]
    assert (switch.lossless(31), switch.queue_of(31, 34)) == ({4}, 4)


def test_a_link_that_would_leave_one_network_lossy_is_refused(make_lab, roce):
    lab = make_lab(with_qos({}, {"dscp": 34, "priority": 4, "pfc": [3, 4]}))
    start, applied = state(lab), roce("apply", lab.path, "--steps", "switch-qos", *AGREED)
    assert (applied.code, "port-unusable" in applied.findings, state(lab)) == (1, True, start)
