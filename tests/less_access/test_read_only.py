"""A switch that is read and never changed."""

import json
from pathlib import Path

import pytest

from roce_tui.engine.less_access import with_access_of
from roce_tui.engine.push_switch import deliver_to_switch
from roce_tui.model.command import CliLine, command, show
from roce_tui.simulator.lab import standard_site
from roce_tui.simulator.model import Refused
from roce_tui.steps import catalog
from roce_tui.switches.common.ios_like import IOS_LIKE
from roce_tui.transport.read_only import ReadOnly
from tests.engine.support import edit, engine_for, record, refuse, state
from tests.less_access.conftest import DRIVEN, paste, points, site_with, undo_of

STRESS = ("--yes", "--allow", "stress")


@pytest.mark.parametrize("platform", DRIVEN)
def test_the_same_replay_waits_for_the_request_and_then_passes(make_lab, roce, platform):
    lab = make_lab(site_with("read-only", platform))
    start = state(lab)
    waiting = roce("replay", lab.path, "--yes", "--allow", "all")
    assert (waiting.code, waiting.data["verdict"], state(lab)) == (1, None, start)
    (found,) = (f for f in waiting.data["findings"] if f["id"] == "change-requested")
    assert found["severity"] == "error" and "network team" in found["fix"]
    assert {change["status"] for change in waiting.changes(device="sw1")} == {"requested"}
    assert not [f for f in waiting.data["findings"] if f["device"] == "sw1" and f["fix"].startswith("Apply")]

    paste(lab, request := waiting.data["switch_files"]["sw1"])
    undo, pasted = undo_of(request).read_text(), state(lab)["sw1"]
    passed = roce("replay", lab.path, *STRESS)
    assert (passed.code, passed.data["verdict"]) == (0, "lossless"), passed.data["findings"]
    assert "hosts' counters" not in passed.data["headline"] and "was not sent" not in passed.stderr
    assert roce("rollback", "--yes").code == 0
    assert state(lab) == start | {"sw1": pasted}
    assert (lab.accounts["sw1"].refused, undo_of(request).read_text()) == ([], undo)


@pytest.mark.parametrize("platform", ["eos", "sonic"])
def test_the_labs_switch_starts_configured_and_refuses_a_profile_that_would_manage_it(twin, roce, platform):
    lab = twin("read-only", platform, hosts=2)
    assert roce("plan", lab.path, "--limit", "sw1").data["changes"] == []
    lab.fabric.switches["sw1"].inject_fault("no-pfc", 1)
    start = state(lab)
    edit(lab, lambda data: data["switches"][0].pop("access"))
    assert roce("apply", lab.path, "--limit", "sw1", "--yes", "--allow", "all").code != 0
    assert lab.accounts["sw1"].refused and state(lab) == start


def test_two_hosts_get_no_shaper_and_the_report_says_what_that_leaves_open(twin, roce):
    lab = twin("read-only", hosts=2)
    replayed = roce("replay", lab.path, "--yes", "--allow", "all")
    assert (replayed.code, replayed.data["proof"]["reached"], lab.accounts["sw1"].refused) == (0, "priority", [])
    assert "may not set one on sw1" in points(replayed)["congestion-untested"]["fix"]
    report = replayed.data["report"]
    assert replayed.data["switch_access"] == json.loads(Path(report["json"]).read_text())["switch_access"]
    assert replayed.data["switch_access"] == {"sw1": "read-only"}
    assert "Read-only login" in Path(report["html"]).read_text()
    assert roce("check", lab.path).code == 0

    lab.fabric.switches["sw1"].inject_fault("no-pfc", 2)
    for failed in (roce("check", lab.path), roce("test", lab.path, "--yes")):
        fixes = [f["fix"] for f in failed.data["findings"] if (f["device"], f["severity"]) == ("sw1", "error")]
        assert failed.code == 1 and fixes and all("network team" in fix for fix in fixes)


def test_what_is_missing_on_spare_ports_or_unsaved_stops_nothing(twin, roce):
    lab = twin("read-only", hosts=2)
    edit(lab, lambda data: data["switches"][0].update(qos_ports=[9]))
    refuse(lab.manners["sw1"], "show startup-config")
    applied = roce("apply", lab.path, "--yes")
    assert applied.code == 0 and "change-requested" in points(applied)
    assert "interface Ethernet9/1" in Path(applied.data["switch_files"]["sw1"]).read_text()


def test_a_login_that_may_not_read_the_configuration_is_told_what_it_needs(make_lab, roce):
    lab = make_lab(site_with("read-only", "nxos", hosts=2))
    refuse(lab.manners["sw1"], "show running-config")
    planned = roce("plan", lab.path)
    assert planned.code == 1 and "a role that permits" in planned.errors and "`access: none`" in planned.errors


@pytest.mark.parametrize("platform", ["nxos", "cumulus"])
def test_the_session_holds_back_a_write_whoever_asks(make_lab, platform):
    lab = make_lab(standard_site(2, platform))  # this login could write
    with engine_for(lab.profile) as engine:
        changes = engine.plan(catalog.select(["switch-vlan"])).to_send
        engine.sessions.use(edit(lab, lambda data: data["switches"][0].update(access="read-only")))
        session = engine.sessions.switch("sw1")
        received = record(lab.manners["sw1"])
        with pytest.raises(ReadOnly):
            deliver_to_switch(engine.sessions, engine.site.switches["sw1"], changes)
        as_reads = [
            show("checkpoint x"),
            CliLine(("show clock",)),
            command("nv", "config", "apply"),
            command("tee", "x"),
        ]
        assert not any(reply.ok for reply in session.read([*as_reads, *changes[0].commands]))
    assert received == []


@pytest.mark.parametrize(
    ("line", "reads"),
    [
        ("sh int status | include Eth1/1 | count", True),
        ("show version | json", True),
        ("show running-config > bootflash:copy", False),
        ("show running-config | tee flash:copy", False),
        ("show running-config | redirect flash:copy", False),
        ("show clock ; configure terminal", False),
        ("show clock\rconfigure", False),
        ("shutdown", False),
        ("clear counters", False),
    ],
)
def test_only_a_plain_show_is_a_read(line, reads):
    assert IOS_LIKE.only_reads(line) == reads


def test_access_is_only_ever_taken_away_from_an_older_profile():
    managed, read_only = standard_site(2, "eos"), site_with("read-only", "eos", 2)
    assert with_access_of(managed, read_only).switches[0].is_read_only
    assert with_access_of(read_only, managed).switches[0].is_read_only


def test_the_simulated_account_refuses_what_a_real_one_would(make_lab):
    account = make_lab(site_with("read-only", "sonic", 2)).accounts["sw1"]
    for line in ("config vlan add 5", "sonic-db-cli CONFIG_DB HSET a b c", "ip link set Ethernet0 down"):
        with pytest.raises(Refused):
            account.check(line)
    assert not account.may_sudo() and len(account.refused) == 4
