"""A report says "Passed" only while a passing test speaks for the equipment."""

import pytest

from roce_tui.errors import BadInput
from roce_tui.profile.load import validate_profile
from roce_tui.runs.journal import Journal, JournalError
from tests.report.records import add_change, add_result, entry_of, finding, next_run


def assert_not_passed(report, state):
    assert (report.json["state"], report.json["passed"]) == (state, False)
    assert "verdict" in report.cases("failure")
    assert int(report.junit.get("failures")) == len(report.cases("failure"))
    assert not any("Passed" in text for text in report.source.values())


def assert_nothing_proven(report, state):
    assert_not_passed(report, state)
    assert report.says("Nothing is proven")
    assert not report.says("✓ Proven")
    assert report.json["verdict"] is report.json["proof"] is None


def roll_back(journal, entry):
    with journal.working("rollback", [entry.step], None):
        journal.note_status({"number": entry.number, "status": "undone"})
        journal.end("done")


def test_a_passing_test_passes_in_every_format(applied, report):
    made = report(add_result(applied))
    assert made.says("Passed: lossless under congestion")
    assert (made.json["format"], made.json["passed"], made.json["verdict"]) == (1, True, "lossless")
    assert made.cases("failure") == made.cases("skipped") == []


def test_a_lower_requirement_passes_without_claiming_more(applied, report):
    fields = {"verdict": "unproven", "reached": "priority", "required": "priority", "headline": "Passed: priority"}
    made = report(add_result(applied, missing=["congestion was not tested"], **fields))
    assert (made.cases("failure"), made.cases("skipped")) == ([], ["lossless", "not-proven"])
    assert made.has_row("Lossless", "Not proven")
    assert made.says("congestion was not tested")


def test_a_missed_requirement_fails(applied, report):
    made = report(add_result(applied, verdict="unproven", reached="bandwidth", passed=False, headline="Not proven"))
    assert_not_passed(made, "unproven")
    assert made.cases("failure") == ["verdict", "priority", "lossless"]


def test_an_error_finding_outranks_a_stored_pass(applied, report):
    made = report(add_result(applied, findings=[finding()]))
    assert_not_passed(made, "failed")
    assert "pfc-off node2 ens1np0" in made.cases("failure")


def test_only_the_last_test_counts(applied, report):
    add_result(add_result(applied), verdict="failed", reached=None, passed=False, headline="Failed")
    assert_not_passed(report(applied), "failed")


def test_no_test(applied, report):
    assert_nothing_proven(report(applied), "untested")


def test_a_change_after_the_test(applied, report):
    add_change(add_result(applied), entry_of(applied, "node1", "pfc"))
    made = report(applied)
    assert_nothing_proven(made, "changed")
    assert made.says("From a test that no longer stands")


def test_a_rollback_after_the_test_even_by_another_process(applied, report):
    roll_back(Journal.load(add_result(applied).id), entry_of(applied, "node1", "pfc"))
    assert_nothing_proven(report(applied), "rolled-back")


def test_a_rollback_before_the_test_leaves_it_standing(applied, report):
    roll_back(applied, entry_of(applied, "node1", "boot-script"))
    made = report(add_result(applied))
    assert made.json["passed"]
    assert made.has_row("Persistence: boot-script", "node1 ens1np0", "Undone")


def test_a_profile_changed_after_the_test(applied, report):
    add_result(applied).note_profile(validate_profile(applied.profiles[-1] | {"qos": {"priority": 4}}))
    assert_nothing_proven(report(applied), "profile-changed")


def test_an_earlier_run_rolled_back_after_the_test(applied, report):
    tested = add_result(next_run(applied))
    assert report(tested).json["passed"]
    roll_back(applied, entry_of(applied, "node1", "pfc"))
    made = report(tested)
    assert_nothing_proven(made, "other-run")
    assert made.json["later_runs"] == [applied.id]


@pytest.mark.parametrize("same_machine", [True, False])
def test_a_later_run_counts_by_identity_and_not_by_name(applied, report, same_machine):
    report(add_result(applied))
    name, identity = ("renamed", applied.identities["node1"]) if same_machine else ("node1", "another machine")
    add_change(next_run(applied, identities={name: identity}), entry_of(applied, "node1", "pfc"), device=name)
    assert report(applied).json["state"] == ("other-run" if same_machine else "passed")


def test_another_runs_test_counts_only_if_it_failed_later_on_this_equipment(applied, report):
    failure = {"verdict": "failed", "passed": False}
    add_result(next_run(applied), **failure)
    add_result(next_run(add_result(applied)))
    add_result(next_run(applied, identities={"node1": "another machine"}), **failure)
    assert report(applied).json["passed"]
    add_result(next_run(applied), **failure)
    assert_nothing_proven(report(applied), "failed-since")


@pytest.mark.parametrize("status", ["failed", "unverified", "sending"])
def test_a_change_in_trouble_is_not_hidden_by_good_traffic(applied, report, status):
    applied.note_status({"number": entry_of(applied, "sw1", "saved").number, "status": status})
    made = report(add_result(applied))
    assert_not_passed(made, "incomplete")
    assert "sw1 persist saved" in made.cases("failure")


def test_an_unfinished_run_does_not_pass(applied, report):
    applied.end("failed", ["persist"])
    made = report(add_result(applied))
    assert_not_passed(made, "incomplete")
    assert made.says("Steps that were not finished: Persistence.")


def test_an_accepted_change_and_a_mended_failure_pass(applied, report):
    saved, pfc = entry_of(applied, "sw1", "saved"), entry_of(applied, "node1", "pfc")
    applied.note_status({"number": saved.number, "status": "unverified", "accepted": True})
    applied.note_status({"number": pfc.number, "status": "failed"})
    add_change(applied, pfc, status="verified")
    made = report(add_result(applied))
    assert made.json["passed"]
    assert made.cases("skipped") == ["not-read-back sw1", "sw1 persist saved"]
    assert made.has_row("Persistence: saved", "sw1", "Unverified, accepted by the operator")
    assert made.says("Failed; sent again later")


def test_what_cannot_be_reported_is_explained(applied, report):
    with pytest.raises(BadInput, match="nothing to report"):
        report(Journal.create("apply", True))
    with pytest.raises(BadInput, match="en, zh"):
        report(applied, "fr")
    with pytest.raises(JournalError, match="verdict"):
        report(add_result(applied, verdict="fine"))


def test_persistence_after_the_test_leaves_its_proof(applied, report):
    add_change(add_result(applied), entry_of(applied, "node1", "boot-script"))
    assert not report(applied).says("Nothing is proven")
