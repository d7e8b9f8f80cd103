import os
import re
from pathlib import Path

import pytest

from roce_tui.simulator.lab import example_site
from tests.engine.support import behave, edit, record, refuse, site, state, swallow

SWITCH = ("--yes", "--steps", "switch-qos,switch-vlan")
ATTESTED = re.compile(
    r"configure terminal|exit|end|interface ethernet [\d-]+|(no )?("
    r"qos (scheduler|buffer-profile|queue-profile) \w+|type strict|green (m..-threshold|probability) \d+"
    r"|random-detect|ecn|priority-flow-control priority 3|(interface )?vlan 100|ip address 10.0.0.1/24"
    r"|service-policy (scheduler|queue-profile|buffer-profile (in|e)gress)( \w+)? queue [\d,-]+"
    r"|switchport( mode( access)?| access vlan( 100)?)?)"
    r"|show (version|running-config|qos buffer-profile|interface priority-flow-control priority config"
    r"|interface service-policy (scheduler|queue-profile|buffer-profile (in|e)gress))"
)


def garble(lab):
    lab.manners["sw1"].rewrite = lambda line, output: "Some other layout" if line.startswith("show") else output


def hide(lab, text):
    lab.manners["sw1"].rewrite = lambda _, output: "\n".join(line for line in output.split("\n") if text not in line)


def test_only_attested_commands_and_their_no_forms_are_sent(make_lab, roce):
    lab = make_lab(example_site())
    sent = record(lab.manners["sw1"])
    assert roce("apply", lab.path, "--yes", "--allow", "irreversible").code == 0
    assert roce("rollback", "--yes").code == 0
    assert {"priority-flow-control priority 3", "no vlan 100"} <= set(sent)
    assert [line for line in sent if not ATTESTED.fullmatch(line)] == []


def test_empty_buffer_profiles_are_refused_before_any_change(make_lab, roce):
    lab = make_lab(example_site())
    start = state(lab)
    result = roce("apply", lab.path, "--yes")
    assert (result.code, state(lab)) == (2, start)
    assert result.changes(setting="ingress-buffers")[0]["needs"] == ["irreversible"]


def test_the_configuration_is_copied_first_without_its_secrets(lab, roce):
    folder = Path(os.environ["ROCE_TUI_HOME"], "runs", roce("apply", lab.path, *SWITCH).data["run"])
    copy = (folder / "sw1.running-config").read_text()
    assert "interface ethernet 32" in copy
    assert "priority-flow-control" not in copy
    assert not any("$6$simulated" in path.read_text() for path in folder.iterdir())


@pytest.mark.parametrize("inject_fault", [refuse, swallow])
@pytest.mark.parametrize("line", ["priority-flow-control priority 3", "queue-profile ecn queue 3"])
def test_when_the_first_port_fails_nothing_else_is_touched(lab, switch, roce, inject_fault, line):
    start = state(lab)
    inject_fault(lab.manners["sw1"], line)
    result = roce("apply", lab.path, "--yes", "--allow", "all")
    assert (result.code, [change["port"] for change in result.changes(status="failed")]) == (1, ["1"])
    assert all(switch.ports[number].configuration() == [] for number in range(2, 33))
    assert (state(lab)["node1"], switch.startup) == (start["node1"], start["sw1"]["startup"])
    behave(lab.manners["sw1"])
    assert roce("rollback", "--yes").code == 0
    assert state(lab) == start


def test_unreadable_output_is_shown_raw_and_needs_consent(lab, roce):
    garble(lab)
    start = state(lab)
    result = roce("apply", lab.path, *SWITCH, "--allow", "irreversible")
    assert (result.code, state(lab)) == (2, start)
    raw = [finding["evidence"] for finding in result.data["findings"] if finding["id"] == "output-not-understood"]
    assert raw[0] == ["Some other layout"]


def test_accepted_changes_are_sent_again_only_when_the_wanted_value_changes(lab, switch, roce):
    garble(lab)
    allow = ("--allow", "irreversible,unverified")
    result = roce("apply", lab.path, "--yes", *allow)
    assert (result.code, {change["status"] for change in result.changes(device="sw1")}) == (0, {"unverified"})
    assert (switch.ports[32].pfc, switch.startup) == ({3}, switch.running_config())
    assert roce("plan", lab.path).changes() == []

    edit(lab, lambda data: data["qos"]["ecn"].update(probability=20))
    again = roce("apply", lab.path, "--yes", *allow)
    assert (again.code, [change["setting"] for change in again.changes()]) == (0, ["ecn-profile", "saved"])
    assert "green probability 20" in switch.startup


def test_a_blind_undo_needs_consent(lab, switch, roce):
    garble(lab)
    start = switch.running_config()
    assert roce("apply", lab.path, "--yes", "--limit", "sw1", "--allow", "irreversible,unverified").code == 0
    assert (roce("rollback", "--yes").code, switch.ports[1].pfc) == (2, {3})
    result = roce("rollback", "--yes", "--allow", "unverified,irreversible")
    assert (result.code, result.statuses, switch.running_config(), switch.startup) == (0, {"unverified"}, start, start)


def test_a_change_that_is_not_shown_fails_and_is_not_saved_until_accepted(lab, switch, roce):
    hide(lab, "ip address")
    startup = switch.startup
    result = roce("apply", lab.path, "--yes")
    assert (result.code, result.changes(setting="gateway")[0]["status"], switch.startup) == (1, "unverified", startup)
    sent = record(lab.manners["sw1"])
    assert roce("apply", lab.path, "--yes").code == 1
    assert roce("apply", lab.path, "--yes", "--steps", "persist", "--limit", "sw1").code == 2
    assert switch.startup == startup
    assert roce("apply", lab.path, "--yes", "--allow", "unverified").code == 0
    assert [line for line in sent if not line.startswith("show")] == ["write"]


def test_a_half_made_change_is_not_saved(lab, switch, roce):
    startup = switch.startup
    refuse(lab.manners["sw1"], "service-policy scheduler sp")
    assert roce("apply", lab.path, *SWITCH).code == 1
    result = roce("apply", lab.path, "--yes", "--steps", "persist", "--limit", "sw1")
    assert (result.code, switch.startup) == (2, startup)


def test_extra_commands_are_sent_and_undone(make_lab, roce):
    extra = [{"context": "interface ethernet 1-2", "command": "trust dscp", "undo": "trust none"}]
    lab = make_lab(site(switch={"extra": extra}))
    start = state(lab)
    assert roce("apply", lab.path, *SWITCH).code == 0
    assert ["trust dscp" in lab.fabric.switches["sw1"].ports[n].lines for n in (1, 2, 3)] == [True, True, False]
    assert (roce("rollback", "--yes").code, state(lab)) == (0, start)


def test_an_unseen_extra_command_is_still_undone_after_a_failed_try(make_lab, roce):
    lab = make_lab(site(switch={"extra": [{"command": "dscp map on", "undo": "dscp map off"}]}))
    start = state(lab)
    hide(lab, "dscp map")
    assert roce("apply", lab.path, *SWITCH, "--allow", "unverified").code == 0
    refuse(lab.manners["sw1"], "dscp map off")
    assert roce("rollback", "--yes", "--allow", "unverified").code == 1
    behave(lab.manners["sw1"])
    assert (roce("rollback", "--yes", "--allow", "unverified").code, state(lab)) == (0, start)


def test_an_extra_command_with_no_undo_is_irreversible(make_lab, roce):
    lab = make_lab(site(switch={"extra": [{"command": "dscp map on"}]}))
    assert roce("apply", lab.path, *SWITCH).code == 2
    assert roce("apply", lab.path, *SWITCH, "--allow", "irreversible").code == 0
    assert roce("rollback", "--yes").findings == {"left-in-place", "config-differs"}


def test_shut_down_ports_are_enabled_only_where_cabled(lab, switch, roce):
    for number in (2, 3):
        switch.ports[number].lines["shutdown"] = ""
    start = state(lab)
    swallow(lab.manners["sw1"], "no shutdown")
    assert roce("apply", lab.path, *SWITCH, "--allow", "all").code == 1
    behave(lab.manners["sw1"])
    assert roce("resume", "--yes").code == 0
    assert [switch.is_enabled(number) for number in (1, 2, 3)] == [True, True, False]
    assert (roce("rollback", "--yes").code, state(lab)) == (0, start)


def test_someone_elses_vlan_and_profile_need_consent_and_come_back(lab, switch, roce):
    switch.blocks |= {"vlan 20": {}, "qos queue-profile ecn": {"green probability": "5"}}
    switch.ports[2].lines |= {"switchport": "", "switchport access vlan": "20"}
    switch.ports[7].pfc = {4, 5}
    start = state(lab)
    result = roce("apply", lab.path, *SWITCH)
    assert (result.code, state(lab)) == (2, start)
    assert {need for change in result.changes() for need in change["needs"]} == {"conflict", "switch-wide"}
    assert roce("apply", lab.path, *SWITCH, "--allow", "conflict,switch-wide").code == 0
    assert (roce("rollback", "--yes").code, state(lab)) == (0, start)


def test_a_gateway_never_replaces_another_address(lab, switch, roce):
    switch.blocks |= {"vlan 100": {}, "interface vlan 100": {"ip address": "10.9.9.1/24"}}
    start = state(lab)
    assert (roce("apply", lab.path, "--yes", "--allow", "all").code, state(lab)) == (1, start)
