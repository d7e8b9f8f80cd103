"""Configuration sessions, the commit timer and an unruly terminal, over SSH."""

import time

import pytest

from roce_tui.simulator.lab import standard_site
from roce_tui.simulator.model import HangUp
from tests.engine.support import behave, on, record, refuse, state

APPLY = ("--steps", "switch-qos,switch-vlan", "--yes", "--allow", "switch-wide")


@pytest.fixture
def lab(make_lab):
    return make_lab(standard_site(2, "eos"))


@pytest.fixture
def switch(lab):
    return lab.fabric.switches["sw1"]


def type_in(switch, *lines):
    cli = switch.cli()
    for line in lines:
        cli.run(line)


@pytest.mark.parametrize("keeps_record", [True, False])
def test_changes_go_live_under_a_timer_and_no_session_stays(lab, switch, roce, keeps_record):
    switch.keeps_confirmed_sessions = keeps_record
    type_in(switch, "configure session roce-tui-0dead000", "vlan 77", "end")
    typed = record(lab.manners["sw1"])
    assert roce("apply", lab.path, *APPLY).statuses == {"verified"}
    assert (switch.sessions, switch.timer, switch.has_vlan(77), switch.lossless(1)) == ({}, None, False, {3})
    assert "configure terminal" not in typed and any(line.endswith(" commit timer 00:01:30") for line in typed)


def test_the_pending_session_of_someone_else_stops_every_change(lab, switch, roce):
    switch.inject_fault("staged", 1)
    start, stopped = state(lab), roce("apply", lab.path, *APPLY)
    assert stopped.code == 1 and "show session-config named change-41 diffs" in str(stopped.changes(status="failed"))
    assert state(lab) == start


@pytest.mark.parametrize("line", ["bandwidth percent 50", "commit timer"])
def test_a_refusal_aborts_the_whole_session(lab, roce, line):
    start = state(lab)
    refuse(lab.manners["sw1"], line)
    assert roce("apply", lab.path, *APPLY).code == 1
    assert state(lab) == start


def test_a_connection_lost_while_staging_leaves_nothing(lab, roce):
    def once():
        behave(lab.manners["sw1"])
        raise HangUp

    start = state(lab)
    on(lab.manners["sw1"], "vlan 100", once)
    assert roce("apply", lab.path, *APPLY).code != 0
    assert state(lab) == start


@pytest.mark.parametrize("keeps_record", [True, False])
def test_what_a_timer_will_take_back_is_waited_out(lab, switch, roce, keeps_record):
    switch.keeps_confirmed_sessions = keeps_record
    type_in(switch, "configure session other", "vlan 100", "commit timer 01:00:00")

    def expire_after_one_reading():
        if switch.timer:
            switch.timer.due = 0

    on(lab.manners["sw1"], "show mac address-table", expire_after_one_reading)
    assert roce("plan", lab.path, "--steps", "switch-vlan").changes(setting="vlan")
    assert not switch.has_vlan(100)


def test_a_change_that_cuts_the_switch_off_is_not_confirmed(lab, switch, roce, monkeypatch):
    def gives_up(_self, _deadline):
        assert switch.lossless(1) == {3}
        switch.timer.due = 0
        return False

    monkeypatch.setattr("roce_tui.engine.push_switch._Sending._logged_in_again", gives_up)
    start, failed = state(lab), roce("apply", lab.path, *APPLY)
    assert failed.code != 0 and "verified" not in failed.statuses
    assert state(lab) == start


def test_paging_banners_log_lines_and_slow_replies_change_nothing(lab, switch, roce):
    manners, logged = lab.manners["sw1"], set()
    log = (
        "Jan  5 10:00:01 switch Ebra: %LINEPROTO-5-UPDOWN: Line protocol on Interface Ethernet9/1, changed state to up"
    )

    def with_log(line, output):
        if line in logged or line not in ("show running-config", "show interfaces status | json", "no priority"):
            return output
        logged.add(line)
        return f"{output[:200]}{log}\n{output[200:]}"

    manners.page_lines, manners.banner, manners.rewrite = 60, "Authorised use only #\n% Keep out\n", with_log
    on(manners, "commit timer", lambda: time.sleep(0.5))
    assert roce("apply", lab.path, *APPLY).statuses == {"verified"}
    assert len(logged) == 3 and switch.marks(1, 3) and switch.vlan_of(2, None) == 100


def test_an_unexpected_question_is_answered_no_and_aborts(lab, roce):
    start = state(lab)
    lab.manners["sw1"].questions["ip routing"] = "This restarts forwarding. Proceed? [y/N]"
    assert "answered no" in str(roce("apply", lab.path, *APPLY).changes(status="failed"))
    assert state(lab) == start
