"""Whether a test still speaks for the equipment. It does not once anything was changed or undone after it."""

import json
from typing import Any, Literal

from roce_tui.runs.history import History
from roce_tui.runs.journal import JOURNAL_FILE, Entry, Journal
from roce_tui.traffic.result import StoredResult

Lapse = Literal["untested", "changed", "rolled-back", "profile-changed", "other-run", "failed-since"]
_UNDO = ("undoing", "undone")


def lapse_of(journal: Journal, test: StoredResult | None, history: History) -> tuple[Lapse | None, list[str]]:
    """Why its test no longer stands, if so, and the later runs that are the reason."""
    if not test or not journal.last_test:
        return "untested", []
    if own := _own_lapse(journal, test):
        return own, []
    tested, equipment = journal.last_test.sequence, set(filter(None, journal.identities.values()))
    others = [run for run in history.runs if run.id != journal.id]
    if changed := [run.id for run in others if run.changed_after(tested, equipment)]:
        return "other-run", changed
    failed = [run.id for run in others if run.failed_after(tested, equipment)]
    return "failed-since" if failed else None, failed


def _own_lapse(journal: Journal, test: StoredResult) -> Lapse | None:
    """A loaded journal keeps each entry's last status only, so the order of events comes from its file."""
    records = _records(journal)
    last = max(index for index, record in enumerate(records) if record["kind"] == "result")
    before, since = records[:last], records[last + 1 :]
    if any(record.get("action") == "rollback" or record.get("status") in _UNDO for record in since):
        return "rolled-back"
    tested = sum(record["kind"] == "change" for record in before)
    by_hand = any(record["kind"] == "typed" for record in since)
    if by_hand or any(map(_alters_what_was_tested, journal.entries[min(tested, test.entries or tested) :])):
        return "changed"
    profiles = [record["profile"] for record in before if record["kind"] == "profile"]
    return None if profiles and _same_design(profiles[-1], journal.profiles[-1]) else "profile-changed"


def _same_design(tested: dict[str, Any], now: dict[str, Any]) -> bool:
    """To accept one more finding changes nothing that was tested. To accept one no longer may change the verdict."""
    still_accepted = all(entry in now.get("accept", []) for entry in tested.get("accept", []))
    return still_accepted and tested | {"accept": []} == now | {"accept": []}


def _alters_what_was_tested(entry: Entry) -> bool:
    """The wizard makes the settings last after the test, which changes none of them."""
    only_kept = entry.step == "persist" and entry.status in ("verified", "unverified")
    return entry.status != "skipped" and not only_kept


def _records(journal: Journal) -> list[dict[str, Any]]:
    """Only what places each one in the order of events."""

    def trimmed(line: bytes) -> dict[str, Any]:
        if line.startswith(b'{"kind": "result"'):  # most of a large site's journal, so it is not parsed again
            return {"kind": "result"}
        record = json.loads(line)
        return {key: record[key] for key in ("kind", "action", "status", "profile") if key in record}

    with journal.file(JOURNAL_FILE).open("rb") as file:
        return [trimmed(line) for line in file if line.endswith(b"\n")]
