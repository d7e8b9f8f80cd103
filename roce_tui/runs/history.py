"""What earlier runs know that the devices cannot say."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from roce_tui.errors import BadInput
from roce_tui.model.setting import SettingKey
from roce_tui.profile.schema import Profile
from roce_tui.runs.journal import Entry, Journal, JournalError, runs_folder, sequence_of


def may_be_later(damaged: str, journal: Journal) -> bool:
    """By the damaged run's first line, or else by its id, which begins with the time."""
    try:
        with (runs_folder() / damaged / "journal.jsonl").open("rb") as file:
            if number := sequence_of(json.loads(file.readline())):
                return number > journal.sequence
    except (OSError, ValueError, TypeError, AttributeError):
        pass
    return damaged.rpartition("-")[0] >= journal.id.rpartition("-")[0]


class History:
    def __init__(self) -> None:
        self.damaged: dict[str, str] = {}
        self.journals: list[Journal] = []
        self.refresh()

    def refresh(self) -> None:
        """Takes in what other processes have written."""
        journals, known = [], {journal.id: journal for journal in self.journals}
        for path in runs_folder().glob("*/journal.jsonl"):
            try:
                journal = known.get(path.parent.name)
                journals.append(journal.read_again() if journal else Journal.load(path.parent.name))
            except (JournalError, BadInput, OSError) as error:
                self.damaged[path.parent.name] = str(error)
        self.journals = sorted((journal for journal in journals if journal.profiles), key=lambda j: j.sequence)

    @property
    def last_sequence(self) -> int:
        return max((journal.last_sequence for journal in self.journals), default=0)

    def port_id(self, identity: str, label: str) -> str | None:
        found = (journal.ports_by_identity.get(identity, {}).get(label) for journal in reversed(self.journals))
        return next(filter(None, found), None)

    def latest(self, identities: Mapping[str, str]) -> dict[SettingKey, tuple[Journal, Entry]]:
        """The last that was sent for each setting of this very equipment, oldest first."""
        latest: dict[SettingKey, tuple[Journal, Entry]] = {}
        for journal, entry in self._entries(identities):
            if entry.status != "skipped":
                latest.pop(entry.key, None)
                latest[entry.key] = journal, entry
        return latest

    def values_set(self, site: str, device: str, identity: str) -> dict[tuple[str, str], list[Any]]:
        """By setting and subject, what this site's runs have given the device and not undone, oldest first."""
        values = defaultdict(list)
        for journal in self.journals:
            if journal.site == site and journal.identities.get(device) == identity:
                for entry in journal.entries:
                    if entry.device == device and entry.in_effect and (entry.status != "failed" or entry.in_doubt):
                        shown = entry.status == "verified" and entry.read_back
                        values[entry.setting, entry.subject].append(entry.read_back[0] if shown else entry.after)
        return dict(values)

    def unfinished(self, identities: Mapping[str, str] | None = None, profile: Profile | None = None) -> Journal | None:
        """The latest run that changed this equipment, or any, if it was cut short.

        A run of the very same profile counts too: the host that it could not reach is being tried again.
        """
        changing = [journal for journal in self.journals if journal.in_effect]
        if identities is not None:
            ours = {journal.id for journal, _ in self._entries(identities)}
            if profile and (others := [j for j in changing if j.id not in ours and j.unfinished]):
                data = profile.as_data()
                ours |= {journal.id for journal in others if journal.profiles[-1] == data}
            changing = [
                journal
                for journal in changing
                if journal.id in ours
                and all(identities.get(name, identity) == identity for name, identity in journal.identities.items())
            ]
        return changing[-1] if changing and changing[-1].unfinished else None

    def _entries(self, identities: Mapping[str, str]) -> Iterator[tuple[Journal, Entry]]:
        for journal in self.journals:
            for entry in journal.entries:
                if journal.identities.get(entry.device) == identities.get(entry.device):
                    yield journal, entry
