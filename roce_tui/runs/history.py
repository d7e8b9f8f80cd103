"""What earlier runs know that the devices cannot say."""

import json
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from roce_tui.errors import BadInput
from roce_tui.model.setting import SettingKey
from roce_tui.profile.schema import Profile
from roce_tui.runs.entry import Entry
from roce_tui.runs.journal import JOURNAL_FILE, Journal, JournalError, runs_folder, sequence_of
from roce_tui.runs.summary import RunSummary, store_summary, summary_of


class History:
    """The stored runs, by their summaries. A journal is opened only when an answer depends on it."""

    def __init__(self) -> None:
        self.damaged: dict[str, str] = {}  # by run, why it cannot be read
        self._runs: dict[str, RunSummary] = {}
        self._open: dict[str, Journal] = {}
        self._attached: Journal | None = None
        self._port_ids: dict[str, dict[str, str]] = {}
        self._lock = threading.RLock()  # switches are read in parallel
        self.refresh()

    def refresh(self) -> None:
        """Takes in what other processes have written."""
        runs = []
        for path in runs_folder().glob(f"*/{JOURNAL_FILE}"):
            run = path.parent.name
            with self._noting_damage(run):
                if run in self._open:
                    self._open[run].read_again()
                runs.append(self._current(run) if run in self._open else summary_of(run))
        self._runs = {run.id: run for run in sorted(runs, key=lambda run: run.sequence) if run.site}
        self._open = {run: journal for run, journal in self._open.items() if run in self._runs}
        self._port_ids = port_ids_of(list(self._runs.values()))

    def attach(self, journal: Journal) -> None:
        """This process writes to it from now on, so it counts as the latest."""
        journal.last_sequence = max(journal.last_sequence, self.last_sequence)
        if journal is not self._attached:
            self._port_ids = port_ids_of(self.runs)
        self._runs.pop(journal.id, None)
        self._runs[journal.id] = RunSummary.of(journal)
        self._open[journal.id] = self._attached = journal

    def close(self) -> None:
        """Spares the next command from parsing the journal that this one wrote."""
        if self._attached:
            with suppress(JournalError, OSError):
                store_summary(self._attached)

    @property
    def runs(self) -> list[RunSummary]:
        """Oldest first."""
        with self._lock:
            return [self._current(run) for run in self._runs]

    @property
    def last_sequence(self) -> int:
        return max((run.last_sequence for run in self.runs), default=0)

    def port_id(self, identity: str, label: str) -> str | None:
        own = self._attached and self._attached.ports_by_identity.get(identity, {}).get(label)
        return own or self._port_ids.get(identity, {}).get(label)

    def latest(self, identities: Mapping[str, str]) -> dict[SettingKey, tuple[Journal, Entry]]:
        """The last that was sent for each setting of this very equipment, oldest first."""
        latest: dict[SettingKey, tuple[Journal, Entry]] = {}
        for journal in self._changing(lambda run, device: run.identities[device] == identities.get(device)):
            for entry in journal.entries:
                if entry.status != "skipped" and journal.identities[entry.device] == identities.get(entry.device):
                    latest.pop(entry.key, None)
                    latest[entry.key] = journal, entry
        return latest

    def values_set(self, site: str, device: str, identity: str) -> dict[tuple[str, str], list[Any]]:
        """By setting and subject, what this site's runs have given the device and not undone, oldest first."""

        def is_wanted(run: RunSummary, name: str) -> bool:
            return name == device and (run.site, run.identities[name]) == (site, identity) and run.changes_in_effect > 0

        values = defaultdict(list)
        for journal in self._changing(is_wanted):
            for entry in journal.entries:
                if entry.device == device and entry.in_effect and (entry.status != "failed" or entry.in_doubt):
                    shown = entry.status == "verified" and entry.read_back
                    values[entry.setting, entry.subject].append(entry.read_back[0] if shown else entry.after)
        return dict(values)

    def unfinished(self, identities: Mapping[str, str] | None = None, profile: Profile | None = None) -> Journal | None:
        """The latest run that changed this equipment, or any, if it was cut short.

        A run of the very same profile counts too: the host that it could not reach is being tried again.
        """
        for run in reversed(self.runs):
            present = run.identities if identities is None else identities
            same_equipment = all(present.get(name, known) == known for name, known in run.identities.items())
            if not run.changes_in_effect or not same_equipment:
                continue
            if any(device in present for device in run.fingerprints):
                return self._opened(run) if run.unfinished else None
            if profile and run.site == profile.name and run.unfinished:
                journal = self._opened(run)
                if journal and journal.profiles[-1] == profile.as_data():
                    return journal
        return None

    def before(self, journal: Journal) -> list[Journal]:
        """The earlier runs that left something on its equipment, oldest first."""
        equipment = set(filter(None, journal.identities.values()))

        def is_wanted(run: RunSummary, device: str) -> bool:
            left_something = run.changes_in_effect > 0 or run.has_irreversible
            return left_something and run.sequence < journal.sequence and run.identities[device] in equipment

        return self._changing(is_wanted)

    def after(self, journal: Journal) -> Iterator[Journal]:
        """The later runs that changed its equipment, oldest first. They are read one at a time, and not kept."""
        equipment = set(journal.identities.values())
        for run in self.runs:
            if run.sequence > journal.sequence and any(run.identities[name] in equipment for name in run.fingerprints):
                later = None
                with self._noting_damage(run.id):
                    later = self._open.get(run.id) or Journal.load(run.id)
                if later:
                    yield later

    def _changing(self, is_wanted: Callable[[RunSummary, str], bool]) -> list[Journal]:
        """Those with changes to a wanted device, oldest first. Of runs that did just the same, only the last."""
        journals, seen = [], set[str]()
        for run in reversed(self.runs):
            wanted = {fingerprint for device, fingerprint in run.fingerprints.items() if is_wanted(run, device)}
            if wanted - seen and (journal := self._opened(run)):
                journals.append(journal)
                if journal.length == run.length:
                    seen |= wanted - {""}
        return journals[::-1]

    def _current(self, run: str) -> RunSummary:
        if (journal := self._open.get(run)) and journal.length != self._runs[run].length:
            self._runs[run] = RunSummary.of(journal)
        return self._runs[run]

    def _opened(self, run: RunSummary) -> Journal | None:
        with self._lock, self._noting_damage(run.id):
            if run.id not in self._open:
                self._open[run.id] = Journal.load(run.id)
        return self._open.get(run.id)

    @contextmanager
    def _noting_damage(self, run: str) -> Iterator[None]:
        try:
            yield
        except (JournalError, BadInput, OSError) as error:
            if (runs_folder() / run).exists():  # or else it has just been pruned
                self.damaged[run] = str(error)


def port_ids_of(runs: list[RunSummary]) -> dict[str, dict[str, str]]:
    """By a host's identity and the profile's name for a port, its id when the last of these runs found it."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for run in runs:
        for ports, identities in run.port_ids:
            for identity in identities:
                found[identity] |= ports
    return dict(found)


def may_be_later(damaged: str, run: RunSummary) -> bool:
    """By the damaged run's first line, or else by its id, which begins with the time."""
    path = runs_folder() / damaged / JOURNAL_FILE
    with suppress(OSError, ValueError, TypeError, AttributeError), path.open("rb") as file:
        if number := sequence_of(json.loads(file.readline())):
            return number > run.sequence
    return damaged.rpartition("-")[0] >= run.id.rpartition("-")[0]
