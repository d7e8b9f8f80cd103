import json
from contextlib import contextmanager
from datetime import datetime, timedelta

import pytest

from roce_tui.report.handover import gather
from roce_tui.runs.history import History
from roce_tui.runs.journal import Journal
from roce_tui.simulator.lab import standard_site
from roce_tui.storage.data_dir import data_home
from tests.engine.support import behave, edit, refuse, state

ALL = ("--yes", "--allow", "all")


@contextmanager
def clock_an_hour_fast():
    class Fast(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(hours=1)

    with pytest.MonkeyPatch.context() as patch:
        for module in ("runs.journal", "runs.sequence"):
            patch.setattr(f"roce_tui.{module}.datetime", Fast)
        yield


def as_an_earlier_release_wrote(run):
    path = Journal.load(run).file("journal.jsonl")
    records = [json.loads(line) for line in path.read_text().splitlines()]
    kept = [record for record in records if record["kind"] not in ("sending", "test-begin", "test-end")]
    path.write_text("".join(json.dumps({k: v for k, v in r.items() if k != "sequence"}) + "\n" for r in kept))
    (data_home() / "sequence").unlink(missing_ok=True)


@pytest.mark.parametrize("earlier_release", [False, True])
def test_a_clock_that_is_set_back_revives_no_pass(commissioned, roce, earlier_release):
    lab = commissioned(standard_site(2, "eos"))
    with clock_an_hour_fast():
        tested = roce("test", lab.path, *ALL).data["run"]
    if earlier_release:
        as_an_earlier_release_wrote(tested)
    assert gather(Journal.load(tested)).state == "passed"
    edit(lab, lambda data: data["qos"].update(pfc="none"))
    changed = roce("apply", lab.path, "--steps", "nic-qos", *ALL).data["run"]
    assert changed < tested and [run["id"] for run in roce("runs").data["runs"]] == [tested, changed]
    assert (gather(Journal.load(tested)).state, roce("report").data["run"]) == ("other-run", changed)
    with Journal.load(changed).file("journal.jsonl").open("a") as file:
        file.write("damage\n")
    assert "is damaged" in roce("report").errors


def test_a_change_under_a_fast_clock_does_not_void_a_later_test(commissioned, roce):
    lab = commissioned(standard_site(2, "eos"))
    lab.fabric.switches["sw1"].inject_fault("no-pfc", 1)
    with clock_an_hour_fast():
        assert roce("apply", lab.path, *ALL).data["changes"]
    assert gather(Journal.load(roce("test", lab.path, *ALL).data["run"])).state == "passed"


def test_journals_without_numbers_go_by_their_times():
    profile = standard_site(2)
    with clock_an_hour_fast():
        later = Journal.create("apply", True)
    earlier = Journal.create("apply", True)
    for journal in (later, earlier):
        journal.note_profile(profile)
        as_an_earlier_release_wrote(journal.id)
    assert [run.id for run in History().runs] == [earlier.id, later.id]


def stacked(lab, roce):
    older = roce("apply", lab.path, *ALL).data["run"]
    edit(lab, lambda data: (data["qos"].update(dscp=40), data["networks"][0].update(mtu=4200)))
    return older, roce("apply", lab.path, *ALL).data["run"]


def test_the_newer_run_is_undone_first(make_lab, roce):
    lab = make_lab(standard_site(2, "nxos"))
    start = state(lab)
    older, newer = stacked(lab, roce)
    both, refused = state(lab), roce("rollback", older, *ALL)
    assert (refused.code, state(lab)) == (2, both) and f"`roce-tui rollback {newer}`" in refused.errors
    assert [roce("rollback", run, *ALL).code for run in (newer, older)] == [0, 0]
    assert state(lab) == start


def test_a_newer_run_that_cannot_be_undone_does_not_bar_the_way(make_lab, roce):
    lab = make_lab(standard_site(2, "eos"))
    older, newer = stacked(lab, roce)
    refuse(lab.fabric.hosts["node1"], "mtu 9000")
    assert roce("rollback", newer, *ALL).code == 1
    behave(lab.fabric.hosts["node1"])
    asked = roce("rollback", older, "--yes", "--allow", "switch-wide")
    assert asked.code == 2 and f"the later run {newer}" in asked.errors
    assert roce("rollback", older, *ALL).code == 0


def test_a_newer_run_on_other_hosts_or_steps_is_not_in_the_way(lab, roce):
    older = roce("apply", lab.path, "--steps", "ip", "--limit", "node1", *ALL).data["run"]
    assert roce("apply", lab.path, "--steps", "ip,nic-qos", *ALL).code == 0
    assert roce("rollback", older, "--yes").statuses == {"undone"}
