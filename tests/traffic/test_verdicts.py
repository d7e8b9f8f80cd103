"""What `test` concludes on a simulated fabric whose state has been changed behind its back."""

import re
import time
from pathlib import Path

import pytest

from roce_tui.profile.load import validate_profile
from roce_tui.profile.save import profile_text
from roce_tui.simulator.flows import Flow
from roce_tui.simulator.lab import standard_site
from roce_tui.simulator.model import HangUp, Refused


def port(lab, number):
    return lab.fabric.hosts[f"node{number}"].ports[0]


def switch(lab):
    return lab.fabric.switches["sw1"]


def no_perftest(lab):
    return not any(host.processes for host in lab.fabric.hosts.values())


@pytest.mark.parametrize("stack", ["ofed", "inbox"])
def test_replay_of_two_hosts_verifies_the_priority_and_claims_no_more(make_lab, roce, stack):
    lab = make_lab(stack=stack)
    result = roce("replay", lab.path, "--yes")
    assert (result.code, result.data["verdict"], result.findings) == (0, "unproven", set())
    assert (result.data["proof"]["reached"], result.data["proof"]["required"]) == ("priority", "priority")
    assert "congestion was not tested" in result.data["proof"]["missing"][0]
    assert [trial["rung"] for trial in result.data["traffic"]] == ["verbs"] * 2 + ["rdma-cm", "latency"] * 2 + [
        "unmarked"
    ]
    assert result.data["traffic"][0]["ceiling_gbps"] == 98.037
    report = Path(result.data["report"]["markdown"]).read_text(encoding="utf-8")
    assert "priority verified" in report
    assert "--tclass=106 -p 18515" in report
    assert "\nshow interface counters queue ethernet 2\n" in report
    assert port(lab, 1).counters["tx_prio3_bytes"] and port(lab, 2).counters["tx_prio3_bytes"]
    told = any(finding["id"] == "marking-by-application" for finding in result.data["findings"])
    assert told == (stack == "inbox")
    assert no_perftest(lab)


def test_three_hosts_are_lossless_once_each_has_been_paused(commissioned, roce):
    lab = commissioned(hosts=3)
    result = roce("test", lab.path, "--yes")
    assert (result.code, result.data["verdict"], result.data["proof"]["missing"]) == (0, "lossless", [])
    assert (result.findings, result.data["congestion_control"]) == (set(), "exercised")
    assert {hop["state"] for trace in result.data["traces"] for hop in trace["hops"]} == {"ok"}
    assert all(port(lab, number).counters["rx_prio3_pause"] for number in (1, 2, 3))


def test_pfc_that_reads_back_but_does_not_act_is_not_lossless(commissioned, roce):
    lab = commissioned(hosts=3)
    shown = switch(lab).show_pfc()
    lab.manners["sw1"].rewrite = lambda line, output: shown if "priority-flow-control" in line else output
    switch(lab).ports[1].pfc = set()
    result = roce("test", lab.path, "--yes")
    assert (result.code, result.data["verdict"], result.data["findings"][0]["id"]) == (1, "failed", "switch-drops")


def test_an_incast_that_never_congests_is_lossless_only_with_stress(commissioned, roce):
    lab = commissioned(hosts=3)
    lab.fabric.controlled_queue_pairs = 10**6
    result = roce("test", lab.path, "--yes")
    assert (result.code, result.data["verdict"], result.data["proof"]["reached"]) == (1, "unproven", "priority")
    assert "received no pauses" in result.data["proof"]["missing"][0]
    assert result.data["congestion_control"] == "exercised"

    assert roce("test", lab.path, "--yes", "--allow", "stress").data["verdict"] == "lossless"
    for host in lab.fabric.hosts.values():
        assert (host.ports[0].state.dcqcn["rp"], host.timers) == (set(range(8)), {})


@pytest.mark.parametrize(
    ("finding", "cause"),
    [
        ("peer-unreachable", lambda lab: switch(lab).ports[2].lines.pop("switchport access vlan")),
        ("address-in-use", lambda lab: lab.fabric.strangers.add("10.0.0.12")),
        ("traffic-failed", lambda lab: setattr(lab.fabric, "drops_roce", True)),
    ],
)
def test_no_connectivity_is_named(commissioned, roce, finding, cause):
    lab = commissioned()
    cause(lab)
    result = roce("test", lab.path, "--yes")
    assert (result.code, result.data["verdict"], result.data["proof"]["reached"]) == (1, "failed", None)
    assert result.findings - {"not-persistent"} == {finding}
    assert no_perftest(lab)


def with_test(lab, **keys):
    lab.path.write_text(profile_text(validate_profile(lab.profile.as_data() | {"test": {"duration": 1, **keys}})))
    return lab.path


def test_the_engineers_own_options_show_where_they_land(commissioned, roce):
    lab = commissioned(stack="inbox")
    result = roce("test", with_test(lab, options="-c UC -x 0 -S 3"), "--yes")
    assert (result.code, result.findings) == (1, {"gid-wrong", "traffic-on-lossy-priority"})
    assert result.data["findings"][0]["id"] == "gid-wrong"


def test_a_read_test_counts_the_bytes_where_they_flow(commissioned, roce):
    lab, sent = commissioned(), []
    lab.fabric.hosts["node2"].interfere = sent.append
    result = roce("test", with_test(lab, program="ib_read_bw", size="1MiB", queue_pairs=2), "--yes")
    assert (result.code, result.data["proof"]["reached"]) == (0, "priority")
    first = next(line for line in sent if line.startswith("timeout"))
    assert re.search(r"taskset -c 0-15,32-47 stdbuf -oL ib_read_bw .* -s 1048576 -q 2 .* 10.0.0.11$", first)


@pytest.mark.parametrize("trusts", [True, False])
def test_a_port_in_use_gets_the_rate_limited_marking_test(commissioned, roce, trusts):
    lab = commissioned()
    port(lab, 2).users.append((77, "trainer"))
    switch(lab).trusts_dscp = trusts
    result = roce("test", with_test(lab, rate_limit=1), "--yes")
    assert (result.code, result.findings) == ((0, set()) if trusts else (1, {"switch-misclassifies"}))
    assert result.data["proof"]["reached"] == "connectivity"
    assert [(trial["rung"], round(trial["senders"][0]["gbps"])) for trial in result.data["traffic"]] == [
        ("marking", 1)
    ] * 2


def test_background_traffic_on_the_right_priority_does_not_hide_a_test_on_the_wrong_one(commissioned, roce):
    lab = commissioned(stack="inbox")
    sender = port(lab, 1)
    sender.state.dscp |= {26: 0}
    with lab.fabric.lock:
        lab.fabric.flows.append(Flow(sender, port(lab, 2), sender.netdev, "10.0.0.12", 25 << 2, 1, 4096, limit=50))
    result = roce("test", with_test(lab, rate_limit=1), "--yes")
    assert result.code == 1
    assert any("too much other traffic" in reason for reason in result.data["proof"]["missing"])


def test_qos_that_has_drifted_on_the_path_fails_though_nothing_was_lost(commissioned, roce):
    lab = commissioned()
    port(lab, 1).state.algorithm, port(lab, 1).state.weight = ["vendor"] * 8, [0] * 8
    result = roce("test", lab.path, "--yes")
    (finding,) = [finding for finding in result.data["findings"] if finding["id"] == "not-as-profile"]
    assert (result.code, finding["severity"], finding["device"], finding["port"]) == (1, "error", "node1", "ens1np0")
    assert finding["evidence"][0].startswith("ets: all vendor, not ")


def test_drift_on_a_switch_port_with_no_cable_is_only_a_note(commissioned, roce):
    lab = commissioned()
    switch(lab).inject_fault("no-pfc", 5)
    result = roce("test", lab.path, "--yes")
    notes = [finding["device"] for finding in result.data["findings"] if finding["id"] == "not-as-profile"]
    assert (result.code, result.findings - {"not-persistent"}, notes) == (0, set(), ["sw1"])


def test_bandwidth_below_the_required_share_fails(commissioned, roce, monkeypatch):
    monkeypatch.setattr("roce_tui.simulator.fabric._capacity", lambda port: 85)
    result = roce("test", commissioned().path, "--yes")
    assert (result.code, result.data["proof"]["reached"], result.findings) == (1, "connectivity", {"bandwidth-low"})


def test_a_degraded_slot_does_not_lower_the_bar(commissioned, roce):
    lab = commissioned(hosts=4)
    port(lab, 1).pcie_width = 4
    result = roce("test", lab.path, "--yes")
    assert (result.code, result.findings, result.data["proof"]["reached"]) == (1, {"pcie-degraded"}, "connectivity")
    cells = {row["device"]: row["cells"][0] for row in result.data["heat_map"]["rows"]}
    assert (cells["node1"]["state"], int(cells["node1"]["percent"]), cells["node2"]["state"]) == ("slow", 56, "ok")


@pytest.mark.parametrize("confirmed", [False, True])
def test_switch_counters_that_are_not_understood_prove_nothing_unless_confirmed(
    commissioned, roce, monkeypatch, confirmed
):
    lab = commissioned()
    lab.manners["sw1"].rewrite = lambda line, output: "队列 3: 很多" if "counters queue" in line else output
    asked = []
    monkeypatch.setattr(
        "roce_tui.cli.operator.TerminalOperator.confirm", lambda _, text: asked.append(text) or confirmed
    )
    result = roce("test", lab.path, "--yes")
    assert (result.code, result.data["proof"]["reached"]) == ((0, "priority") if confirmed else (1, "bandwidth"))
    assert result.data["verdict"] == "unproven"
    assert "队列 3: 很多" in asked[0]


def test_a_port_in_use_is_not_loaded_without_consent(commissioned, roce):
    lab = commissioned()
    port(lab, 2).users.append((77, "trainer"))
    result = roce("test", lab.path, "--yes")
    assert (result.code, port(lab, 1).counters["tx_bytes_phy"]) == (2, 0)
    assert "trainer (pid 77)" in result.errors


def test_no_traffic_without_yes_or_a_terminal(commissioned, roce):
    lab = commissioned()
    assert (roce("test", lab.path).code, port(lab, 1).counters["tx_bytes_phy"]) == (2, 0)


@pytest.mark.parametrize(("limit", "reached"), [("node1,node2", "priority"), ("node1,node2,node4", "lossless")])
def test_a_part_of_a_site_can_pass_and_says_which_part(commissioned, roce, limit, reached):
    lab = commissioned(standard_site(4, "eos"))
    switch(lab).inject_fault("no-pfc", 3)
    result = roce("test", lab.path, "--yes", "--limit", limit)
    assert (result.code, result.data["proof"]["reached"], result.findings) == (0, reached, {"not-persistent"})
    assert "only node[1-2" in result.data["headline"]
    assert not port(lab, 3).counters


def test_a_connection_lost_in_mid_test_is_exit_3_and_leaves_no_perftest(commissioned, roce):
    lab = commissioned(seconds=600)

    def cut(command):
        if lab.fabric.flows:
            lab.servers["node2"].close()
            raise HangUp

    lab.fabric.hosts["node2"].interfere = cut
    result = roce("test", lab.path, "--yes")
    assert (result.code, result.data["proof"]["reached"]) == (3, None)
    assert {"name": "node2", "reached": False} in result.data["devices"]
    for _ in range(200):
        if no_perftest(lab):
            break
        time.sleep(0.05)
    assert no_perftest(lab)


def test_watch_follows_traffic_that_it_did_not_start(commissioned, roce):
    lab = commissioned(hosts=3)
    with lab.fabric.lock:
        lab.fabric.flows.append(Flow(port(lab, 3), port(lab, 1), port(lab, 3).netdev, "10.0.0.11", 106, 1, 4096))
    result = roce("watch", lab.path, "--seconds", 3)
    sender, middle, receiver = result.data["samples"][-1]["columns"]
    assert [sender["name"], middle["name"], receiver["name"]] == ["node3 ens1np0", "sw1 port 1", "node1 ens1np0"]
    assert [priority for priority, gbps in sender["gbps_by_priority"].items() if gbps] == ["3"]
    assert (result.code, sender["pauses_received"], middle["pauses_sent"]) == (0, 0, None)


def test_unread_entry_discards_and_timeouts_each_keep_a_site_from_lossless(commissioned, roce):
    lab = commissioned(hosts=3)
    lab.manners["sw1"].rewrite = lambda line, output: "% Unknown" if line == "show interface counters" else output
    lab.fabric.hosts["node3"].interfere = lambda command: port(lab, 3).counters.update(local_ack_timeout_err=1)
    result = roce("test", lab.path, "--yes")
    assert (result.code, result.data["verdict"]) == (1, "unproven")
    assert "sw1 port 1: discards on entry could not be read" in result.data["proof"]["missing"]
    assert "node3 ens1np0 timed out and sent packets again" in result.data["proof"]["missing"]


@pytest.mark.parametrize(("reason", "times", "code", "tries"), [(8, 1, 0, 2), (8, 99, 1, 4), (28, 1, 1, 1)])
def test_only_a_client_that_came_before_its_server_is_tried_again(make_lab, roce, reason, times, code, tries):
    lab, clients = make_lab(), []

    def reject(command):
        if " -R " in command and command.endswith("10.0.0.12"):
            clients.append(command)
            if len(clients) <= times:
                raise Refused(f"Event: RDMA_CM_EVENT_REJECTED; error: {reason}.\nFailed to handle RDMA CM event.", 139)

    lab.fabric.hosts["node1"].interfere = reject
    result = roce("replay", lab.path, "--yes")
    assert (result.code, "traffic-failed" in result.findings, len(clients)) == (code, bool(code), tries)
    assert no_perftest(lab)
