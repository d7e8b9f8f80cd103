"""Every blocker is listed at once, and `replay` stops for it before the first change."""

from collections import Counter
from contextlib import closing

import pytest

from roce_tui.cli.main import main
from roce_tui.cli.operator import TerminalOperator
from roce_tui.engine import locks
from roce_tui.engine.engine import Engine
from roce_tui.simulator.lab import infiniband_site, standard_site
from roce_tui.simulator.model import Refused
from roce_tui.transport.operator import Operator
from tests.engine.support import behave, edit, on, record, refuse, state
from tests.engine.test_rollout import changed_since, hosts_only
from tests.preflight.support import AGREED, candidate, found, only, stored_runs


def test_all_are_listed_at_once_each_with_its_way_forward(make_lab, roce, capsys):
    lab = make_lab(standard_site(5, "eos"))
    hosts = lab.fabric.hosts
    hosts["node1"].is_reachable = lambda: False
    on(hosts["node2"], "mlnx_qos -i", Refused(status=0, output="Nothing like it\npassword hunter2\n"))
    hosts["node3"].lacking_options = {"ib_write_bw": {"--tclass"}, "ping": {"-M"}, "mlnx_qos": {"--trust"}}
    edit(lab, lambda data: data["hosts"][3]["ports"][0].update(interface="ens9"))
    lab.fabric.switches["sw1"].inject_fault("bundle", 5)
    refuse(lab.manners["sw1"], "qos trust")
    start, result = state(lab), roce("preflight", lab.path)
    assert (result.code, set(found(result))) == (
        3,
        {
            ("unreachable", "node1"),
            ("setting-unread", "node2"),
            ("option-missing", "node3"),
            ("port-unusable", "node4"),
            ("change-refused", "sw1"),
            ("line-rejected", "sw1"),
        },
    )
    assert found(result).count(("option-missing", "node3")) == 3
    assert all(each["fix"] for each in result.data["preflight"]["blockers"])
    raw = ["$ mlnx_qos -i ens1np0 -a", "Nothing like it", "password <hidden>"]
    assert only(result, "setting-unread")["evidence"] == raw and "hunter2" not in str(result.data)

    assert main(["preflight", str(lab.path)]) == 3
    text = capsys.readouterr().out
    assert "node3: The host's ping does not take -M. [option-missing]" in text and "hunter2" not in text

    replayed = roce("replay", lab.path, *AGREED)
    assert (replayed.code, found(replayed)) == (3, found(result))
    assert replayed.statuses == {"failed", "skipped", "deferred"}
    assert "port-unusable" in replayed.findings
    assert (state(lab), stored_runs()) == (start, [])


def test_the_engineer_can_go_on_regardless(make_lab, roce, monkeypatch):
    lab = make_lab(hosts_only(2))
    lab.fabric.hosts["node2"].lacking_options = {"mlnx_qos": {"--trust"}}
    start, steps = state(lab), ("--steps", "nic-qos")
    assert (roce("replay", lab.path, "--yes", *steps).code, state(lab)) == (1, start)
    forced = roce("replay", lab.path, "--yes", "--no-preflight", *steps)
    assert (forced.code, {change["status"] for change in forced.changes(device="node1")}) == (1, {"verified"})
    assert "no such option: --trust" in forced.changes(device="node2", status="failed")[0]["detail"]

    monkeypatch.setattr(TerminalOperator, "present", True)
    for answer, stops in (("n", True), ("y", False)):
        monkeypatch.setattr(TerminalOperator, "ask", lambda _self, _question, answer=answer: answer)
        assert ("Preflight found 1 blocker" in roce("replay", lab.path, *steps).errors) == stops


def test_a_few_dead_or_unfit_hosts_do_not_stop_a_large_site(make_lab, roce):
    lab = make_lab(hosts_only(9))
    lab.fabric.hosts["node1"].is_reachable = lambda: False
    on(lab.fabric.hosts["node2"], "mlnx_qos -i", Refused(status=0, output="?"))
    start, result = state(lab), roce("replay", lab.path, "--yes", "--steps", "nic-qos")
    assert (result.code, found(result)) == (3, [("unreachable", "node1"), ("setting-unread", "node2")])
    assert changed_since(start, lab) == {f"node{n}" for n in range(3, 10)}


def test_a_port_in_use_stops_replay_before_the_first_change_and_fails_no_preflight(make_lab, roce):
    lab = make_lab(hosts_only(2))
    lab.fabric.hosts["node2"].ports[0].users.append((77, "nvme"))
    start, steps = state(lab), ("--steps", "driver,persist,traffic")
    refused = roce("replay", lab.path, "--yes", *steps)
    assert (refused.code, refused.statuses, state(lab)) == (2, {"planned"}, start)
    assert "--allow busy" in refused.errors and "nvme" in refused.errors
    result = roce("preflight", lab.path)
    assert (result.code, result.data["preflight"]["allow"][0]) == (0, "busy")


def test_a_tool_that_the_run_will_not_install_is_a_blocker(make_lab, roce):
    lab = make_lab(hosts_only(2))
    lab.fabric.hosts["node1"].missing_tools |= {"ib_send_bw", "ib_write_bw", "ib_send_lat"}
    lab.fabric.hosts["node2"].missing_tools |= {"ib_write_bw"}
    assert found(roce("preflight", lab.path)) == [("tool-missing", "node2")]
    edit(lab, driver={"install": "keep"})
    assert found(roce("preflight", lab.path)) == [("driver-missing", "node1"), ("tool-missing", "node2")]


def test_a_change_that_waits_for_a_step_that_is_left_out_is_a_blocker(make_lab, roce):
    lab = make_lab(hosts_only(1))
    host = lab.fabric.hosts["node1"]
    host.ports[0].next_link_type = 1
    host.load_port(host.ports[0])
    assert found(roce("preflight", lab.path, "--steps", "nic-qos")) == [("change-waits", "node1")]
    assert found(roce("preflight", lab.path, "--steps", "link-mode,nic-qos")) == []


def test_counters_that_are_not_understood_are_shown_and_hold_back_no_change(make_lab, roce):
    lab = make_lab(standard_site(2, "inspur"))
    lab.manners["sw1"].rewrite = lambda line, output: "Zaehler\n1 2 3" if "counters queue" in line else output
    result = roce("preflight", lab.path)
    blocker = only(result, "counters-unread")
    assert (result.code, blocker["stops"]) == (1, "test")
    assert blocker["evidence"] == ["$ show interface counters queue ethernet 1", "Zaehler", "1 2 3"]
    edit(lab, test={"require": "bandwidth"})
    result = roce("preflight", lab.path)
    assert (result.code, set(found(result, "notes"))) == (0, {("output-not-understood", "sw1")})


def test_a_fault_that_only_the_test_would_meet_is_listed_and_replay_still_gives_its_verdict(commissioned, roce):
    lab = commissioned(standard_site(2, "eos"))
    lab.break_with(["link-down"])
    result = roce("preflight", lab.path)
    assert (result.code, only(result, "link-down")["stops"]) == (1, "test")
    assert roce("replay", lab.path, *AGREED).data["verdict"] == "failed"


def test_a_held_lock_is_a_blocker_and_no_line_is_tried_beside_that_run(make_lab, roce):
    lab = make_lab(standard_site(2, "cumulus"))
    node1, sent = lab.fabric.hosts["node1"], record(lab.manners["sw1"])
    with closing(Engine(lab.profile, Operator(), "apply")) as other:
        for devices in (["node2"], ["sw1"]):
            with locks.Locks(other.sessions).holding(devices):
                result = roce("preflight", lab.path)
            assert (result.code, found(result), candidate(result)) == (1, [("locked", devices[0])], "not-tried")
    node1.symlinks[locks.LOCK] = "colleague-1234:abcd"
    assert "--allow conflict" in only(roce("preflight", lab.path), "locked")["fix"]
    assert not any(line.startswith(("nv set", "nv config detach")) for line in sent)
    node1.symlinks[locks.LOCK] = f"{locks._this_machine()}:abcd"  # of a run here that died, which is taken over
    assert found(roce("preflight", lab.path)) == []


def test_an_unfinished_run_is_named_and_replay_carries_it_on(make_lab, roce):
    lab = make_lab(hosts_only(2))
    refuse(lab.fabric.hosts["node2"], " -f ")
    run = roce("apply", lab.path, "--yes").data["run"]
    behave(lab.fabric.hosts["node2"])
    result = roce("preflight", lab.path)
    assert result.code == 0 and f"roce-tui rollback {run}" in only(result, "run-unfinished", "notes")["fix"]
    assert roce("replay", lab.path, "--yes", "--steps", "nic-qos").data["run"] == run


def test_a_data_directory_that_cannot_be_written_is_a_blocker(lab, roce, monkeypatch):
    monkeypatch.setenv("ROCE_TUI_HOME", str(lab.path / "data"))
    assert found(roce("preflight", lab.path)) == [("storage-unwritable", None)]


@pytest.mark.parametrize(("command", "flags", "code"), [("preflight", (), 1), ("replay", AGREED, 2)])
def test_a_test_that_infiniband_cannot_run_is_refused_first(make_lab, roce, command, flags, code):
    lab = make_lab(infiniband_site(2))
    edit(lab, test={"rate_limit": 1})
    start, result = state(lab), roce(command, lab.path, *flags)
    assert (result.code, found(result), state(lab)) == (code, [("bad-profile", None)], start)


def test_replay_does_not_read_a_hosts_settings_again_for_the_check(make_lab, roce):
    lab = make_lab(hosts_only(2))
    sent, steps = record(lab.fabric.hosts["node1"]), ("--steps", "nic-qos")
    assert roce("replay", lab.path, "--yes", *steps).code == 0
    checked = list(sent)
    roce("rollback", "--yes")
    sent.clear()
    assert roce("replay", lab.path, "--yes", "--no-preflight", *steps).code == 0
    more = Counter(checked) - Counter(sent)
    assert {line for line in more if locks.LOCK not in line} == {"mlnx_qos --help", "ethtool -h"}


def test_a_lossy_switch_that_keeps_its_qos_is_a_blocker(make_lab, roce):
    lab = make_lab(standard_site(2, "eos"))
    edit(lab, lambda data: data["switches"][0].update(qos="keep"))
    assert ("switch-pfc-off", "sw1") in found(roce("preflight", lab.path))


def test_a_switch_that_the_limit_leaves_unconfigured_is_noted(make_lab, roce):
    lab = make_lab(standard_site(2, "eos"))
    assert ("switch-not-configured", "sw1") in found(roce("preflight", lab.path, "--limit", "node[1-2]"), "notes")


def test_odd_queue_counters_are_noted_also_on_ports_with_no_link_yet(make_lab, roce):
    lab = make_lab(standard_site(2, "sonic"))
    on(lab.manners["sw1"], "show queue counters", Refused(status=0, output="Nothing like it\n"))
    assert "require: bandwidth" in only(roce("preflight", lab.path), "counters-unread", "notes")["fix"]
