"""A switch that differs from what its driver expects, without the wizard."""

import re
from pathlib import Path

import pytest
import yaml

from roce_tui.profile.load import InvalidProfile, read_profile, validate_profile
from roce_tui.simulator.lab import standard_site
from tests.engine.support import edit, engine_for, refuse, state
from tests.switches.releases import SPELLINGS, respell

YES = ("--yes", "--allow", "all")
STEPS = ("--steps", "switch-qos,switch-vlan")


def give(lab, **keys):
    edit(lab, lambda data: data["switches"][0].update(keys))


def finding(result, id):
    (found,) = (found for found in result.data["findings"] if found["id"] == id)
    return found


def advised(found, key):
    return yaml.safe_load(re.search(rf"`({key}: .*?)`(?:\.| in the profile)", found["fix"])[1])


def open_points(result):
    return {point["id"] for point in result.data["open_points"]}


@pytest.mark.parametrize("platform", SPELLINGS)
def test_the_advice_for_a_rejected_line_leads_past_it(make_lab, roce, platform):
    _, usual, own = SPELLINGS[platform]
    lab = make_lab(standard_site(2, platform))
    respell(lab.fabric.switches["sw1"], usual, own)
    before = state(lab)
    stopped = roce("apply", lab.path, *STEPS, *YES)
    rejected = finding(stopped, "line-rejected")
    assert stopped.code == 1 and usual in rejected["summary"] and rejected["evidence"]
    corrections = advised(rejected, "corrections")["corrections"]
    give(lab, corrections=[{"line": each["line"], "use": each["line"].replace(usual, own)} for each in corrections])
    made = roce("apply", lab.path, *STEPS, *YES)
    assert (made.code, made.statuses) == (0, {"verified"})
    assert any(own in line for change in made.data["changes"] for line in change["commands"])
    assert not roce("plan", lab.path, *STEPS).data["changes"]
    report = Path(roce("report").data["report"]["markdown"]).read_text(encoding="utf-8")
    assert "corrected on site" in report
    undone = roce("rollback", *YES)
    assert (undone.code, undone.findings, state(lab)) == (0, set(), before)


def test_a_rejected_undo_is_corrected_by_a_later_profile(make_lab, roce):
    lab = make_lab(standard_site(2, "eos"))
    before = state(lab)
    roce("apply", lab.path, *STEPS, *YES)
    respell(lab.fabric.switches["sw1"], "default qos trust", "reset qos trust")
    stuck = roce("rollback", *YES)
    assert stuck.code == 1 and "`default qos trust`" in finding(stuck, "line-rejected")["summary"]
    give(lab, corrections=[{"line": "default qos trust", "use": "reset qos trust"}])
    assert (roce("rollback", "--profile", lab.path, *YES).code, state(lab)) == (0, before)


def test_a_setting_that_the_switch_lacks_is_skipped(make_lab, roce):
    lab = make_lab(standard_site(2, "nxos"))
    respell(lab.fabric.switches["sw1"], "watch-dog", "no such thing")
    give(lab, **advised(finding(roce("apply", lab.path, *STEPS, *YES), "line-rejected"), "skip"))
    result = roce("apply", lab.path, *STEPS, *YES)
    assert result.code == 0 and "setting-skipped" in open_points(result)


def test_a_question_stops_a_headless_run_and_names_its_key(make_lab, roce):
    lab = make_lab(standard_site(2, "eos"))
    lab.manners["sw1"].questions["qos trust dscp"] = "Traffic may be reordered.\nContinue? [y/N] "
    before = state(lab)
    stopped = roce("apply", lab.path, *STEPS, *YES)
    asked = finding(stopped, "question-unanswered")
    assert (stopped.code, asked["evidence"]) == (1, ["Traffic may be reordered.", "Continue? [y/N]"])
    assert state(lab) == before
    give(lab, **advised(asked, "answers"))
    assert roce("apply", lab.path, *STEPS, *YES).statuses == {"verified"}


def test_lines_that_are_shown_in_another_form_are_judged_by_eye(make_lab, roce):
    lab = make_lab(standard_site(3, "eos"))
    respell(lab.fabric.switches["sw1"], "qos trust dscp", "qos trust dscp", shown="qos classify dscp")
    before = state(lab)
    stopped = roce("replay", lab.path, *YES)
    raw = finding(stopped, "output-not-understood")
    assert stopped.code == 1 and "   qos classify dscp" in raw["evidence"]
    give(lab, **advised(raw, "by_eye"))
    assert roce("replay", lab.path, "--yes", "--allow", "switch-wide,stress").code == 1  # somebody has to look
    passed = roce("replay", lab.path, *YES)
    assert (passed.code, passed.data["verdict"]) == (0, "lossless") and "confirmed-by-eye" in open_points(passed)
    assert "confirmed by eye" in Path(passed.data["report"]["markdown"]).read_text(encoding="utf-8")
    while any(run["in_effect"] for run in roce("runs").data["runs"]):
        assert roce("rollback", *YES).code == 0
    assert state(lab) == before


def test_the_eye_does_not_make_a_lossy_port_pass(commissioned, roce):
    lab = commissioned(standard_site(3, "eos"))
    give(lab, by_eye="trust, pfc, ecn")
    lab.fabric.switches["sw1"].inject_fault("no-pfc", 2)
    result = roce("test", lab.path, *YES)
    assert result.code == 1 and result.data["verdict"] != "lossless"


@pytest.mark.parametrize("keys", [{"by_eye": "saved"}, {"by_eye": "pfc", "qos": "keep"}])
def test_the_eye_excuses_only_its_own_setting_and_never_a_kept_switch(commissioned, roce, keys):
    lab = commissioned(standard_site(2, "eos"))
    give(lab, **keys)
    lab.fabric.switches["sw1"].inject_fault("no-pfc", 2)
    result = roce("check", lab.path)
    assert (result.code, finding(result, "switch-pfc-off")["severity"]) == (1, "error")


def test_a_switch_whose_saved_configuration_cannot_be_read_is_still_saved(make_lab, roce):
    lab = make_lab(standard_site(2, "eos"))
    switch = lab.fabric.switches["sw1"]
    refuse(lab.manners["sw1"], "show startup-config")
    (blocker,) = roce("preflight", lab.path).data["preflight"]["blockers"]
    give(lab, **advised(blocker, "by_eye"))
    assert roce("replay", lab.path, *YES).code == 0
    assert switch.startup == switch.running


@pytest.mark.parametrize(
    ("platform", "usual", "own"),
    [("eos", "commit timer", "commit after"), ("cumulus", "--confirm 9", "--revert 9"), ("eos", "sessions detail", "")],
)
def test_a_commit_or_a_read_is_corrected_and_never_skipped(make_lab, roce, platform, usual, own):
    lab = make_lab(standard_site(2, platform))
    if own:
        respell(lab.fabric.switches["sw1"], usual, own)
    else:
        refuse(lab.manners["sw1"], usual)
    rejected = finding(roce("apply", lab.path, "--steps", "switch-qos", *YES), "line-rejected")
    assert usual in rejected["summary"] and "skip" not in rejected["fix"]
    if own:
        (entry,) = advised(rejected, "corrections")["corrections"]
        give(lab, corrections=[entry | {"use": entry["line"].replace(usual, own)}])
        made = roce("apply", lab.path, "--steps", "switch-qos", *YES)
        assert (made.code, made.statuses) == (0, {"verified"}) and "lines-corrected" in open_points(made)


@pytest.mark.parametrize(("corrections", "has_timer"), [([], True), ([{"line": "a commit", "use": "b"}], False)])
def test_a_corrected_commit_is_not_trusted_to_keep_its_timer(make_lab, corrections, has_timer):
    lab = make_lab(standard_site(2, "eos"))
    give(lab, corrections=corrections)
    with engine_for(read_profile(lab.path)) as engine:
        assert engine.read_switch("sw1").has_timer == has_timer


def test_a_name_is_matched_in_any_spelling_and_a_wrong_one_is_named(make_lab, roce):
    lab = make_lab(standard_site(2, "sonic"))
    give(lab, skip="pfc-watchdog", by_eye="pcf")
    result = roce("plan", lab.path, *STEPS)
    assert "pcf" in finding(result, "setting-unknown")["summary"] and not result.changes(setting="PFC watchdog")


def test_a_configuration_that_cannot_be_read_is_quoted(make_lab, roce):
    lab = make_lab(standard_site(2, "eos"))
    lab.manners["sw1"].rewrite = lambda line, text: "<xml/>" if line == "show running-config" else text
    errors = roce("plan", lab.path).errors
    assert "It begins: <xml/>" in errors and "`access: none`" in errors


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"corrections": [{"line": "mtu 9216", "use": "mtu 9000 ; reload"}]}, "one command"),
        ({"corrections": [{"line": "mtu 9216", "use": "mtu {port}"}]}, "needs it too"),
        ({"corrections": [{"line": "mtu 9216", "use": "mtu '9000"}]}, "quote"),
        ({"corrections": [{"line": "mtu 9216", "use": "username a password hunter2"}]}, "password or a key"),
        ({"corrections": [{"line": "mtu 9216", "use": "mtu 9000\nreload"}]}, "one line"),
        ({"answers": [{"question": "Sure", "answer": "y\rreload"}]}, "one short line"),
        ({"corrections": [{"line": "configure session {session}", "use": "configure terminal"}]}, "could go live"),
        ({"prompt": "*"}, "write it whole"),
    ],
)
def test_a_bad_entry_is_refused(keys, cause):
    data = standard_site(2, "eos").as_data()
    data["switches"][0] |= keys
    with pytest.raises(InvalidProfile, match=cause) as refusal:
        validate_profile(data)
    assert "hunter2" not in str(refusal.value)
