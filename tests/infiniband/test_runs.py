from copy import deepcopy
from pathlib import Path

import pytest

from roce_tui.cli.lab import commission
from roce_tui.simulator.faults import SUBNET_FAULTS
from roce_tui.simulator.model import HangUp, Refused
from roce_tui.simulator.subnet import CONFIG, End
from tests.engine.support import behave, edit, on, record

AGREED = ("--yes", "--allow", "switch-wide,reboot")
POLICY = "/etc/opensm/qos-policy.conf"


def state(lab):
    hosts, subnet = lab.fabric.hosts, lab.fabric.subnet
    stored = {name: {p: text for p, text in host.files.items() if p[:5] != "/run/"} for name, host in hosts.items()}
    tables = [(end.sl2vl, end.arbitration, end.running, end.high_limit) for end in subnet.ends]
    return deepcopy((stored, [host.options for host in hosts.values()], tables, {h.name for h in subnet.managers}))


@pytest.mark.parametrize(("nic", "stack"), [("cx6", "ofed"), ("cx7", "inbox"), ("cx3pro", "ofed"), ("cx3pro", "inbox")])
def test_replay_second_plan_and_rollback(subnet, roce, nic, stack):
    lab = subnet(3, nic, stack)
    start = state(lab)
    result = roce("replay", lab.path, *AGREED)
    assert (result.code, result.data["verdict"], result.findings) == (0, "lossless", set()), str(result.data)
    assert [level["share"] for level in result.data["traffic"][0]["levels"]] == pytest.approx([75, 25], abs=2)
    report = Path(result.data["report"]["markdown"]).read_text()
    assert "10 of 10 linked ports" in report and "PortXmitWait" in report and "PFC" not in report
    assert roce("plan", lab.path).data["changes"] == []
    assert (roce("rollback", *AGREED).code, state(lab)) == (0, start)
    lab.fabric.subnet.sweep()
    assert state(lab) == start


@pytest.mark.parametrize("fault", SUBNET_FAULTS)
def test_each_fault_gives_its_finding_first(subnet, roce, fault):
    lab = subnet()
    commission(lab)
    lab.break_with([fault])
    result = roce("test", lab.path, "--yes")
    code = 0 if fault == "memlock-low" else 1  # root is exempt from that limit, so it is only a warning
    assert (result.code, result.data["findings"][0]["id"]) == (code, fault)


def test_tables_that_an_adapter_does_not_obey_fail_the_shares(subnet, roce):
    lab = subnet()
    commission(lab)
    lab.fabric.subnet._arbitrate = lambda port, flows: dict.fromkeys(flows, port.top_gbps / len(flows))
    result = roce("test", lab.path, "--yes")
    assert (result.data["verdict"], result.findings) == ("failed", {"ib-share-off"})


def test_a_counter_that_is_stuck_never_gives_lossless(subnet, roce):
    lab = subnet(3)
    commission(lab)
    lab.fabric.subnet.ends[-1].counters["PortXmitDiscards"] = 65535
    assert roce("test", lab.path, "--yes").data["verdict"] == "unproven"


def test_resume_and_rollback_after_a_failure_at_any_command(subnet, roce, monkeypatch):
    # Each of these many failed runs would read the whole subnet again and again for a minute.
    monkeypatch.setattr("roce_tui.infiniband.steps.qos._SWEEP_SECONDS", 0)
    lab = subnet(stack="inbox", rules=[{"sl": 1, "pkey": 1}])
    host, start = lab.fabric.hosts["node1"], state(lab)
    sent = record(host)
    assert roce("apply", lab.path, *AGREED).code == roce("rollback", *AGREED).code == 0
    writers = ("opensm --config", "systemctl restart", "cp", "install -D", "sed", "pkill -HUP", "tee", "sleep")
    assert all(any(line.startswith(text) for line in sent) for text in writers)
    for text in writers:
        for failure in (Refused("no"), HangUp()):
            on(host, text + " ", failure)
            roce("apply", lab.path, *AGREED)
            if isinstance(failure, HangUp):
                behave(host)
                assert roce("apply", lab.path, *AGREED).code == 0, text
                on(host, text + " ", failure)
                roce("rollback", *AGREED)
            behave(host)
            for _ in range(2):  # a run that was resumed may be two
                roce("rollback", *AGREED)
            assert state(lab) == start, (text, failure)


def test_the_manager_runs_again_when_the_driver_does_not_restart(subnet, roce):
    lab = subnet(nic="cx3pro")
    host = lab.fabric.hosts["node1"]
    host.ports[0].users.append((7, "nfsd"))
    assert roce("apply", lab.path, *AGREED).code == 2
    result = roce("apply", lab.path, *AGREED, "--allow", "busy")
    assert result.changes(device="node1", setting="enable-qos")[0]["status"] == "failed"
    assert host in lab.fabric.subnet.managers


def test_a_manager_that_is_left_out_stops_the_run_or_is_named(subnet, roce):
    lab = subnet()
    start = state(lab)
    without_master = roce("apply", lab.path, *AGREED, "--limit", "node2")
    assert (without_master.code, state(lab), "ib-manager-foreign" in without_master.findings) == (1, start, True)
    without_standby = roce("apply", lab.path, *AGREED, "--limit", "node1")
    assert (without_standby.code, without_standby.findings) == (0, {"ib-manager-foreign"})


def answer(host, outputs):
    """For commands that begin with one of the keys."""

    def interfere(command):
        for start in (start for start in outputs if command.startswith(start)):
            raise Refused(status=0, output=outputs[start])

    host.interfere = interfere


def ibstat(*guids):
    port = "CA 'mlx5_{}'\n\tPort 1:\n\t\tPhysical state: LinkUp\n\t\tPort GUID: {:#018x}\n"
    return "".join(port.format(number, guid) for number, guid in enumerate(guids))


def test_of_two_managers_on_a_host_the_one_whose_file_names_our_port_is_set(subnet, roce):
    lab = subnet()
    host, other = lab.fabric.hosts["node1"], "/etc/opensm/other.conf"
    host.files[other] = "guid 0x0002c903000000f1\n"
    host.files[CONFIG] += "guid 0x0002c90300000011\n"
    answer(host, {"pgrep": f"811 opensm -F {other}\n812 opensm -config {CONFIG}\n"})
    assert (roce("apply", lab.path, *AGREED).code, host.files[other]) == (0, "guid 0x0002c903000000f1\n")


def test_a_manager_that_took_the_hosts_other_port_is_left_alone(subnet, roce):
    lab = subnet()
    host = lab.fabric.hosts["node2"]
    del lab.fabric.subnet.managers[host]
    stored = host.files[CONFIG]
    answer(host, {"pgrep": "812 opensm\n", "pkill": "", "timeout -k 2 10 ibstat": ibstat(0x2C90300000021, 0xF1)})
    assert (roce("apply", lab.path, *AGREED).code, host.files[CONFIG]) == (0, stored)


def test_a_manager_that_is_cabled_to_another_subnet_stops_the_run(subnet, roce):
    lab = subnet()
    start = state(lab)
    answer(lab.fabric.hosts["node2"], {"timeout -k 2 10 ibstat": ibstat(0xF1)})
    result = roce("apply", lab.path, *AGREED)
    assert (result.code, state(lab), "node2 manages another subnet" in str(result.data)) == (1, start, True)


def test_a_driver_restart_looks_after_the_manager_of_another_port(subnet, roce):
    lab = subnet(nic="cx3pro")
    answer(lab.fabric.hosts["node2"], {"pgrep": "812 opensm --guid 0xf1\n"})
    (change,) = roce("plan", lab.path).changes(device="node2", setting="enable-qos")
    assert "ExecStopPost=/bin/systemctl --no-block start opensm.service" in change["commands"][-1]


def test_a_standby_that_began_without_its_file_takes_over_with_qos(subnet, roce):
    lab = subnet()
    fabric, (first, second) = lab.fabric.subnet, lab.fabric.hosts.values()
    fabric.managers[second].reads_config = False
    assert roce("apply", lab.path, *AGREED).code == 0
    del fabric.managers[first]
    fabric.sweep()
    assert fabric.managers[second].options.get("qos") == "TRUE"


def test_routing_that_depends_on_lanes_needs_consent(subnet, roce):
    lab = subnet()
    lab.fabric.hosts["node1"].files[CONFIG] += "routing_engine ftree,dfsssp\n"
    result = roce("apply", lab.path, *AGREED)
    assert (result.code, "conflict" in result.errors, "dfsssp" in result.errors) == (2, True, True)


def test_a_rule_for_a_guid_that_no_port_has_is_named(subnet, roce):
    lab = subnet(rules=[{"sl": 1, "source": "0x0002c90300000011", "destination": "0x0002c90300000020"}])
    (finding,) = roce("apply", lab.path, *AGREED).data["findings"]
    assert (finding["severity"], finding["evidence"]) == ("warning", ["0x0002c90300000020"])


def test_someones_policy_is_kept_or_replaced_by_consent(subnet, roce):
    lab = subnet()
    files = lab.fabric.hosts["node1"].files
    files[POLICY] = "qos-ulps\n default : 1\nend-qos-ulps\n"
    assert (roce("apply", lab.path, *AGREED).code, files[POLICY][:8]) == (0, "qos-ulps")
    edit(lab, lambda data: data["infiniband"].update(rules=[{"sl": 1, "pkey": "0x7fff"}]))
    assert roce("apply", lab.path, *AGREED).code == 2
    assert (roce("apply", lab.path, *AGREED, "--allow", "conflict").code, "pkey: 0x7fff" in files[POLICY]) == (0, True)
    assert (roce("rollback", *AGREED).code, files[POLICY][:8]) == (0, "qos-ulps")


def test_a_generated_file_that_someone_has_added_to_is_not_removed_unasked(subnet, roce):
    lab = subnet(stack="inbox")
    files = lab.fabric.hosts["node1"].files
    assert roce("apply", lab.path, *AGREED).code == 0
    files[CONFIG] += "routing_engine ftree\n"
    undone = roce("rollback", *AGREED)
    assert (undone.code, "conflict" in undone.errors, "ftree" in files[CONFIG]) == (2, True, True)


def test_tables_that_undo_could_not_restore_need_consent(subnet, roce):
    lab = subnet()
    lab.fabric.subnet.ends[-1].sl2vl = [1] * 16
    result = roce("apply", lab.path, *AGREED)
    assert (result.code, "irreversible" in result.errors, "spine port 2" in result.errors) == (2, True, True)


def test_a_rollback_that_leaves_one_port_wrong_fails(subnet, roce):
    lab = subnet()
    assert roce("apply", lab.path, *AGREED).code == 0
    lab.fabric.subnet.ends[-1].program = lambda options: None
    assert roce("rollback", *AGREED).code == 1


def freeze_lanes(monkeypatch, lanes):
    monkeypatch.setattr(End, "running", property(lambda end: lanes, lambda end, value: None))


def test_lanes_that_did_not_rise_are_not_verified(subnet, roce, monkeypatch):
    lab = subnet(lanes=8)
    for end in lab.fabric.subnet.ends:
        end.arbitration = {"high": [(0, 0)] * 8, "low": [(0, 4)] * 8}
    freeze_lanes(monkeypatch, 2)
    result = roce("apply", lab.path, *AGREED)
    assert (result.code, result.changes(device="node1", setting="tables")[0]["status"]) == (1, "failed")
    checked = roce("check", lab.path)
    assert {port["state"] for port in checked.data["fabric"]["ports"]} == {"differs"}
    assert "lanes 2, not 8" in str(checked.data["findings"])


def test_a_rollback_that_leaves_the_lanes_changed_fails(subnet, roce, monkeypatch):
    lab = subnet(lanes=4)
    assert roce("apply", lab.path, *AGREED).code == 0
    freeze_lanes(monkeypatch, 4)
    assert roce("rollback", *AGREED).code == 1


@pytest.mark.parametrize(("high_limit", "applied"), [(16, {16}), ("keep", {4, 6})])
def test_the_high_limit_that_ports_had_is_kept_or_restored(subnet, roce, high_limit, applied):
    lab = subnet(high_limit=high_limit)
    ends = lab.fabric.subnet.ends
    for end in ends:
        end.high_limit = 6 if end.adapter else 4
    start = state(lab)
    assert (roce("apply", lab.path, *AGREED).code, {end.high_limit for end in ends}) == (0, applied)
    assert roce("plan", lab.path).data["changes"] == []
    assert (roce("rollback", *AGREED).code, state(lab)) == (0, start)


def test_lines_that_a_later_one_overrides_survive_apply_and_rollback(subnet, roce):
    lab = subnet()
    lab.fabric.hosts["node1"].files[CONFIG] += "qos_sl2vl 0,1,2,3,4,5,6,7,0,1,2,3,4,5,6,7 # a/b\n"
    start = state(lab)
    assert roce("apply", lab.path, *AGREED).code == 0
    assert (roce("rollback", *AGREED).code, state(lab)) == (0, start)


def test_a_file_with_no_qos_line_does_not_leave_qos_on(subnet, roce):
    lab = subnet()
    host = lab.fabric.hosts["node1"]
    host.files[CONFIG] = "sm_priority 3"
    lab.fabric.subnet.start_manager(host)
    assert roce("apply", lab.path, *AGREED).code == roce("rollback", *AGREED).code == 0
    assert (host.files[CONFIG], lab.fabric.subnet.managers[host].options["qos"]) == ("sm_priority 3\n", "FALSE")


def test_the_tree_marks_the_port_that_limits_the_lanes(subnet, roce):
    lab = subnet(classes=[])
    lab.break_with(["ib-lanes-exceeded"])
    result = roce("check", lab.path)
    assert (result.code, result.data["changes"]) == (0, [])
    assert [port["name"] for port in result.data["fabric"]["ports"] if port["limits_lanes"]] == ["node2 HCA-1"]
    assert result.data["fabric"]["tree"][-2:] == [
        "    └ 1→1 node2 HCA-1 [standby]  0x0002c90300000021  LID 2",
        "        4xEDR, lanes 1/8 and 1/1  ← node2 HCA-1 limits the lanes",
    ]


def test_a_tool_that_hangs_is_named(subnet, roce):
    lab = subnet()
    start = state(lab)
    on(lab.fabric.hosts["node1"], "ibnetdiscover", Refused(status=124))
    result = roce("apply", lab.path, *AGREED)
    assert (result.code, state(lab)) == (1, start)
    assert "`ibnetdiscover` hung" in str(result.data["findings"])
