"""A switch that is set by hand, and the files for a network team."""

import shlex

import pytest

from roce_tui.simulator.lab import standard_site
from roce_tui.steps import catalog
from tests.engine.support import Allowing, apply, edit, engine_for, record, state

TICKED = ("--yes", "--allow", "unverified")


@pytest.fixture
def by_hand(commissioned):
    """The switch has been set, and is then no longer known to the profile."""

    def make(hosts):
        lab = commissioned(standard_site(hosts, "eos"))
        edit(lab, switches=[{"name": "sw1", "platform": "manual"}])
        return lab, record(lab.manners["sw1"])

    return make


def test_the_hosts_counters_prove_a_switch_that_is_never_contacted(by_hand, roce):
    lab, sent = by_hand(3)
    assert roce("replay", lab.path, "--yes").code == 2
    replayed = roce("replay", lab.path, *TICKED)
    assert (replayed.code, replayed.data["verdict"], sent) == (0, "lossless", []), replayed.data
    assert {change["status"] for change in replayed.changes(device="sw1")} == {"unverified"}
    assert any("Port 1-3: Force PFC on for priority 3" in c["commands"][0] for c in replayed.changes(device="sw1"))
    assert roce("plan", lab.path).data["changes"] == []
    undone = roce("rollback", *TICKED)
    assert "left-in-place" in undone.findings


@pytest.mark.parametrize("what", ["no-pfc", "no-trust"])
def test_ticks_alone_prove_nothing(by_hand, roce, what):
    lab, _ = by_hand(3)
    lab.fabric.switches["sw1"].inject_fault(what, 2)
    replayed = roce("replay", lab.path, *TICKED)
    assert (replayed.code, replayed.data["proof"]["reached"]) == (1, "bandwidth")


def test_two_hosts_show_no_more_than_bandwidth(by_hand, roce):
    replayed = roce("replay", by_hand(2)[0].path, *TICKED)
    assert (replayed.code, replayed.data["verdict"], replayed.data["proof"]["reached"]) == (0, "unproven", "bandwidth")


def test_what_is_not_ticked_off_is_asked_again(by_hand, monkeypatch):
    lab, _ = by_hand(2)
    monkeypatch.setattr(Allowing, "checklist", lambda _self, _device, tasks: tasks[:2])
    with engine_for(lab.profile, "unverified") as engine:
        assert not apply(engine, "switch-qos").achieved
        again = engine.plan(catalog.select(["switch-qos"]))
    assert [change.setting.name for change in again.to_send] == ["watchdog", "ecn", "scheduler"]


def paste(switch, text):
    lines = [line for line in text.splitlines() if not line.startswith(("!", "#"))]
    if switch.linux_prompt:
        for line in (line for line in lines if line != "nv config diff"):
            words = shlex.split(line)
            switch.execute(words[words[0] == "sudo" :], "")
    else:
        cli = switch.cli()
        for line in lines:
            cli.run(line)


@pytest.mark.parametrize("platform", ["nxos", "eos", "cumulus", "sonic"])
def test_the_file_for_a_change_request_does_the_same_and_its_undo_takes_it_back(make_lab, roce, tmp_path, platform):
    lab = make_lab(standard_site(2, platform))
    switch, steps = lab.fabric.switches["sw1"], ("--steps", "switch-qos,switch-vlan")
    start, planned = state(lab), roce("plan", lab.path, "--dir", tmp_path / "request")
    assert (planned.data["switch_files"], state(lab)) == ({"sw1": str(tmp_path / "request/sw1.txt")}, start)
    paste(switch, (tmp_path / "request/sw1.txt").read_text())
    assert roce("plan", lab.path, *steps).data["changes"] == []
    paste(switch, (tmp_path / "request/sw1.undo.txt").read_text())
    assert roce("plan", lab.path, *steps).data["changes"] == [
        c for c in planned.changes(device="sw1") if c["step"] != "persist"
    ]


def test_an_undo_file_says_what_to_mind_and_what_it_leaves(make_lab, roce, tmp_path):
    lab = make_lab(standard_site(2, "eos"))
    roce("plan", lab.path, "--dir", tmp_path)
    assert "may drop traffic" in (tmp_path / "sw1.undo.txt").read_text()
    edit(lab, switches=[{"name": "sw1", "platform": "manual"}])
    roce("plan", lab.path, "--dir", tmp_path)
    assert "Not undone: sw1 1-2 pfc: it was set by hand" in (tmp_path / "sw1.undo.txt").read_text()
