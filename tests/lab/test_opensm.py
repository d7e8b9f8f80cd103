"""InfiniBand QoS against real OpenSM, read back independently with smpquery."""

import re
import signal
from contextlib import ExitStack, closing

import pytest

from tests.lab.ibsim import Ibsim, wait_until

pytestmark = pytest.mark.lab
AGREED = ("--yes", "--allow", "switch-wide")
CLASSES = [
    {"name": "compute", "sl": 0, "share": 75},
    {"name": "storage", "sl": 4, "share": 25},
    {"name": "control", "sl": 6, "priority": "high"},
]
SL2VL = [0, 0, 0, 0, 1, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0]
THEIRS = "# Ours.\nsm_priority 5\n  qos   FALSE  # for now\nqos_ca_vlarb_low 0:10,1:20\nlog_max_size 10\n"


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:
        yield lambda **shape: stack.enter_context(closing(Ibsim(tmp_path, **shape)))


def tables(fabric):
    """By LID and port: the SL2VL rows, then the lanes and weights of the low and the high table."""
    found = {}
    for lid, port in re.findall(r"(?m)^\w\w +(\d+) +(\d+) \S+ +\w+ \w+ - ", fabric.run("ibnetdiscover -p")):
        rows = re.findall(r"ports: .*?: \|(.*)", fabric.run(f"smpquery sl2vl {lid} {port}"))
        arbitration = re.findall(r"(?m)^(?:VL|WEIGHT) *: (.*)", fabric.run(f"smpquery vlarb {lid} {port}"))
        found[int(lid), int(port)] = (
            {tuple(map(int, re.findall(r"\d+", row))) for row in rows},
            [[int(word, 16) for word in re.findall(r"0x\w+", row)] for row in arbitration],
        )
    assert len(found) == 12
    return found


def within_eight_lanes(found):
    """ibsim starts with lanes 8 to 14 in its maps, which its ports do not run and OpenSM cannot write."""
    return {port: ({tuple(lane & 7 for lane in row) for row in rows}, rest) for port, (rows, rest) in found.items()}


def files(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_master_and_standby_get_the_tables_and_rollback_restores_them(start, roce):
    fabric = start()
    master, standby = fabric.add_host("node1", "", THEIRS), fabric.add_host("node2", "")
    fabric.add_host("node3")
    profile = fabric.profile(classes=CLASSES, rules=[{"sl": 4, "destination": "0x0002c90300000041"}])
    before, stored = tables(fabric), [files(master), files(standby)]

    planned = roce("plan", profile)
    assert [(m["host"], m["master"]) for m in planned.data["fabric"]["managers"]] == [("node1", True), ("node2", False)]
    assert roce("apply", profile, "--yes").code == 2
    applied = roce("apply", profile, *AGREED)
    assert (applied.code, applied.statuses) == (0, {"verified"}), str(applied.data)
    assert applied.findings - {"memlock-low"} == {"ib-high-limit-differs"}  # ibsim does not store it
    for rows, (low_lanes, low_weights, high_lanes, high_weights) in tables(fabric).values():
        assert rows == {tuple(SL2VL)}
        assert (low_lanes[:2], low_weights[:3], high_lanes[0], high_weights[:2]) == ([0, 1], [192, 64, 0], 2, [64, 0])
    lids = {port["name"]: port["lid"] for port in planned.data["fabric"]["ports"]}
    for node, level in (("node4 HCA-1", "0x4"), ("node3 HCA-1", "0x0")):
        assert f"sl......................{level}\n" in fabric.run(
            f"saquery --src-to-dst {lids['node1 HCA-1']}:{lids[node]}"
        )
    assert files(master)["opensm.conf.before-roce-tui"] == THEIRS
    assert files(master)["opensm.conf"].startswith("# Ours.\nsm_priority 5\nqos TRUE\nqos_ca_vlarb_low (null)\nlog_max")
    assert "\nqos TRUE\n" in files(standby)["opensm.conf"]
    assert roce("plan", profile).data["changes"] == []

    undone = roce("rollback", *AGREED)
    assert undone.code == 0, str(undone.data)
    assert [files(master), files(standby)] == stored
    assert tables(fabric) == within_eight_lanes(before)


def test_without_rules_an_application_gets_the_level_that_it_asks_for(start, roce):
    fabric = start()
    master = fabric.add_host("node1", "", "sm_priority 5\n")
    asking, granted = "saquery -p --slid 1 --dlid 3 --sl 4", "sl......................0x4\n"
    assert roce("apply", fabric.profile(classes=CLASSES, rules=[{"sl": 6, "qos_class": 7}]), *AGREED).code == 0
    assert granted not in fabric.run(asking)
    assert roce("apply", fabric.profile(classes=CLASSES), *AGREED).code == 0
    assert (granted in fabric.run(asking), "qos-policy.conf" in files(master)) == (True, False)


def test_a_port_with_one_lane_is_named_and_then_folded_by_choice(start, roce):
    fabric = start(narrow=3)
    master = fabric.add_host("node1", "", "sm_priority 5\n")
    before = tables(fabric)
    refused = roce("apply", fabric.profile(classes=CLASSES), *AGREED)
    (finding,) = (found for found in refused.data["findings"] if found["id"] == "ib-lanes-exceeded")
    assert (refused.code, files(master), tables(fabric)) == (1, {"opensm.conf": "sm_priority 5\n"}, before)
    assert any(line.startswith("node3 HCA-1 port 1") and "runs 1, can run 1" in line for line in finding["evidence"])

    profile = fabric.profile(classes=CLASSES, narrow_ports="fold")
    applied = roce("apply", profile, *AGREED)
    assert (applied.code, applied.statuses) == (0, {"verified"}), str(applied.data)
    maps = [row for rows, _ in tables(fabric).values() for row in rows]
    assert (maps.count(tuple(SL2VL)), maps.count((0,) * 16)) == (10, 2)
    assert roce("plan", profile).data["changes"] == []

    undone = roce("rollback", *AGREED)
    assert undone.code == 0, str(undone.data)
    after = tables(fabric)
    wide = {port: held for port, held in within_eight_lanes(before).items() if after[port][0] != {(0,) * 16}}
    assert (len(wide), files(master)) == (10, {"opensm.conf": "sm_priority 5\n"})
    assert wide.items() <= after.items()


def test_the_lane_count_is_changed_and_changed_back(start, roce):
    fabric = start()
    fabric.add_host("node1", "", "qos TRUE\nqos_sl2vl 0,1,2,3,4,5,6,7,0,1,2,3,4,5,6,7\n")
    before, profile = tables(fabric), fabric.profile(classes=CLASSES, lanes=4)
    applied = roce("apply", profile, *AGREED)
    assert applied.code == 0, str(applied.data)
    assert "OperVLs:.........................VL0-3" in fabric.run("smpquery pi 502 1")
    undone = roce("rollback", *AGREED)
    assert undone.code == 0, str(undone.data)
    assert "OperVLs:.........................VL0-7" in fabric.run("smpquery pi 502 1")
    assert tables(fabric) == before


@pytest.mark.parametrize(("node", "behind"), [("sw3", "sw1 port 3"), ("node4 HCA-1", "sw2 port 2")])
def test_a_node_that_discovery_leaves_out_is_unknown(start, roce, node, behind):
    fabric = start()
    master = fabric.add_host("node1", "", "sm_priority 5\n")
    fabric.tell(f'Error "{node}" 100')
    wait_until(lambda: node not in fabric.run("ibnetdiscover"), "the node to fall silent")
    result = roce("apply", fabric.profile(classes=CLASSES), *AGREED)
    assert (result.code, files(master)) == (1, {"opensm.conf": "sm_priority 5\n"})
    checked = roce("check", fabric.profile())
    unknown = [port["name"] for port in checked.data["fabric"]["ports"] if port["state"] == "unknown"]
    assert (checked.code, unknown) == (1, [f"the node behind {behind}"])
    assert sum("unknown: it does not answer" in line for line in checked.data["fabric"]["tree"]) == 1


def test_no_manager_a_silent_switch_and_a_tool_that_hangs(start, roce, monkeypatch):
    fabric = start()
    fabric.add_host("node2")
    assert roce("check", fabric.profile(classes=CLASSES)).findings - {"memlock-low"} == {"ib-no-manager"}
    fabric.add_host("node1", "", "qos TRUE\n")
    profile = fabric.profile(classes=CLASSES)

    fabric.tell('Error "sw2" 100 23')  # its SL2VL tables
    silent = roce("check", profile)
    assert (silent.code, "ib-fabric-unread" in silent.findings) == (1, True)
    assert "unknown" in {port["state"] for port in silent.data["fabric"]["ports"] if port["name"] == "sw2"}

    monkeypatch.setattr("roce_tui.infiniband.diags.QUERY_SECONDS", 2)
    fabric.simulator.send_signal(signal.SIGSTOP)
    hung = roce("apply", profile, *AGREED)
    assert (hung.code, hung.changes(status="verified")) == (1, [])
    assert "`ibstat` hung" in str(hung.data["findings"])
