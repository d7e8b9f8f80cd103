"""Applying: lock, plan, ask, and then for each wave journal, send and read back."""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future

from roce_tui import clock
from roce_tui.engine import less_access, obstacles
from roce_tui.engine.changes import Change, Plan
from roce_tui.engine.collect import Fresh
from roce_tui.engine.consents import Consents
from roce_tui.engine.engine import Engine
from roce_tui.engine.locks import Locks
from roce_tui.engine.push_host import Delivery
from roce_tui.engine.rollout import RolloutProgress
from roce_tui.engine.stage import PortId, StageSender, lit_ports, read_value, settings_by_key
from roce_tui.errors import ConsentMissing, Stopped
from roce_tui.findings.finding import Finding
from roce_tui.model.setting import SettingKey, SettingSummary, Stage
from roce_tui.profile.values import KEEP
from roce_tui.runs.journal import Journal, entry_for
from roce_tui.steps.step import Step
from roce_tui.text.hostlist import fold_names


class Apply:
    """`result` says how far it got, also when `run` raises."""

    def __init__(self, engine: Engine, steps: Sequence[Step]) -> None:
        self._engine = engine
        self._steps = steps
        self._plan = Plan()
        self._done: dict[SettingKey, Change] = {}
        self._halted: dict[str, str] = {}
        self._lit: set[PortId] = set()
        self._awaited: set[PortId] = set()  # their switch ports have changed, and no wave has waited for them since
        self._consents = Consents(engine.operator)
        self._locks = Locks(engine.fleet)
        self._late: list[
            tuple[StageSender, dict[SettingKey, int]]
        ] = []  # waves with hosts under way, and their entries' numbers
        self._stopped = ""  # why no further batch began
        self._rollout = RolloutProgress(engine.profile, self._plan)
        self._amended = False  # the plan's findings, and its other devices, are from an earlier reading

    @property
    def result(self) -> Plan:
        rest = [change for change in self._plan.changes if change.key not in self._done]
        for change in rest:
            if change.status == "planned" and change.device in self._halted:
                change.becomes("skipped", self._halted[change.device])
            elif change.status == "planned" and self._stopped:
                change.becomes("skipped", f"not sent, because {self._stopped}")
        met = obstacles.findings(self._engine.site, self._done.values())
        findings = list(dict.fromkeys([*self._stop_findings(), *met, *self._links_lost(), *self._plan.findings]))
        return Plan(self._plan.settings, [*self._done.values(), *rest], findings, self._plan.lost)

    def _stop_findings(self) -> list[Finding]:
        summary = f"The roll-out stopped, because {self._stopped}."
        fix = "Mend the cause and resume, leave those hosts out with --limit, or roll the run back."
        return [Finding("rollout-stopped", "error", None, None, summary, (), fix)] if self._stopped else []

    def _links_lost(self) -> list[Finding]:
        summary = "The port had a carrier before this run, and has none now."
        fix = "Look at the switch port's speed, FEC and log, or roll the run back."
        dark = [port for port in self._engine.site.ports if port.no_carrier and (port.device, port.nic.id) in self._lit]
        if "switch-vlan" not in {step.name for step in self._steps}:  # the far end gets its speed and FEC in that step
            dark = [port for port in dark if not port.spec.switch or (port.spec.speed, port.spec.fec) == (KEEP, KEEP)]
        return [port.finding("link-down", "error", summary, fix=fix) for port in dark]

    def run(self, approve: Callable[[Plan], None]) -> Plan:
        """`approve` sees the plan before anything is sent, and raises to refuse it."""
        engine = self._engine
        with self._locks.holding(engine.devices_for(self._steps), surveying=True) as fresh:
            self._plan = engine.plan(self._steps, None, fresh)
            self._lit = lit_ports(engine.site)
            self._require_same_equipment()
            approve(self._plan)
            self._consents.require(self._plan.to_send)
            self._accept_earlier()
            if unfinished := engine.history.unfinished(engine.identities, engine.profile):
                engine.attach(engine.journal or unfinished)
            if self._plan.to_send or (engine.journal and engine.journal.unfinished):
                self._run_journalled(engine.open_journal())
        return self.result

    def _require_same_equipment(self) -> None:
        journal = self._engine.journal
        if journal and journal.unfinished:
            others = [name for name, now in self._engine.identities.items() if journal.identities.get(name, now) != now]
            for change in self._plan.to_send:
                if change.device in others:
                    change.needs["conflict"] = f"this is not the equipment that run {journal.id} began on"

    def _run_journalled(self, journal: Journal) -> None:
        with journal.working("apply", [step.name for step in self._steps], self._engine.limit):
            self._settle_doubts(journal)
            try:
                self._roll_out(journal)
            except (ConsentMissing, Stopped):
                journal.end("failed")
                self._plan_whole()
                raise
            finally:
                clock.unfinished(self._jobs.values())  # the locks outlast whatever is still being sent
            self._end(journal)

    def _roll_out(self, journal: Journal) -> None:
        engine = self._engine
        rollout = self._rollout = RolloutProgress(engine.profile, self._plan)
        for number in range(len(rollout.batches)):
            batch = rollout.begin_next()
            if len(rollout.batches) > 1:
                engine.operator.batch(rollout.title)
            if number:  # time has passed, so their undo and their users are read again
                self._replan({*batch, *(change.device for change in self._open_changes())}, {})
                self._halt_after([], {})
                self._lit |= {lit for lit in lit_ports(engine.site) if lit[0] in batch}
            self._work(journal)
            # A host that has not come back yet may have been cut off by the change itself.
            while self._jobs and (rollout.is_last or self._reason_to_stop(self._jobs)):
                self._await_late(first=True)
                self._work(journal)
            if not rollout.is_last and (reason := self._reason_to_stop(())):
                self._stopped = reason
                break
        if not self._stopped:
            self._await_links()
        while self._amended:
            self._plan_whole()
            self._halt_after([], {})
            if not self._stopped:
                self._work(journal)

    def _await_links(self) -> None:
        """Of hosts that had no change of their own. A forced speed or FEC comes with the address, in the ip step."""
        engine = self._engine
        ports = [port for port in engine.site.ports if (port.device, port.nic.id) in self._awaited]
        awaited = {(p.device, p.nic.id) for p in ports if p.ip or (p.spec.speed, p.spec.fec) == (KEEP, KEEP)}
        if hosts := {host: Delivery() for host, _ in awaited if host not in self._halted}:
            StageSender(engine, self._locks, [], awaited).read_back(hosts, self._replan, lambda *_: True)

    def _note_awaited(self, judged: list[Change]) -> None:
        """Each port is waited for once, so that a dead cable does not hold up every wave."""
        hosts = {change.device for change in judged}
        switches = {c.device for c in judged if c.setting.step == "switch-vlan" and c.status == "verified"}
        self._awaited = {port for port in self._awaited if port[0] not in hosts}
        if switches:
            self._awaited |= {(p.device, p.nic.id) for p in self._engine.site.ports if p.spec.switch in switches}

    def _replan(self, read: Collection[str], fresh: Fresh) -> Plan:
        """Planning thousands of ports takes seconds, so a device is left out until it has work to do."""
        engine = self._engine
        engine.survey(self._steps, read, fresh)
        working = {*read, *(change.device for change in self._open_changes())}
        if working >= {*engine.site.hosts, *engine.site.switches}:
            self._plan_whole()
        else:
            self._plan, self._amended = engine.amend(self._plan, self._steps, working), True
        return self._plan

    def _plan_whole(self) -> None:
        self._plan, self._amended = self._engine.plan(self._steps, ()), False

    def _open_changes(self) -> list[Change]:
        aside = {*self._halted, *self._jobs, *self._engine.fleet.errors}
        changes = (change for change in self._plan.changes if change.device not in aside)
        return [change for change in changes if change.key not in self._done and self._rollout.admits(change)]

    @property
    def _jobs(self) -> dict[str, Future[Delivery]]:
        return {name: job for sending, _ in self._late for name, job in sending.under_way.items()}

    def _reason_to_stop(self, behind: Collection[str]) -> str:
        unmade = (c.device for c in self._done.values() if c.status not in ("verified", "skipped") and not c.accepted)
        dark = (str(found.device) for found in self._links_lost())
        blocked = (change.device for change in self._plan.changes if change.status == "failed")
        return self._rollout.reason_to_stop(
            {*unmade, *dark, *behind, *self._engine.fleet.errors}, {*self._halted, *blocked}
        )

    def _await_late(self, first: bool) -> None:
        self._engine.operator.progress(f"Waiting for {fold_names(self._jobs)}")
        clock.unfinished(self._jobs.values(), first=first)

    def _work(self, journal: Journal) -> None:
        while True:
            for sending, numbers in self._late:
                if deliveries := sending.arrivals():
                    self._receive(journal, sending, deliveries, numbers)
            if not (wave := self._next_wave()):
                return
            sending = StageSender(self._engine, self._locks, wave, self._awaited)
            if sending.singly and self._jobs:  # it may cut their sessions
                self._await_late(first=False)
            else:
                self._send(journal, wave, sending, may_leave_behind=not self._rollout.on_canaries)

    def _end(self, journal: Journal) -> None:
        """Finishing some steps, or some devices, does not finish a run that had begun more."""
        result, limit = self.result, self._engine.limit
        whole = all(c.accepted or c.status in ("verified", "deferred", "requested") for c in result.changes)
        everywhere = limit is None or set(journal.limit or (d.name for d in self._engine.profile.devices)) <= set(limit)
        finished = {step.name for step in self._steps} if whole and everywhere and not result.lost else set()
        left = [name for name in journal.steps if name not in finished]
        doubts = any(entry.status == "sending" for entry in journal.entries)
        journal.end("failed" if left or doubts else "done", left)

    def _settle_doubts(self, journal: Journal) -> None:
        """What an interrupted run may have sent can now be seen."""
        settings, unmet = settings_by_key(self._plan), {change.key for change in self._plan.changes}
        updates = []
        for entry in journal.entries:
            if entry.status in ("sending", "undoing") and (setting := settings.get(entry.key)):
                seen = read_value(setting)
                status = "verified" if setting.met and seen and entry.key not in unmet else "failed"
                updates.append({"number": entry.number, "status": status, "read_back": seen, "detail": "interrupted"})
        journal.note_status(*updates)

    def _accept_earlier(self) -> None:
        changes = [change for change in self._plan.changes if change.status == "unverified"]
        if changes and self._consents.accepts_unverified(changes):
            latest = self._engine.history.latest(self._engine.identities)
            for change in changes:
                journal, entry = latest[change.key]
                journal.note_status({"number": entry.number, "accepted": True})
                change.accepted = True
                self._done[change.key] = change

    def _next_wave(self) -> list[Change]:
        while True:
            if self._engine.fleet.stopping.is_set():
                raise Stopped
            self._halt_behind_switches()
            open_changes = self._open_changes()
            waves = [change.setting.wave for change in open_changes if change.status == "planned"]
            if not waves:
                return []
            # A device with a change that must not be made gets none of the waves that are one piece of work with it.
            horizon = (first := min(waves)).whole
            stuck = [c for c in open_changes if c.status in ("failed", "unverified") and c.setting.wave <= horizon]
            if not stuck:
                return [c for c in open_changes if c.status == "planned" and c.setting.wave == first]
            self._halted |= {change.device: f"not sent, because of {change.setting.name}" for change in stuck}

    def _halt_behind_switches(self) -> None:
        """A host is not moved onto a switch that is not ready for it."""
        engine = self._engine
        changing = {"switch-qos", "switch-vlan"} & {step.name for step in self._steps}
        pending = {change.device for change in self._plan.to_send if change.setting.wave <= Stage.FIRMWARE}
        unready = {*self._halted, *engine.fleet.errors, *less_access.unready(self._plan.findings)}
        for host in engine.profile.hosts if changing else ():
            for switch in {port.switch for port in host.ports} & unready:
                if host.name not in pending:
                    self._halted.setdefault(host.name, f"not sent, because {switch} is not ready")

    def _send(self, journal: Journal, wave: list[Change], sending: StageSender, may_leave_behind: bool) -> None:
        engine = self._engine
        self._consents.require(wave)
        engine.open_journal(sending.changes)
        for name, switch in engine.site.switches.items():
            if switch.running_config.value is not None:
                journal.keep_file(f"{name}.running-config", switch.running_config.value)
        numbers = {change.key: len(journal.entries) + offset for offset, change in enumerate(wave)}
        boots, version = {name: host.boot_id for name, host in engine.site.hosts.items()}, len(journal.profiles) - 1
        journal.note_changes([entry_for(c, numbers[c.key], version, boots.get(c.device, "")) for c in wave])
        for change in wave:
            self._done[change.key] = change.becomes("failed", "interrupted: it may or may not have been made")
        deliveries = sending.send(may_leave_behind)
        if sending.under_way:
            self._late.append((sending, numbers))
            engine.operator.progress(f"Going on without {fold_names(sending.under_way)}, which will catch up")
        self._receive(journal, sending, deliveries, numbers)

    def _receive(
        self, journal: Journal, sending: StageSender, deliveries: dict[str, Delivery], numbers: dict[SettingKey, int]
    ) -> None:
        engine = self._engine
        sending.read_back(deliveries, self._replan, lambda _, setting: setting.met)
        settings = settings_by_key(self._plan)
        judged = [c for name in deliveries if name not in engine.fleet.errors for c in sending.changes[name]]
        for change in judged:
            _judge(change, deliveries[change.device], settings.get(change.key))
        self._record(journal, judged, numbers, settings)
        self._note_awaited(judged)
        unverified = [change for change in judged if change.status == "unverified"]
        if unverified and self._consents.accepts_unverified(unverified):
            journal.note_status(*({"number": numbers[change.key], "accepted": True} for change in unverified))
            for change in unverified:
                change.accepted = True
        # The journal now knows more, which matters only for what could not simply be read back.
        checked = {
            change.key for change in judged if change.setting.read_back.needs_validation and change.status == "verified"
        }
        self._plan.changes = [change for change in self._plan.changes if change.key not in checked]
        if unsure := {
            c.device for c in judged if c.status != "verified" or c.setting.doubtful or c.setting.read_back.by_eye
        }:
            self._plan, self._amended = engine.amend(self._plan, self._steps, unsure), True
        self._halt_after(judged, deliveries)

    def _record(
        self,
        journal: Journal,
        changes: list[Change],
        numbers: dict[SettingKey, int],
        settings: dict[SettingKey, SettingSummary],
    ) -> None:
        updates = []
        for change in changes:
            seen = {"read_back": read_value(settings.get(change.key)), "unseen": change.status == "unverified"}
            updates.append({"number": numbers[change.key], "status": change.status, "detail": change.detail, **seen})
        journal.note_status(*updates)

    def _halt_after(self, wave: list[Change], deliveries: dict[str, Delivery]) -> None:
        for change in wave:
            if change.status not in ("verified", "skipped") and not change.accepted:
                self._halted.setdefault(change.device, f"not sent, because of {change.setting.name}")
        for change in self._plan.changes:
            earlier = self._done.get(change.key)
            if earlier and earlier.status == "verified" and change.status != "deferred":
                if change.device in deliveries and deliveries[change.device].restarted:
                    del self._done[change.key]  # lost with the restart, so it is made again
                else:
                    earlier.becomes(
                        "failed", f"was read back, but a later change made it {change.setting.observed_text}"
                    )
                    self._halted.setdefault(change.device, f"not sent, because of {change.setting.name}")


def _judge(change: Change, delivery: Delivery, now: SettingSummary | None) -> None:
    """Success is what was read back, never an exit status."""
    seen = now.observed_text if now else "gone"
    if change.key in delivery.taken_back and read_value(now) != [change.before]:
        change.becomes("failed", f"was not taken back after a later command failed: it is now {seen}")
    elif change.key in delivery.taken_back:
        change.becomes("skipped", "taken back, because a later command failed")
    elif change.key in delivery.unsent:
        change.becomes("skipped", f"not sent, because {delivery.why_unsent}")
    elif delivery.undone_by_timer:
        restored = now and now.observed.known and now.observed.value == change.before
        change.becomes("undone" if restored else "failed", f"no new login worked in time, so it was undone: {seen}")
    elif change.key in delivery.rejected:
        change.becomes(
            "failed", f"{delivery.rejected[change.key].rstrip('.')}. {change.setting.read_back.advice}".strip()
        )
    elif now and now.met and now.observed.known and not (delivery.cut_off and now.read_back.needs_validation):
        change.becomes("verified")
    elif delivery.cut_off:
        change.becomes("failed", f"{delivery.cut_off} (it is now {seen})")
    elif change.by_hand:
        change.becomes("unverified", "ticked off by hand")
    elif now and now.read_back.by_eye and not delivery.rejected:
        change.becomes("unverified", "the switch took the commands; look at the switch to confirm them")
    elif now and now.doubtful and not now.read_back.shown_plainly and not delivery.rejected:
        change.becomes("unverified", f"the switch took the commands, but what it shows is: {seen}")
    else:
        change.reads_otherwise = not delivery.rejected
        change.becomes(
            "failed", f"reads back as {seen}. {change.setting.read_back.advice}".strip(), "read-back-differs"
        )
