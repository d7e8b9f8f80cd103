"""Undoing a run. Commands are built afresh from what the devices hold now, since names may have moved."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from difflib import unified_diff
from functools import partial

from roce_tui.engine import collect, obstacles
from roce_tui.engine.changes import Change, Plan
from roce_tui.engine.collect import Fresh
from roce_tui.engine.consents import Consents
from roce_tui.engine.engine import Engine
from roce_tui.engine.less_access import with_access_of
from roce_tui.engine.locks import Locks
from roce_tui.engine.push_host import Delivery
from roce_tui.engine.rollback_plan import BLIND, plan_undo, restored, unplanned
from roce_tui.engine.stage import StageSender, read_value, settings_by_key
from roce_tui.errors import ConsentMissing, Stopped
from roce_tui.findings.finding import Finding
from roce_tui.linux import firewalls
from roce_tui.model.command import RunCommand
from roce_tui.model.setting import Setting, SettingKey, SettingSummary, Stage
from roce_tui.runs import stacking
from roce_tui.runs.journal import Entry, Journal
from roce_tui.steps import firewall, persist_memlock
from roce_tui.steps.catalog import BY_NAME, SAFE_ORDER
from roce_tui.steps.step import Step
from roce_tui.text.redaction import hidden_alike, without_secrets

_STEP_RANK = {name: rank for rank, name in enumerate([*BY_NAME, firewall.STEP_NAME])}


class Rollback:
    """`result` says how far it got, also when `run` raises."""

    def __init__(self, engine: Engine, journal: Journal, steps: Sequence[Step]) -> None:
        self._engine = engine
        self._journal = journal
        self._entries = self._choose(steps)
        self._built_on = self._later_runs()
        self._saves = dict.fromkeys(key for key, entries in self._entries.items() if entries[0].is_save)
        self._changes = {
            key: unplanned(entries).becomes("skipped", "not read") for key, entries in self._entries.items()
        }
        for key in self._saves:
            self._changes[key].becomes("deferred", "the switch is saved again once its undo is read back")
            self._changes[key].needs = {"unverified": BLIND} if self._entries[key][-1].unseen else {}
        self._sent: dict[SettingKey, Change] = {}
        self._tried: set[tuple[SettingKey, str]] = set()
        self._plan = Plan()
        self._restored: set[SettingKey] = set()  # as last read
        self._findings: list[Finding] = []
        self._consents = Consents(engine.operator)
        self._locks = Locks(engine.fleet)
        self._begun = False

    def _choose(self, steps: Sequence[Step]) -> dict[SettingKey, list[Entry]]:
        return _chosen(self._journal, {firewall.STEP_NAME, *(step.name for step in steps)}, self._engine.limit)

    def _later_runs(self) -> dict[SettingKey, Journal]:
        lasting = (entries[-1] for entries in self._entries.values() if not entries[-1].is_shaper)
        self._engine.history.refresh()  # the wizard's may be hours old
        return stacking.built_on(self._journal, lasting, self._engine.history.journals)

    @property
    def result(self) -> Plan:
        changes = [*self._sent.values(), *(change for key, change in self._changes.items() if key not in self._sent)]
        left = [
            Finding("left-in-place", "warning", c.device, c.setting.port, f"Not undone: {c.setting.name}; {c.detail}.")
            for c in changes
            if _stays(c)
        ]
        findings = [*obstacles.of_undo(self._engine.site, changes), *left, *self._findings]
        return Plan(self._plan.settings, [change for change in changes if not _stays(change)], findings)

    def run(self, approve: Callable[[Plan], None]) -> Plan:
        engine, journal = self._engine, self._journal
        current = engine.profile
        stacking.require_later_runs_undone(journal, self._built_on)
        engine.attach(journal)
        with ExitStack() as stack:
            stack.callback(engine.fleet.use, current)
            try:
                self._undo([key for key in self._entries if key not in self._saves], approve, stack)
                # What is half undone is not saved.
                stuck = {key[0] for key in self._entries if key not in self._saves and self._in_effect(key)}
                saves = [key for key in self._saves if key[0] not in stuck]
                self._undo(saves, (lambda _: None) if self._begun else approve, stack)
            except (ConsentMissing, Stopped):
                if self._begun:
                    journal.end("failed")
                raise
            if self._begun:
                self._end()
        return self.result

    def _undo(self, keys: list[SettingKey], approve: Callable[[Plan], None], stack: ExitStack) -> None:
        """Each setting is found again through the profile that last asked for it, newest first."""
        engine = self._engine
        for version in sorted({self._entries[key][-1].profile for key in keys}, reverse=True):
            older = self._journal.profile(version).model_copy(update={"rollout": engine.profile.rollout})
            engine.fleet.use(with_access_of(older.knowing(engine.profile), engine.profile))
            own = [key for key in keys if self._entries[key][-1].profile == version]
            steps = [step for step in SAFE_ORDER if step.name in {key[1] for key in own}]
            with self._locks.holding(engine.devices_for(steps), surveying=True) as fresh:
                self._replan(steps, own, None, fresh)
                saves = [change for key in self._saves if (change := self._changes[key]).status == "deferred"]
                approve(Plan(self._plan.settings, self._plan.changes + saves))
                self._consents.require(self._plan.to_send + saves)
                self._begin(stack)
                while wave := self._next_wave():
                    self._send(wave, steps, own)
                self._conclude()

    def _begin(self, stack: ExitStack) -> None:
        if not self._begun:
            steps = list(dict.fromkeys(key[1] for key in self._entries))
            stack.enter_context(self._journal.working("rollback", steps, self._engine.limit))
            self._begun = True
            self._note(self._saves, "undoing")  # so that a rollback that is cut short still owes them

    def _replan(self, steps: list[Step], keys: list[SettingKey], only: Collection[str] | None, fresh: Fresh) -> Plan:
        site = self._engine.survey_for_undo(steps, only, fresh)
        with site.planning():
            settings = {setting.key: setting for step in steps for setting in step.settings(site)}
        settings |= self._read_firewalls([key for key in keys if key[1] == firewall.STEP_NAME and key[0] in site.hosts])
        guards, identities = self._engine.guards(), self._engine.identities
        changes, addresses = [], defaultdict(list)
        for key in (key for key in keys if key[2] == "address"):
            addresses[key[0]].append(self._entries[key][-1].after)
        for key in (key for key in keys if key[0] in identities):
            change = plan_undo(self._entries[key], settings.get(key), guards, addresses[key[0]])
            if change.status == "failed" and not change.setting.observed.known and not self._in_effect(key):
                change.becomes("undone")  # it was read back before a later undo took its port away
            if (later := self._built_on.get(key)) and change.status == "planned":
                change.needs["conflict"] = f"the later run {later.id} builds on it, and could not be undone"
            if identities[change.device] != self._journal.identities[change.device]:
                other = "this is not the equipment that the run changed"
                change.needs["conflict"] = other
                if change.status != "planned":  # nothing can be concluded from another device's values
                    change.becomes("failed", other)
            changes.append(change)
            self._restored.discard(key)
            if key in settings and restored(self._sent.get(key, change).after, settings[key]):
                self._restored.add(key)
        changes.sort(key=lambda change: (*_turn(change), -_made(self._entries[change.key])))
        self._plan = Plan([setting.summary() for setting in settings.values()], changes)
        self._changes |= {change.key: change for change in changes}
        return self._plan

    def _read_firewalls(self, keys: list[SettingKey]) -> dict[SettingKey, Setting]:
        """Only the journal knows which rules a test has added."""
        fleet = self._engine.fleet

        def read(device: str, ask: RunCommand) -> list[Setting]:
            openings = [firewalls.Opening.from_text(key[3]) for key in keys if key[0] == device]
            return [firewall.setting(device, opening, firewalls.read_present(opening, ask)) for opening in openings]

        found = fleet.each({key[0] for key in keys}, lambda device: collect.read(fleet, device, partial(read, device)))
        return {setting.key: setting for settings in found.values() for setting in settings}

    def _next_wave(self) -> list[Change]:
        if self._engine.fleet.stopping.is_set():
            raise Stopped
        # A setting is tried again only from a new state, so this ends.
        blindly = {key for key, change in self._sent.items() if change.status == "unverified"}
        todo = [c for c in self._plan.to_send if _attempt(c) not in self._tried and c.key not in blindly]
        return [change for change in todo if _turn(change) == _turn(todo[0])]

    def _send(self, wave: list[Change], steps: list[Step], keys: list[SettingKey]) -> None:
        self._consents.require(wave)
        self._note([change.key for change in self._plan.changes if change.status == "undone"], "undone")
        self._note([change.key for change in wave], "undoing")
        for change in wave:
            self._sent[change.key] = change.becomes("failed", "interrupted: it may or may not have been undone")
        earlier = settings_by_key(self._plan)
        sending = StageSender(self._engine, self._locks, wave)
        deliveries = sending.send()
        settings = settings_by_key(
            sending.read_back(
                deliveries, partial(self._replan, steps, keys), lambda change, _: change.key in self._restored
            )
        )
        updates = []
        for change in (change for change in wave if change.device not in self._engine.fleet.errors):
            delivery, now = deliveries[change.device], settings.get(change.key)
            if change.key in delivery.unsent:  # one that cannot be undone must not hold up the rest
                del self._sent[change.key]
                continue
            self._tried.add(_attempt(change))
            _judge(change, delivery, now, change.key in self._restored)
            status = "failed" if change.status == "failed" else "undone"
            updates += self._updates(change.key, status, read_back=read_value(now))
        self._journal.note_status(*updates)
        # One undo can move another setting, as a port's MTU does its VLAN's. That is not someone else's change.
        moved = []
        for key in keys:
            last, was, is_now = self._entries[key][-1], read_value(earlier.get(key)), read_value(settings.get(key))
            if is_now and last.read_back == was != is_now:
                moved += self._updates(key, last.status, read_back=is_now)
        if moved:
            self._journal.note_status(*moved)
            self._replan(steps, keys, (), {})

    def _conclude(self) -> None:
        """The last reading decides, since one undo can disturb another."""
        unfinished = {c.device for c in self._plan.changes if c.status != "undone" and not _stays(c)}
        updates = []
        for now in self._plan.changes:
            if _stays(now) and now.device in unfinished:  # what holds it may be ours, and go with the next rollback
                continue
            sent = self._sent.get(now.key)
            if now.status == "undone" or _stays(now):
                updates += self._updates(now.key, "left" if _stays(now) else "undone")
                if sent and sent.status == "failed":
                    sent.becomes("undone")
            elif sent and sent.status == "undone":
                sent.becomes("failed", f"was undone, but is now {now.setting.observed_text}")
                updates += self._updates(now.key, "failed", read_back=read_value(now.setting))
        self._journal.note_status(*updates)

    def _note(self, keys: Iterable[SettingKey], status: str) -> None:
        self._journal.note_status(*(update for key in keys for update in self._updates(key, status)))

    def _updates(self, key: SettingKey, status: str, **more: object) -> list[dict[str, object]]:
        entries = [entry for entry in self._entries[key] if entry.status != status or more]
        return [{"number": entry.number, "status": status, **more} for entry in entries]

    def _in_effect(self, key: SettingKey) -> bool:
        return any(entry.in_effect for entry in self._entries[key])

    def _end(self) -> None:
        journal = self._journal
        doubts = any(entry.status in ("sending", "undoing") for entry in journal.entries)
        whole = not doubts and not any(map(self._in_effect, self._entries))
        journal.end("failed" if not whole else "done" if journal.in_effect else "undone")
        self._findings = [finding for name in self._engine.site.switches for finding in self._differences(name)]
        self._findings += self._stored_later()

    def _differences(self, switch: str) -> Iterator[Finding]:
        """Once nothing of the run is left on a switch, it should match the copy taken before."""
        now = self._engine.site.switches[switch].running_config.value
        if now is None or any(entry.device == switch for entry in self._journal.in_effect):
            return
        with suppress(FileNotFoundError):
            path = self._journal.file(f"{switch}.running-config")
            kept = without_secrets(path.read_text(encoding="utf-8")).splitlines()  # an earlier release hid less
            diff = unified_diff(kept, hidden_alike(kept, without_secrets(now).splitlines()), n=0, lineterm="")
            if lines := tuple(line for line in list(diff)[2:] if line[0] in "+-" and line[1:].strip(" !")):
                summary = "The configuration differs from the copy taken before the run."
                undo = {line for change in self._sent.values() for line in map(str, change.commands)}
                ours = any(line[0] == "+" and line[1:].strip() in undo for line in lines)  # the undo itself added it
                yield Finding(
                    "config-differs",
                    "error" if ours else "warning",
                    switch,
                    None,
                    summary,
                    lines,
                    f"The copy is {path}",
                )

    def _stored_later(self) -> Iterator[Finding]:
        """What a later run stored for the next boot is that run's, and is not touched."""
        journal = self._journal
        devices = {key[0] for key in self._sent} - {key[0] for key in self._saves}
        stored = {
            entry.device: other.id
            for other in self._engine.history.journals
            for entry in other.entries
            if other.sequence > journal.sequence and entry.step == "persist" and (entry.in_effect or entry.is_save)
            if entry.device in devices and other.identities[entry.device] == journal.identities[entry.device]
        }
        for device, run in stored.items():
            summary = f"Run {run} stored settings for the next boot, so a reboot may bring back what was undone."
            yield Finding("not-persistent", "warning", device, None, summary, (), "Apply the persist step again.")


class Tidying(Rollback):
    """Takes away what an interrupted test has left, and nothing else of its run."""

    def __init__(self, engine: Engine, journal: Journal) -> None:
        super().__init__(engine, journal, ())

    def run(self, approve: Callable[[Plan], None]) -> Plan:
        with self._journal.testing():
            result = super().run(approve)
            if not any(map(self._in_effect, self._entries)):
                self._journal.end_test()
        return result

    def _choose(self, steps: Sequence[Step]) -> dict[SettingKey, list[Entry]]:
        chosen = super()._choose(steps)
        for entry in self._journal.shapers_left:
            chosen.setdefault(entry.key, []).append(entry)
        return chosen

    def _begin(self, stack: ExitStack) -> None:
        """The run's own outcome stays as it is."""


def _stays(change: Change) -> bool:
    return change.status == "skipped" and bool(change.no_undo_reason)


def _chosen(journal: Journal, steps: Collection[str], limit: Collection[str] | None) -> dict[SettingKey, list[Entry]]:
    """What is stored for the next boot is always among them, or it would bring an undone setting back."""
    entries = [e for e in journal.in_effect if e.step in steps and (limit is None or e.device in limit)]
    devices = {entry.device for entry in entries if entry.step != firewall.STEP_NAME}
    chosen = defaultdict(list)
    for entry in (entry for entry in journal.entries if entry.device in devices):
        follows = entry.step == "persist" and entry.setting != persist_memlock.NAME
        # A switch that was saved again after one step's undo still holds the other steps.
        if (entry.in_effect and (entry.step in steps or follows)) or (entry.is_save and entry.status == "undone"):
            chosen[entry.key].append(entry)
    for entry in (entry for entry in entries if entry.device not in devices):
        chosen[entry.key].append(entry)
    return dict(chosen)


def _made(entries: Sequence[Entry]) -> int:
    """When it left its first value. An attempt that was refused came before what it depends on was sent again."""
    return max(entry.number for entry in entries if entry.before == entries[0].before)


def _turn(change: Change) -> tuple[int, int, bool]:
    """The safe order in reverse. An address goes after PFC, whose bounce could have a manager add it again."""
    setting = change.setting
    return (
        -(Stage.HOST if setting.wave == Stage.ADDRESS else setting.wave),
        -_STEP_RANK[setting.step],
        not change.undo_goes_first,
    )


def _attempt(change: Change) -> tuple[SettingKey, str]:
    return change.key, json.dumps([change.before, change.after])


def _judge(change: Change, delivery: Delivery, now: SettingSummary | None, is_restored: bool) -> None:
    complaint = delivery.rejected.get(change.key) or delivery.cut_off
    if delivery.undone_by_timer:
        change.becomes("failed", "no new login worked after the undo, so it was taken back")
    elif "unverified" in change.needs and not complaint:
        change.accepted = True
        change.becomes("unverified", "the undo was sent, and cannot be read back")
    elif is_restored and "unverified" not in change.needs:
        change.becomes("undone")
    else:
        change.becomes("failed", complaint or f"reads back as {now.observed_text if now else 'gone'}")
