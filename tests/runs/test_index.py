import random
import shutil

import pytest

from roce_tui.runs.history import History
from roce_tui.runs.journal import Journal
from tests.runs.support import OURS, PROFILE, THEIRS, change, journal_file, stored_run, with_test


@pytest.fixture
def opened(monkeypatch):
    """The runs whose journals are parsed."""
    runs, load = [], Journal.load
    monkeypatch.setattr(Journal, "load", lambda run: runs.append(run) or load(run))
    return runs


def answers():
    history = History()
    latest = [(key, journal.id, entry) for key, (journal, entry) in history.latest(OURS).items()]
    values = history.values_set(PROFILE.name, "sw1", OURS["sw1"])
    return history.runs, latest, values, history.port_id(OURS["node1"], "ens1np0"), history.unfinished(OURS)


def test_only_journals_that_hold_the_last_word_are_opened(opened):
    first = change(change(stored_run(), setting="address"), device="sw1")
    for number in range(10):
        change(stored_run(THEIRS), after=number)
        last = change(stored_run(), "undone")
        with_test(stored_run())
    expected = answers()
    opened.clear()
    assert answers() == expected
    assert sorted(opened) == sorted([first.id, last.id])


def test_commands_open_no_journal_of_another_site(lab, roce, opened):
    for _ in range(3):
        with_test(change(stored_run(THEIRS)))
    assert len(roce("runs").data["runs"]) == 3
    opened.clear()
    run = roce("apply", lab.path, "--yes", "--steps", "ip").data["run"]
    assert (roce("plan", lab.path).code, roce("report").code, roce("rollback", "--yes").code) == (0, 0, 0)
    assert set(opened) == {run}


@pytest.mark.parametrize("seed", range(5))
def test_skipping_runs_that_did_the_same_changes_no_answer(seed):
    choose, journals = random.Random(seed).choice, []
    for _ in range(25):
        journals.append(journal := stored_run(choose([OURS, OURS, THEIRS])))
        for _ in range(choose([1, 1, 2])):
            status = choose(["verified", "verified", "undone", "skipped"])
            change(journal, status, choose(["node1", "sw1"]), choose(["mtu", "vlan"]), choose([1, 2]))
    sent = [(j, e) for j in journals if j.identities == OURS for e in j.entries if e.status != "skipped"]
    last = {entry.key: (entry.key, journal.id, entry) for journal, entry in sent}
    _, latest, values, *_ = answers()
    assert latest == [(e.key, j.id, e) for j, e in sent if last[e.key][2] is e]
    held = {(e.setting, e.subject): e.after for _, e in sent if e.device == "sw1" and e.in_effect}
    assert {key: given[-1] for key, given in values.items()} == held


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-20]),
        lambda path: path.write_bytes(path.read_bytes().replace(b"machine-1", b"machine-7")),
        lambda path: (path.unlink(), path.mkdir()),  # so it cannot be written either
    ],
)
def test_a_missing_damaged_or_unwritable_summary_changes_no_answer(spoil):
    journal = change(change(stored_run()), device="sw1")
    expected = answers()
    spoil(journal.folder / "summary")
    assert answers() == answers() == expected


def test_what_another_process_writes_is_seen():
    journal, history = change(stored_run()), History()
    journal.note_status({"number": 0, "status": "undone"})
    later = change(stored_run(), setting="vlan")
    history.refresh()
    for each in (history, History()):
        assert [(run.id, run.changes_in_effect) for run in each.runs] == [(journal.id, 0), (later.id, 1)]


def test_a_journal_that_is_damaged_or_removed_after_it_was_indexed_is_noticed():
    damaged, removed, history = change(stored_run()), change(stored_run(), setting="vlan"), History()
    journal_file(damaged).write_text("{\n")
    shutil.rmtree(removed.folder)
    assert (history.latest(OURS), list(history.damaged)) == ({}, [damaged.id])
    assert (History().runs, list(History().damaged)) == ([], [damaged.id])
