"""The headless commands. Each fills an Outcome, which is shown however the command ends."""

import json
import shlex
import signal
import sys
import threading
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from roce_tui import clock
from roce_tui.checks.audit import audit
from roce_tui.cli import streams, text_output
from roce_tui.cli.cabling import report_cabling
from roce_tui.cli.diagnose import diagnose
from roce_tui.cli.dms_files import write_dms_files
from roce_tui.cli.operator import TerminalOperator, say
from roce_tui.cli.preflight import BeforeReplay, preflight
from roce_tui.cli.result import Outcome, show
from roce_tui.engine import change_request, end_state, less_access, open_points, rollout
from roce_tui.engine.apply import Apply
from roce_tui.engine.changes import Plan
from roce_tui.engine.engine import Engine
from roce_tui.engine.rollback import Rollback, Tidying
from roce_tui.errors import BadInput, ConsentMissing, RoceError, Stopped, Unreachable
from roce_tui.findings.finding import Finding, OpenPoint
from roce_tui.findings.order import causes_first
from roce_tui.infiniband import topology
from roce_tui.infiniband.subnet import IbSubnet
from roce_tui.profile.load import anchored, read_profile, validate_profile
from roce_tui.profile.schema import Profile, Rollout
from roce_tui.report import write_handover
from roce_tui.report.handover import gather
from roce_tui.runs.history import History, may_be_later
from roce_tui.runs.journal import Journal, JournalError
from roce_tui.runs.summary import RunSummary
from roce_tui.steps import catalog
from roce_tui.steps.step import Step
from roce_tui.storage import debug_log
from roce_tui.text.phrases import counted, port_title
from roce_tui.text.sanitize import printable
from roce_tui.text.summarize import fold_lines
from roce_tui.traffic.live import Frame
from roce_tui.traffic.watch import watch
from roce_tui.traffic.with_report import run_test


def run(arguments: Namespace) -> int:
    if arguments.command == "schema":
        print(
            json.dumps(
                {"$schema": "https://json-schema.org/draft/2020-12/schema", **Profile.model_json_schema()}, indent=2
            )
        )
        return 0
    headless = Headless(arguments)
    try:
        getattr(headless, arguments.command.replace("import", "import_sheet"))()
    except RoceError as error:
        headless.outcome.failure = error
    except Exception as error:  # a script still gets its JSON, and with it the changes that were made
        headless.outcome.failure = RoceError(debug_log.note_fault(error, f"running `{arguments.command}`"))
    return show(headless.outcome, arguments.json)


class Headless:
    def __init__(self, arguments: Namespace) -> None:
        self.outcome = Outcome()
        self._arguments = arguments
        self._terminal = TerminalOperator(arguments.yes, arguments.allow, arguments.verbose)

    def validate(self) -> None:
        profile = self._profile()
        sizes = (
            counted(len(profile.hosts), "host"),
            counted(sum(len(host.ports) or 1 for host in profile.hosts), "port"),
        )
        self.outcome.summary.append(f"{self._arguments.profile} is valid: {', '.join(sizes)}")

    def plan(self) -> None:
        with self._engine(self._profile()) as engine:
            plan = engine.plan(self._steps())
            self._take(engine, plan, end_state.by_hand(plan.changes))
            self._show_fabric(engine)
            _tell_unfinished(engine)
            if folder := self._arguments.dir:
                files = self.outcome.extra["switch_files"] = change_request.write_switch_files(engine, plan, folder)
                self.outcome.summary += change_request.where(engine, files)
                requests = self.outcome.extra["dms_files"] = write_dms_files(plan, folder)
                self.outcome.summary += [f"DMS request for {port}: {path}" for port, path in requests.items()]

    def cabling(self) -> None:
        with self._engine(self._profile()) as engine:
            report_cabling(engine, self._arguments.profile if self._arguments.write else None, self.outcome)

    def import_sheet(self) -> None:
        from roce_tui.cli.import_sheet import import_sheet

        import_sheet(self._arguments, self.outcome)

    def adopt(self) -> None:
        from roce_tui.cli.adopt import adopt

        with self._engine(self._profile()) as engine:
            adopt(engine, self._arguments.profile, self.outcome)

    def export(self) -> None:
        from roce_tui.cli.export import export_ansible

        with self._engine(self._profile()) as engine:
            export_ansible(engine, self._arguments.dir, self.outcome)

    def check(self) -> None:
        with self._engine(self._profile()) as engine:
            plan = engine.plan(self._steps())
            _tell_unfinished(engine)
            if self._arguments.steps is None:
                audited = less_access.for_the_network_team(
                    engine.profile, engine.worked_out(lambda site: list(audit(site)))
                )
                audited = open_points.with_acceptances(engine.profile, audited)
                plan.findings = list(dict.fromkeys([*audited, *plan.findings]))
            self._take(engine, plan, end_state.by_hand(plan.changes))
            self._show_fabric(engine)
            self.outcome.as_required = all(c.leaves_only_a_doubt for c in plan.changes) and not plan.has_errors

    def preflight(self) -> None:
        with self._engine(self._profile()) as engine:
            preflight(engine, self._steps(), self._testing, self.outcome, self._arguments.json)

    def apply(self) -> None:
        with self._engine(self._profile()) as engine:
            self._apply(engine, self._steps())

    def test(self) -> None:
        with self._engine(self._profile()) as engine:
            self._steps()
            self._test(engine)

    def replay(self) -> None:
        with self._engine(self._profile()) as engine:
            steps = self._steps()
            check = BeforeReplay(engine, steps, self._testing, self._terminal, self.outcome)
            self._apply(engine, steps, None if self._arguments.no_preflight else check)
            if not self.outcome.as_required or engine.fleet.errors:
                self.outcome.summary.append("The test was not run.")
            elif self._testing:
                self._test(engine)
        if engine.journal:
            self._report(engine.journal)

    def report(self) -> None:
        journal = self._journal(lambda journal: bool(journal.fingerprints or journal.last_test), "there is no run yet")
        self.outcome.open_points = self._report(journal)

    def diagnose(self) -> None:
        diagnose(self._arguments.files, self.outcome)

    def _report(self, journal: Journal) -> list[OpenPoint]:
        handover = gather(journal)
        paths = write_handover(handover, self._arguments.dir or journal.folder, self._arguments.lang)
        self.outcome.run, self.outcome.simulated = journal.id, journal.simulated
        self.outcome.extra["report"] = {kind: str(path) for kind, path in paths.items()}
        self.outcome.summary.append(f"Report: {paths['html']}")
        return handover.open_points

    def watch(self) -> None:
        arguments, profile = self._arguments, self._profile()
        if sys.stdout.isatty() and self._terminal.present and not arguments.json:
            from roce_tui.screens.watch import Watch

            Watch(profile, arguments.limit, arguments.seconds).run_to_end()
            return
        samples = self.outcome.extra["samples"] = []

        def on_frame(frame: Frame) -> None:
            if arguments.json:
                samples.append(asdict(frame))
            else:
                print(printable(text_output.frame(frame)), flush=True)
                if streams.output_is_lost():
                    raise Stopped

        with self._engine(profile) as engine:
            try:
                watch(engine, on_frame, arguments.seconds or (5 if arguments.json else None))
            except Stopped:
                return  # how watching usually ends

    def runs(self) -> None:
        history = History()
        listed = [_describe(run) for run in history.runs]
        self.outcome.extra["runs"] = listed
        self.outcome.summary = [
            f"{run['id']}  {run['command']:<8} {run['state']:<11} {run['site']}: "
            f"{counted(run['in_effect'], 'change')} in effect{' (simulated)' * run['simulated']}"
            for run in listed
        ] or ["There are no runs yet."]
        self.outcome.extra["unreadable"] = [{"id": run, "message": text} for run, text in history.damaged.items()]
        _warn_of_damage(history)

    def resume(self) -> None:
        journal = self._journal(lambda journal: journal.unfinished or journal.test_cut_short, "no run is unfinished")
        if journal.test_cut_short or journal.shapers_left:
            with self._engine(self._profile_of(journal)) as engine:
                self._roll_back(engine, Tidying(engine, journal))
            self.outcome.summary.append("The test was interrupted, and proves nothing. Run `roce-tui test` again.")
            if journal.outcome in ("done", "undone") or not self.outcome.as_required:
                return
        if journal.undoing:
            raise BadInput(f"run {journal.id} was being undone; finish that with `roce-tui rollback {journal.id}`")
        if journal.outcome == "done":
            raise BadInput(f"run {journal.id} is finished, so there is nothing to resume")
        with self._engine(self._profile_of(journal), journal.limit) as engine:
            engine.attach(journal)
            self._apply(engine, self._steps(journal.steps))

    def rollback(self) -> None:
        journal = self._journal(lambda journal: bool(journal.changes_in_effect), "no run has changes to undo")
        with self._engine(self._profile_of(journal)) as engine:
            self._roll_back(engine, Rollback(engine, journal, self._steps()))

    def _profile(self) -> Profile:
        path: Path = self._arguments.profile
        return anchored(read_profile(path), path.parent)

    def _profile_of(self, journal: Journal) -> Profile:
        return journal.profile().knowing(self._profile()) if self._arguments.profile else journal.profile()

    @property
    def _testing(self) -> bool:
        names = self._arguments.steps
        return names is None or "traffic" in map(str.lower, names)

    def _steps(self, default: Sequence[str] | None = None) -> tuple[Step, ...]:
        names = self._arguments.steps or default
        if self._arguments.command in ("test", "replay", "preflight"):
            names = names and [name for name in names if name.lower() != "traffic"]
        return catalog.select(names)

    def _journal(self, applies: Callable[[RunSummary], bool], otherwise: str) -> Journal:
        journal = Journal.load(self._arguments.run) if self._arguments.run else _latest(applies, otherwise)
        if not journal.profiles:
            raise BadInput(f"run {journal.id} ended before it did anything")
        _tell(journal)
        return journal

    @contextmanager
    def _engine(self, profile: Profile, limit: list[str] | None = None) -> Iterator[Engine]:
        profile = _with_rollout(profile, self._arguments)
        engine = Engine(profile, self._terminal, self._arguments.command, self._arguments.limit or limit)
        if path := getattr(self._arguments, "profile", None):
            engine.profile_path = shlex.quote(str(path))
        outcome, fleet = self.outcome, engine.fleet
        try:
            with _stopping_on_signals(fleet.stopping):
                yield engine
        finally:
            outcome.run, outcome.simulated = engine.journal.id if engine.journal else None, fleet.simulated
            outcome.device_errors = list(fleet.errors.values())
            tried = [name for name in engine.devices if name in fleet.opened or name in fleet.errors]
            outcome.devices = {name: not isinstance(fleet.errors.get(name), Unreachable) for name in tried}
            outcome.extra["switch_access"] = less_access.by_switch(engine.profile)
            outcome.findings = open_points.with_acceptances(engine.profile, outcome.findings)
            outcome.open_points = outcome.open_points or open_points.of_findings(outcome.findings)
            engine.close()
            engine.history.close()  # TRANSITION

    def _take(self, engine: Engine, plan: Plan, left: Iterable[Finding] | None = None) -> None:
        """`left` is what remains to do besides the findings. Without it, the site is not being commissioned."""
        outcome = self.outcome
        outcome.changes, outcome.findings = plan.changes, causes_first(plan.findings)
        if left is not None:
            outcome.open_points = end_state.points(engine, [*outcome.findings, *left])
        tally = Counter(change.status for change in plan.changes)
        outcome.summary.append(", ".join(f"{n} {status}" for status, n in tally.items()) or "No changes.")

    def _show_fabric(self, engine: Engine) -> None:
        for subnet in IbSubnet.of(engine.site):
            self.outcome.extra["fabric"] = topology.as_data(subnet)
            self.outcome.summary[:0] = topology.tree(subnet)

    def _approval(self, verb: str) -> Callable[[Plan], None]:
        def approve(plan: Plan) -> None:
            if plan.to_send:
                if not self._terminal.yes and self._terminal.present:
                    say("\n".join(text_output.changes(plan.changes)))
                self._terminal.approve(f"{verb} {counted(len(plan.to_send), 'change')}?")

        return approve

    def _apply(self, engine: Engine, steps: Sequence[Step], check: Callable[[Plan], None] | None = None) -> None:
        def approve(plan: Plan) -> None:
            if not engine.journal:
                _tell_unfinished(engine)
            if any(step.name.startswith("switch-") for step in steps):
                self._write_requests(engine)
            if check:
                check(plan)
            if plan.to_send and (outline := rollout.RolloutProgress(engine.profile, plan).outline):
                say(outline)
            self._approval("Make")(plan)

        work = Apply(engine, steps)
        try:
            result = end_state.after_apply(engine, steps, work.run(approve))
        except BaseException:
            self._take(engine, work.result)
            raise
        left = end_state.left_to_do(engine, steps, result)
        self._take(engine, result, left)
        end_state.note(engine, steps, left)
        self.outcome.as_required = result.achieved and not result.has_errors
        if engine.journal and engine.journal.in_effect:
            self.outcome.summary.append(f"To undo: roce-tui rollback {engine.journal.id}")

    def _write_requests(self, engine: Engine) -> None:
        if files := change_request.write_requests(engine, getattr(self._arguments, "dir", None)):
            self.outcome.extra["switch_files"] = files
            self.outcome.summary += change_request.where(engine, files)
            if self._terminal.present and not self._terminal.yes:  # before the questions that are about them
                say("\n".join(change_request.where(engine, files)))

    def _roll_back(self, engine: Engine, work: Rollback) -> None:
        try:
            work.run(self._approval("Undo"))
        finally:
            self._take(engine, work.result)
        findings = open_points.with_acceptances(engine.profile, work.result.findings)
        self.outcome.as_required = work.result.achieved and not Plan(findings=findings).has_errors

    def _test(self, engine: Engine) -> None:
        def on_frame(frame: Frame) -> None:
            if frame.gbps is not None:
                say(f"  {frame.elapsed:3.0f} s  {frame.gbps:.2f} Gb/s")

        if not self._terminal.yes and not self._terminal.present:
            raise ConsentMissing("there is no terminal to ask on, so no traffic was sent; add --yes")

        def approve() -> None:
            if not engine.journal and (earlier := engine.history.unfinished(engine.identities)):
                _tell_of_shapers(earlier)
            self._terminal.approve("Fill each link with test traffic?")

        result = run_test(engine, on_frame, approve)
        self.outcome.test, self.outcome.as_required = result, result.passed
        # The test has read the site again, so its findings take the place of those of an apply before it.
        self.outcome.findings, self.outcome.open_points = result.findings, result.open_points


def _with_rollout(profile: Profile, arguments: Namespace) -> Profile:
    given = {key: value for key in Rollout.model_fields if (value := getattr(arguments, key, None)) is not None}
    if not given:
        return profile
    data = profile.as_data()
    return validate_profile(data | {"rollout": data.get("rollout", {}) | given})


@contextmanager
def _stopping_on_signals(stopping: clock.Event) -> Iterator[None]:
    """The first Ctrl-C lets a batch finish and be journalled. The second ends the process.

    A terminal that closes counts as the first, however often it is signalled, unless `nohup` has said to go on.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def stop(number: int, _frame: object) -> None:
        stopping.set()
        signal.signal(number, signal.SIG_DFL)
        say("Stopping once each device has finished what it began. Press Ctrl-C again to stop at once.")

    earlier = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        earlier[signal.SIGHUP] = signal.signal(signal.SIGHUP, lambda *_: stopping.set())
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _describe(journal: RunSummary) -> dict[str, Any]:
    return {
        "id": journal.id,
        "started": journal.started,
        "command": journal.command,
        "site": journal.site,
        "simulated": journal.simulated,
        "state": "running" if journal.running else journal.state,
        "in_effect": journal.changes_in_effect,
        "verdict": journal.last_test and journal.last_test.verdict,
    }


def _latest(applies: Callable[[RunSummary], bool], otherwise: str) -> Journal:
    history = History()
    fitting = list(filter(applies, history.runs))
    for run, problem in history.damaged.items():
        # An earlier run must not be taken for the one that cannot be read.
        if not fitting or may_be_later(run, fitting[-1]):
            raise JournalError(f"{problem}. To work on another run, name it")
    if not fitting:
        raise BadInput(f"{otherwise}; `roce-tui runs` lists them")
    return Journal.load(fitting[-1].id)


def _warn_of_damage(history: History) -> None:
    for problem in history.damaged.values():
        say(f"warning: {problem}")


def _tell_unfinished(engine: Engine) -> None:
    _warn_of_damage(engine.history)
    if earlier := engine.history.unfinished(engine.identities):
        _tell(earlier)
        _tell_of_shapers(earlier)
        say(f"Applying resumes it. To undo it instead, run: roce-tui rollback {earlier.id}")


def _tell_of_shapers(journal: Journal) -> None:
    for entry in journal.shapers_left:
        place = f"{entry.device} {port_title(entry.port)}"
        say(f"An interrupted test may have left {place} slowed. To remove that limit: roce-tui resume {journal.id}")


def _tell(journal: Journal) -> None:
    say(f"Run {journal.id} of {journal.site}: {journal.state}")
    for line in fold_lines(f"  {device}: {state}" for device, state in journal.device_states().items()):
        say(line)
