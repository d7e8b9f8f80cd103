"""A healthy site passes, and is left exactly as it was."""

import pytest

from roce_tui.cli.main import main
from roce_tui.simulator.conditions import CONDITIONS
from roce_tui.simulator.lab import infiniband_site, standard_site
from roce_tui.simulator.switches.catalog import SWITCHES
from tests.engine.support import edit, record, state
from tests.preflight.support import candidate, found, stored_runs

STAGING = ("eos", "cumulus")
AS_FOUND = [(platform, name) for platform, kind in SWITCHES.items() for name in kind.possible_conditions]


@pytest.mark.parametrize("platform", SWITCHES)
def test_a_new_site_passes_and_nothing_changes(make_lab, roce, platform):
    lab = make_lab(standard_site(2, platform))
    start, sent = state(lab), record(lab.manners["sw1"])
    result = roce("preflight", lab.path)
    assert (result.code, found(result), found(result, "notes")) == (0, [], [])
    assert (state(lab), stored_runs(), result.data["run"]) == (start, [], None)
    assert not any(host.symlinks for host in lab.fabric.hosts.values())
    assert candidate(result) == ("accepted" if platform in STAGING else "unsupported")
    planned = {line for change in result.changes(device="sw1") for line in change["commands"]}
    assert planned and planned & set(sent) == (planned if platform in STAGING else set())
    assert {tool["state"] for tool in result.data["preflight"]["tools"]} == {"ok"}
    understood = [each["command"] for each in result.data["preflight"]["outputs"] if each["state"] == "understood"]
    assert "ethtool -S ens1np0" in understood and any("queu" in text or "counters" in text for text in understood)


@pytest.mark.parametrize(("platform", "condition"), AS_FOUND)
def test_a_condition_of_a_healthy_switch_is_no_blocker(make_lab, roce, platform, condition):
    lab = make_lab(standard_site(2, platform))
    lab.as_found([condition])
    start, result = state(lab), roce("preflight", lab.path)
    assert (result.code, found(result), state(lab)) == (0, [], start)


def test_the_consents_that_it_lists_are_those_that_take_replay_to_lossless(make_lab, roce):
    lab = make_lab(standard_site(2, "eos"), stack="inbox")
    lab.as_found(CONDITIONS)
    result = roce("preflight", lab.path)
    assert (result.code, result.data["preflight"]["allow"]) == (0, ["switch-wide", "stress", "firewall"])
    replayed = roce("replay", lab.path, "--yes", "--allow", ",".join(result.data["preflight"]["allow"]))
    assert (replayed.code, replayed.data["verdict"], candidate(replayed)) == (0, "lossless", "accepted")
    again = roce("preflight", lab.path)
    assert (again.code, found(again, "notes"), again.data["preflight"]["allow"]) == (0, [], ["stress", "firewall"])


def test_what_the_driver_and_link_mode_steps_cure_is_no_blocker(make_lab, roce):
    lab = make_lab(standard_site(2, "eos"), stack="inbox")
    first, second = lab.fabric.hosts.values()
    first.missing_tools |= {"ib_send_bw", "ib_write_bw", "ethtool", "dcb"}
    second.missing_tools |= {"mstconfig"}
    second.ports[0].next_link_type = 1
    second.load_port(second.ports[0])
    result = roce("preflight", lab.path)
    assert (result.code, found(result)) == (0, [])
    assert {"irreversible", "reboot"} <= set(result.data["preflight"]["allow"])
    start = state(lab)
    refused = roce("replay", lab.path, "--yes", "--allow", "irreversible,switch-wide")
    assert (refused.code, "--allow reboot" in refused.errors, state(lab), stored_runs()) == (2, True, start, [])


@pytest.mark.parametrize("platform", STAGING)
@pytest.mark.parametrize("access", ["read-only", "none"])
def test_a_switch_that_may_not_be_changed_is_sent_no_line(make_lab, roce, platform, access):
    lab = make_lab(standard_site(2, platform))
    managed = roce("plan", lab.path).changes(device="sw1")
    edit(lab, lambda data: data["switches"][0].update(access=access))
    sent, result = record(lab.manners["sw1"]), roce("preflight", lab.path)
    writes = {line for change in managed for line in change["commands"]}
    assert [line for line in sent if line in writes or line.startswith("configure") or "detach" in line] == []
    assert (bool(sent), result.errors) == (access == "read-only", "")


def test_an_infiniband_site_passes(make_lab, roce):
    lab = make_lab(infiniband_site(2))
    start, result = state(lab), roce("preflight", lab.path)
    assert (result.code, found(result), state(lab)) == (0, [], start)
    assert any("perfquery" in output["command"] for output in result.data["preflight"]["outputs"])


def test_limit_and_steps_narrow_it_and_are_in_the_next_command(make_lab, capsys):
    lab = make_lab(standard_site(3, "eos"))
    sent = record(lab.fabric.hosts["node3"])
    assert main(["preflight", str(lab.path), "--limit", "node[1-2]", "--steps", "nic-qos"]) == 0
    last = capsys.readouterr().out.splitlines()[-1]
    assert (last, sent) == (f"Next: roce-tui replay {lab.path} --limit 'node[1-2]' --steps nic-qos --yes", [])
