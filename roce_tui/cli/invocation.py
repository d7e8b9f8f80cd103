"""What the headless commands share: their flags, the engine, and an outcome that is shown however they end."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from roce_tui.cli import text_output
from roce_tui.cli.operator import TerminalOperator, say
from roce_tui.cli.result import Outcome, show
from roce_tui.cli.signals import stopping_on_signals
from roce_tui.engine import end_state, less_access, open_points
from roce_tui.engine.changes import Plan
from roce_tui.engine.engine import Engine
from roce_tui.errors import RoceError, Unreachable
from roce_tui.findings.finding import Finding
from roce_tui.findings.order import causes_first
from roce_tui.i18n import _
from roce_tui.profile.load import anchored, read_profile, validate_profile
from roce_tui.profile.schema import Profile, Rollout
from roce_tui.steps import catalog
from roce_tui.steps.step import Step
from roce_tui.storage import debug_log


@dataclass(frozen=True)
class Flags:
    """Those that mean the same to every command that takes them."""

    profile: Path | None = None
    json: bool = False
    yes: bool = False
    allow: Sequence[str] = ()
    verbose: bool = False
    steps: list[str] | None = None
    limit: list[str] | None = None
    parallel: int | None = None
    canary: int | None = None
    batch: int | None = None
    max_failures: int | None = None


def invoke(command: str, work: Callable[..., None], given: dict[str, Any]) -> int:
    shared = {each.name: given.pop(each.name) for each in fields(Flags) if each.name in given}
    call = Invocation(command, Flags(**shared))
    try:
        work(call, **given)
    except RoceError as error:
        call.outcome.failure = error
    except Exception as error:  # a script still gets its JSON, and with it the changes that were made
        call.outcome.failure = RoceError(debug_log.note_fault(error, f"running `{command}`"))
    return show(call.outcome, call.flags.json)


class Invocation:
    """One run of a headless command."""

    def __init__(self, command: str, flags: Flags) -> None:
        self.command = command
        self.flags = flags
        self.outcome = Outcome()
        self.terminal = TerminalOperator(flags.yes, flags.allow, flags.verbose)

    @property
    def profile_path(self) -> Path:
        assert self.flags.profile
        return self.flags.profile

    def profile(self) -> Profile:
        return anchored(read_profile(self.profile_path), self.profile_path.parent)

    def steps(self, default: Sequence[str] | None = None) -> tuple[Step, ...]:
        return catalog.select(self.flags.steps or default)

    def steps_before_traffic(self) -> tuple[Step, ...]:
        """For a command whose --steps may also name `traffic`."""
        names = self.flags.steps
        return catalog.select(names and [name for name in names if name.lower() != "traffic"])

    @property
    def wants_traffic(self) -> bool:
        return self.flags.steps is None or "traffic" in map(str.lower, self.flags.steps)

    @contextmanager
    def engine(self, profile: Profile | None = None, limit: list[str] | None = None) -> Iterator[Engine]:
        """By default for PROFILE. What became of the devices goes into the outcome, also after a failure."""
        profile = self._with_rollout(profile or self.profile())
        engine = Engine(profile, self.terminal, self.command, self.flags.limit or limit)
        if self.flags.profile:
            engine.profile_path = shlex.quote(str(self.flags.profile))
        outcome, sessions = self.outcome, engine.sessions
        try:
            with stopping_on_signals(sessions.stopping):
                yield engine
        finally:
            outcome.run, outcome.simulated = engine.journal.id if engine.journal else None, sessions.simulated
            outcome.device_errors = list(sessions.errors.values())
            tried = [name for name in engine.devices if name in sessions.opened or name in sessions.errors]
            outcome.devices = {name: not isinstance(sessions.errors.get(name), Unreachable) for name in tried}
            outcome.extra["switch_access"] = less_access.by_switch(engine.profile)
            outcome.findings = open_points.with_acceptances(engine.profile, outcome.findings)
            outcome.open_points = outcome.open_points or open_points.of_findings(outcome.findings)
            engine.close()

    def record(self, engine: Engine, plan: Plan, left: Iterable[Finding] | None = None) -> None:
        """`left` is what remains to do besides the findings. Without it, the site is not being commissioned."""
        outcome = self.outcome
        outcome.changes, outcome.findings = plan.changes, causes_first(plan.findings)
        if left is not None:
            outcome.open_points = end_state.points(engine, [*outcome.findings, *left])
        tally = Counter(change.status for change in plan.changes)
        outcome.summary.append(", ".join(f"{n} {status}" for status, n in tally.items()) or _("No changes."))

    def approve(self, plan: Plan, question: str) -> None:
        if plan.to_send:
            if not self.terminal.yes and self.terminal.present:
                say("\n".join(text_output.changes(plan.changes)))
            self.terminal.approve(question)

    def _with_rollout(self, profile: Profile) -> Profile:
        flags = asdict(self.flags)
        given = {key: flags[key] for key in Rollout.model_fields if flags.get(key) is not None}
        if not given:
            return profile
        data = profile.as_data()
        return validate_profile(data | {"rollout": data.get("rollout", {}) | given})
