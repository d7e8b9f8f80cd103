"""A step that reads the devices, shows observed beside wanted, and applies on Enter."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from roce_tui.display.device_groups import rows_of
from roce_tui.engine import change_request, end_state, less_access
from roce_tui.engine.apply import Apply
from roce_tui.engine.changes import Plan
from roce_tui.engine.engine import Engine
from roce_tui.engine.rollout import RolloutProgress
from roce_tui.errors import ConsentMissing, RoceError
from roce_tui.findings.finding import Finding
from roce_tui.infiniband.subnet import IbSubnet
from roce_tui.infiniband.topology import tree
from roce_tui.screens.dialogs import correct_switch, keep_qos
from roce_tui.screens.dialogs.accept_finding import acceptable, ask_to_accept
from roce_tui.screens.dialogs.basic import plain
from roce_tui.screens.forms import profile_forms
from roce_tui.screens.forms.infiniband import ClassesEdit, classes_view
from roce_tui.screens.forms.profile_forms import Edit
from roce_tui.screens.pages import device_subset
from roce_tui.screens.pages.device_browser import Browser
from roce_tui.screens.pages.page import Offer, Page, StepStatus
from roce_tui.screens.pages.step_rows import Contents
from roce_tui.screens.preflight import WizardPreflight
from roce_tui.screens.wizard_state import WizardState
from roce_tui.steps import persist, switch
from roce_tui.steps.step import Step
from roce_tui.text.phrases import counted
from roce_tui.text.summarize import short_names

_Result = tuple[Plan, RoceError | None, Contents]
_CHANGED = "The devices have changed since this was shown, so nothing was sent. Look again."
_AFTER_STOP = "Mend the cause and press r, pick other hosts with /, or undo the step with u."


class StepPage(Page):
    BINDINGS = [
        Binding("f", "retry_failed", "Failed", id="step.retry-failed"),
        Binding("a", "accept", show=False, id="step.accept"),
        Binding("k", "keep_qos", show=False, id="step.keep-qos"),
    ]

    def __init__(self, state: WizardState, step: Step, preflight: WizardPreflight) -> None:
        super().__init__(state, step.name, step.title, step.purpose)
        self.step = step
        self._preflight = preflight
        self.plan = Plan()
        self.browser = Browser()
        self._standing: tuple[StepStatus, str, Offer] | None = None

    def compose(self) -> ComposeResult:
        yield Static(self.purpose, classes="purpose")
        yield self.browser

    def focus(self, scroll_visible: bool = True) -> "StepPage":
        self.browser.listing.focus()
        return self

    def enter(self, try_again: bool = False) -> None:
        if not try_again:
            self.browser.widen()
        earlier, scope = self.plan, self.browser.scope
        names = None if scope is None else self._devices(scope)

        def read(engine: Engine) -> _Result:
            if names is None:
                return self._result(engine, self._settled(engine, engine.plan([self.step])))
            return self._result(engine, device_subset.read_again(engine, self.step, earlier, names))

        self.failure = self._standing = None
        self.announce(self.status, "", None)
        self.state.run(read, self._show, self._fail, try_again=try_again and names is None)
        self.focus()

    def edits(self) -> list[Callable[[], Edit | None]]:
        state, name = self.state, self.step.name
        edits: list[Callable[[], Edit | None]] = []
        if name in profile_forms.BY_STEP:
            edits.append(lambda: Edit(state.data, self.title, (), profile_forms.BY_STEP[name]))
        if name in ("ib-fabric", "ib-qos"):
            edits.append(lambda: ClassesEdit(state.data))
        if name == "congestion":
            edits += [lambda: profile_forms.dms_edit(state.data), lambda: profile_forms.tuning_edit(state.data)]
        for steps, section, edit in (
            (("ip", "switch-vlan"), "networks", profile_forms.network_edit),
            (("switch-qos", "persist"), "switches", profile_forms.switch_details_edit),
        ):
            for index in range(len(state.data.get(section, [])) if name in steps else 0):
                edits.append(partial(lambda make, at: make(state.data, at), edit, index))
        return edits

    def action_retry_failed(self) -> None:
        if self._failed and not self.state.worker.busy:
            self.browser.narrow("failed", self._failed)
            self.enter(try_again=True)

    def action_accept(self) -> None:
        if not self.state.worker.busy:
            ask_to_accept(self, self._findings_in_view, self.enter)

    def action_keep_qos(self) -> None:
        if keep_qos.keepable(self._findings_in_view) and not self.state.worker.busy:
            keep_qos.keep(self, self._findings_in_view, self.enter)

    @property
    def _findings_in_view(self) -> list[Finding]:
        devices, scope = self.browser.contents.overview.devices, self.browser.scope
        return [found for name in (devices if scope is None else scope) for found in devices[name].findings]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "accept":
            return bool(acceptable(self, self._findings_in_view))
        return action != "retry_failed" or bool(self._failed)

    def on_browser_moved(self) -> None:
        if not self.state.worker.busy:
            self._announce()

    @property
    def _failed(self) -> list[str]:
        return self._devices(name for name, device in self.browser.contents.overview.devices.items() if device.failed)

    def _devices(self, names: Iterable[str]) -> list[str]:
        """A finding can also be about a switch that was only discovered."""
        known = set(self.state.engine.devices if self.state.engine else ())
        return [name for name in names if name in known]

    def _settled(self, engine: Engine, plan: Plan) -> Plan:
        """A step that was cut short may have got through. With nothing to apply, its run would never finish."""
        journal = engine.journal
        if plan.changes or plan.lost or not journal or journal.undoing:
            return plan
        if not (journal.unfinished and self.step.name in journal.steps):
            return plan

        def approve(fresh: Plan) -> None:
            if fresh.changes:
                raise RoceError(_CHANGED)

        return Apply(engine, [self.step]).run(approve)

    def _apply(self) -> None:
        earlier, scope = self.plan, self.browser.scope
        names = None if scope is None else self._devices(scope)

        def approve(plan: Plan) -> None:
            if _commands(plan, None) != _commands(earlier, names):
                raise RoceError(_CHANGED)

        def apply(engine: Engine) -> _Result:
            work, result, failure = Apply(engine, [self.step]), None, None
            with device_subset.limited_to(engine, names):
                try:
                    result = end_state.after_apply(engine, [self.step], work.run(approve))
                except ConsentMissing:
                    failure = RoceError("Consent was not given, so that was not sent.")
                except RoceError as error:
                    failure = error
            plan = result or work.result
            if names is not None:
                plan = device_subset.after_applying(engine, self.step, earlier, plan, names)
            return self._result(engine, plan, failure)

        self.announce("planned", "", None)
        send = partial(self.state.run, apply, self._show, self._fail, changing=True)
        self._preflight.before_changing(names, send, self._announce, self._fail)

    def _result(self, engine: Engine, plan: Plan, failure: RoceError | None = None) -> _Result:
        """On the engine's thread, since it takes time in step with the site."""
        if self.step is persist.STEP:  # which comes after the test, and so after the findings that the test stored
            end_state.note(engine, [self.step], end_state.left_to_do(engine, [self.step], plan))
        # What this step is about to put right is not news.
        sending = bool(plan.to_send)
        findings = [found for found in plan.findings if not (sending and found.fix.startswith("Apply the"))]
        findings = [replace(found, fix=_AFTER_STOP) if found.id == "rollout-stopped" else found for found in findings]
        subnets = IbSubnet.of(engine.site) if self.step.name == "ib-fabric" and not failure else ()
        lines = [plain(line, "dim" * ("lanes" in line and "←" not in line)) for each in subnets for line in tree(each)]
        errors = list(dict.fromkeys([*filter(None, [failure]), *engine.fleet.errors.values()]))
        preface = classes_view(engine.profile.infiniband) if self.step.name == "ib-qos" else []
        if self.step in (switch.QOS, switch.VLAN) and not failure:
            preface += [
                plain(line, "bold") for line in change_request.where(engine, change_request.write_requests(engine))
            ]
        if sending and (outline := RolloutProgress(engine.profile, plan).outline):
            preface.append(plain(outline, "italic"))
        if keep_qos.keepable(findings):
            preface.append(plain(keep_qos.HINT, "bold"))
        if not sending and any(found.severity == "error" for found in acceptable(self, findings)):
            preface.append(plain("To go on with a fault, press a and give a reason.", "italic"))
        return plan, failure, Contents(rows_of(plan), findings, errors, lines, preface)

    def _fail(self, error: RoceError) -> None:
        self._show((Plan(), error, Contents(errors=list(dict.fromkeys([error, *self.errors])))))

    def _show(self, result: _Result) -> None:
        self.plan, self.failure, contents = result
        self.browser.show(contents)
        self._standing = self._verdict(self.plan)
        self._announce()

    def _announce(self) -> None:
        """The step's state is that of the whole site. Enter acts on the devices that are in view, and on no other."""
        if not self._standing:
            return
        status, headline, offer = self._standing
        if (scope := self.browser.scope) is not None:
            devices = [self.browser.contents.overview.devices[name] for name in scope]
            count, whom = sum(device.tally["planned"] for device in devices), short_names(scope)
            offer = Offer("Show all again", self.browser.widen)
            if count:
                offer = Offer(f"Apply {counted(count, 'change')} to {whom} alone", self._apply)
            elif any(device.failed or device.state == "skipped" for device in devices):
                offer = Offer(f"Read {whom} again", lambda: self.enter(try_again=True))
        self.announce(status, headline, offer)

    def _verdict(self, plan: Plan) -> tuple[StepStatus, str, Offer]:
        statuses = {change.status for change in plan.changes if not change.accepted}
        retry, failed = Offer("Read again", lambda: self.enter(try_again=True)), self._failed
        if way_on := correct_switch.offer(self, plan.changes, self.errors):
            return "failed", "The switch differs from what was expected; s skips it", way_on
        if to_send := plan.to_send:
            count = counted(len(to_send), "change")
            headline = f"{count} to make" + f"; {short_names(failed)} failed" * bool(self.errors and failed)
            return "failed" if self.errors else "planned", headline, Offer(f"Apply {count}", self._apply)
        if not self.errors and "failed" not in statuses and less_access.unready(plan.findings):
            return "failed", "Waits for the network team; s skips it", retry
        wrong = self.failure or plan.has_errors or {"failed", "undone"} & statuses
        if (wrong or self.errors) and not self.failure and failed and plan.settings:
            whom = short_names(failed)
            if not wrong and not {"skipped", "unverified"} & statuses:
                return "failed", f"Not done on {whom}; f retries", Offer(f"Go on without {whom}", self.skip)
            if self.browser.contents.overview.crowded:
                waiting = {change.device for change in plan.changes if change.status == "skipped"} - set(failed)
                left = f"; {len(waiting)} more not done" * bool(waiting)
                return "failed", f"Failed on {whom}{left}; s skips it", Offer(f"Retry {whom}", self.action_retry_failed)
        if wrong or self.errors:
            return "failed", "Not done; s skips it", retry
        if "unverified" in statuses:
            return "unverified", "Sent, but not read back", Offer("Accept it unverified", self._apply)
        if "skipped" in statuses:
            return "failed", "Not done; s skips it", retry
        if "deferred" in statuses:
            return "deferred", "Waits for another step; the wizard comes back to it", self.next_offer
        if "requested" in statuses:
            return "warning", "The rest is for the network team", self.next_offer
        if not plan.settings:
            return "skipped", "Does not apply: no device here has such settings", self.next_offer
        return *self._success(plan), self.next_offer

    def _success(self, plan: Plan) -> tuple[StepStatus, str]:
        doubtful = [setting for setting in plan.settings if not setting.met]
        if doubtful:
            return "unverified", f"{counted(len(doubtful), 'setting')} accepted unverified"
        return _done(plan, plan.findings)

    def restate(self, findings: Sequence[Finding]) -> None:
        """For a step with nothing left to change, whose findings a later step may have cured."""
        if not any(found.severity == "error" for found in findings):
            self.status, self.headline = _done(self.plan, findings)


def _done(plan: Plan, findings: Sequence[Finding]) -> tuple[StepStatus, str]:
    made = sum(change.status == "verified" for change in plan.changes)
    headline = f"{counted(made, 'change')} made and read back" if made else "Nothing to change"
    notes = sum(found.severity == "warning" or found.id == "switch-needs-input" for found in findings)
    return ("warning", f"{headline}; {counted(notes, 'note')}") if notes else ("verified", headline)


def _commands(plan: Plan, names: Collection[str] | None) -> dict[str, list[str]]:
    commands: dict[str, list[str]] = {}
    for change in plan.to_send:
        commands.setdefault(change.device, []).extend(map(str, change.commands))
    return {name: own for name, own in commands.items() if names is None or name in names}
