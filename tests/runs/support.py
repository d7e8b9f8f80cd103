"""Runs that are written straight into journals, with no device behind them."""

from roce_tui.runs.entry import Entry
from roce_tui.runs.journal import Journal
from roce_tui.simulator.lab import standard_site

PROFILE = standard_site(2)
OURS = {"node1": "machine-1", "node2": "machine-2", "sw1": "key-1"}
THEIRS = {"node1": "machine-8", "node2": "machine-9", "sw1": "key-9"}


def stored_run(identities=OURS, port_id="0000:3b:00.0/1"):
    journal = Journal.create("apply", True)
    journal.note_profile(PROFILE)
    journal.note_devices(identities, {name: {"ens1np0": port_id} for name in identities})
    return journal


def change(journal, status="verified", device="node1", setting="mtu", after=9000, **fields):
    number = len(journal.entries)
    entry = Entry(number, 0, device, None, "ip", setting, "", 1500, after, ["do"], ["undo"], [], **fields)
    journal.note_changes([entry])
    journal.note_status({"number": number, "status": status})
    return journal


def with_test(journal, verdict="lossless"):
    journal.add({"kind": "result", "verdict": verdict})
    return journal


def journal_file(journal):
    return journal.folder / "journal.jsonl"
