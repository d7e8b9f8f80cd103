import json

import pytest

from roce_tui.i18n import Message, _, fill, ngettext
from roce_tui.runs.journal import Journal
from tests.runs.support import change, journal_file, stored_run, with_test


def records(journal):
    return [json.loads(line) for line in journal_file(journal).read_text().splitlines()]


@pytest.mark.parametrize(
    ("update", "reason"),
    [
        ({"detail": "reads back as 1500."}, "read-back-differs"),
        ({"detail": "refused"}, ""),
        ({"detail": "reads back as 1500.", "reason": ""}, ""),
        ({"detail": "any wording", "reason": "read-back-differs"}, "read-back-differs"),
    ],
)
def test_only_a_status_without_a_reason_is_judged_by_its_wording(update, reason):
    journal = change(stored_run())
    journal.note_status({"number": 0, "status": "failed", **update}, {"number": 0, "accepted": True})
    assert Journal.load(journal.id).entries[0].reason == reason


def test_messages_come_back_with_their_templates():
    ports = ngettext("{count} port", "{count} ports", 2)
    summary = _("PFC is off on {ports} of {switch}.", ports=ports, switch="sw1")
    finding = {"summary": summary, "evidence": (ports, "2 ports")}
    journal = change(stored_run(), after_text=_("on"))
    journal.note_status({"number": 0, "detail": summary, "reason": ""})
    journal.add({"kind": "result", "findings": [finding]})
    journal.note_findings(["pfc-off"], ["sw1"], [finding])
    loaded = Journal.load(journal.id)
    assert (loaded.entries[0].detail.as_data(), loaded.entries[0].after_text.template) == (summary.as_data(), "on")
    for [found] in (loaded.readings[0]["findings"], loaded.result(loaded.last_test)["findings"]):
        assert found["summary"].as_data() == summary.as_data()
        assert [isinstance(text, Message) for text in found["evidence"]] == [True, False]


def test_a_template_stores_nothing_that_its_text_does_not_show():
    journal = stored_run()
    unused, nested = _("Refused.", line="zebra"), fill("{why}", {"why": fill("{x:.1}", {"x": "zebra"})})
    journal.note_findings([], [], [{"evidence": [unused, nested, _("the password {word}", word="quagga")]}])
    assert "zebra" not in journal_file(journal).read_text() and "messages" not in records(journal)[-1]


@pytest.mark.parametrize("spoilt", ["Something else on {port}.", "{missing}"])
def test_a_template_that_does_not_give_the_text_is_ignored(spoilt):
    journal = stored_run()
    journal.note_findings([], [], [{"summary": _("No link on {port}.", port="swp1")}])
    journal_file(journal).write_text(journal_file(journal).read_text().replace("No link on {port}.", spoilt))
    summary = Journal.load(journal.id).readings[0]["findings"][0]["summary"]
    assert (summary, type(summary)) == ("No link on swp1.", str)


def test_every_record_has_its_time_and_a_change_keeps_the_keys_that_earlier_releases_know():
    written = records(with_test(change(stored_run(), reason="read-back-differs", after_text=_("on"))))
    [sent] = (record for record in written if record["kind"] == "change")
    assert all({"at", "sequence"} <= record.keys() for record in written if record is not sent)
    known = "kind number profile device port step setting subject before after commands undo needs boot_id"
    assert list(sent) == f"{known} before_text after_text status detail read_back accepted unseen".split()
