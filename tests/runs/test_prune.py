from contextlib import closing

import pytest

from roce_tui.cli.operator import TerminalOperator
from roce_tui.engine.apply import Apply
from roce_tui.engine.engine import Engine
from roce_tui.engine.rollback import Rollback
from roce_tui.model.consent import CONSENTS
from roce_tui.profile.load import anchored, read_profile
from roce_tui.report.handover import gather
from roce_tui.runs import prune
from roce_tui.runs.history import History
from roce_tui.runs.journal import Journal, JournalError, runs_folder
from roce_tui.steps import catalog
from tests.engine.support import edit, state
from tests.runs.support import OURS, THEIRS, change, journal_file, stored_run, with_test

ALL = ("--yes", "--allow", "all")


def unneeded():
    return [run.id for run in prune.unneeded(History().runs)]


def test_it_needs_consent_and_lists_what_it_removed(lab, roce):
    start, undone = state(lab), roce("apply", lab.path, "--steps", "ip", *ALL).data["run"]
    roce("rollback", *ALL)
    held = roce("apply", lab.path, "--steps", "ip", *ALL).data["run"]
    refused = roce("runs", "--prune")
    assert (refused.code, refused.data["removed"], len(refused.data["runs"])) == (2, [], 2)
    pruned = roce("runs", "--prune", "--yes").data
    assert [[run["id"] for run in pruned[key]] for key in ("removed", "runs")] == [[undone], [held]]
    assert [path.name for path in runs_folder().iterdir()] == [held]
    assert roce("runs", "--prune").code == 0, "with nothing to remove, nothing is asked"
    assert (roce("rollback", *ALL).code, state(lab)) == (0, start)


def test_pruning_revives_no_pass(commissioned, roce):
    lab = commissioned()
    tested = roce("test", lab.path, *ALL).data["run"]
    edit(lab, lambda data: data["qos"].update(pfc="none"))
    runs = []
    for _ in range(2):
        runs.append(roce("apply", lab.path, "--steps", "nic-qos", *ALL).data["run"])
        assert roce("rollback", *ALL).code == 0
    assert [run["id"] for run in roce("runs", "--prune", "--yes").data["removed"]] == runs[:1]
    assert gather(Journal.load(tested)).state == "other-run"


def test_a_run_that_still_matters_is_kept():
    change(stored_run(), "left")
    change(stored_run(), "sending")
    with stored_run().testing():
        pass
    journal_file(damaged := stored_run()).write_text("{\n")
    idle, running = stored_run(), stored_run()
    with running.working("apply", ["ip"], None):
        assert unneeded() == [idle.id]
    assert damaged.id in History().damaged


def test_the_latest_test_of_each_device_is_kept():
    older = with_test(stored_run())
    for identities in (OURS, THEIRS, {"node1": OURS["node1"]}):
        with_test(stored_run(identities))
    assert unneeded() == [older.id]


def test_a_failure_after_a_kept_runs_test_is_kept():
    with_test(change(stored_run()))
    earlier = with_test(stored_run(), "failed")
    with_test(stored_run(), "failed")
    with_test(stored_run())
    assert unneeded() == [earlier.id]


def test_what_hides_a_kept_runs_change_or_port_is_kept():
    change(stored_run(), "unverified")
    earlier = change(stored_run(), "undone")
    change(stored_run(), "undone", after=4200)
    stored_run(port_id="0000:af:00.0/1")
    assert unneeded() == [earlier.id]


def test_a_run_that_is_taken_up_again_while_the_operator_is_asked_stays():
    journal = stored_run()
    [run] = prune.unneeded(History().runs)
    with journal.working("apply", ["ip"], None), pytest.raises(JournalError, match="another roce-tui"):
        prune.remove(run)
    with pytest.raises(JournalError, match="meanwhile"):
        prune.remove(run)
    assert journal_file(journal).exists()


def test_nothing_is_removed_while_a_run_cannot_be_read(roce):
    journal_file(damaged := with_test(stored_run())).write_text("{\n")
    later = change(stored_run(), "undone")
    refused = roce("runs", "--prune", "--yes")
    assert (refused.code, refused.data["removed"], journal_file(later).exists()) == (1, [], True)
    assert damaged.id in refused.data["errors"][0]["message"]


def test_the_question_says_that_copies_of_switch_configurations_go_too(roce, monkeypatch):
    asked = []
    monkeypatch.setattr(TerminalOperator, "approve", lambda _self, question: asked.append(question))
    stored_run()
    roce("runs", "--prune")
    assert "switch configurations" in asked[0]


def test_an_open_wizard_whose_run_was_removed_begins_another(lab, roce):
    profile, steps = anchored(read_profile(lab.path), lab.path.parent), catalog.select(["ip"])
    with closing(Engine(profile, TerminalOperator(True, CONSENTS, False), "wizard")) as engine:
        Apply(engine, steps).run(lambda _plan: None)
        Rollback(engine, engine.journal, steps).run(lambda _plan: None)
        [removed] = roce("runs", "--prune", "--yes").data["removed"]
        assert Apply(engine, steps).run(lambda _plan: None).achieved
        assert engine.journal.id != removed["id"]
    assert roce("rollback", *ALL).code == 0
