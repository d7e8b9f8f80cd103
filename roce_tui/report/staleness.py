"""Whether a test still speaks for the equipment. It does not once anything was changed or undone after it."""

import json
from collections.abc import Iterable
from typing import Any, Literal

from roce_tui.runs.journal import Entry, Journal, sequence_of
from roce_tui.traffic.result import StoredResult

Lapse = Literal["untested", "changed", "rolled-back", "profile-changed", "other-run", "failed-since"]
_UNDO = ("undoing", "undone")


def shares_device(ours: Journal, other: Journal, device: str) -> bool:
    """By identity, since another profile may call the same machine by another name."""
    return bool(other.identities[device]) and other.identities[device] in ours.identities.values()


def own_lapse(journal: Journal, test: StoredResult) -> Lapse | None:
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


def later_runs(journal: Journal, others: Iterable[Journal]) -> list[str]:
    """Those that changed this equipment, or undid a change to it, and are not known to have done so before the test."""
    return [other.id for other in others if _last_touched(journal, other) > _tested(journal)]


def later_failures(journal: Journal, others: Iterable[Journal]) -> list[str]:
    """The runs whose last test, after this one, failed on some of this equipment."""
    return [
        other.id
        for other in others
        if other.last_test and other.last_test.verdict == "failed"
        if any(shares_device(journal, other, device) for device in other.identities)
        if other.last_test.sequence > _tested(journal)
    ]


def _tested(journal: Journal) -> int:
    return journal.last_test.sequence if journal.last_test else journal.sequence


def _last_touched(ours: Journal, other: Journal) -> int:
    """The next sequence number bounds a change. After an earlier release's last time, the file's own time does."""
    sent = {e.number for e in other.entries if e.status != "skipped" and shares_device(ours, other, e.device)}
    if not sent:
        return 0
    bound = other.file("journal.jsonl").stat().st_mtime_ns // 1000
    for record in reversed(_records(other)):
        bound = sequence_of(record) or bound
        if record.get("number") in sent and "status" in record:
            break
    return bound


def _records(journal: Journal) -> list[dict[str, Any]]:
    """Only what places each one in the order of events."""
    keys = ("kind", "sequence", "at", "action", "number", "status", "profile")
    with journal.file("journal.jsonl").open("rb") as file:
        records = (json.loads(line) for line in file if line.endswith(b"\n"))
        return [{key: record[key] for key in keys if key in record} for record in records]
