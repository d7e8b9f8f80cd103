"""Trying a switch's planned lines in a candidate configuration, which is then discarded."""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from roce_tui import clock
from roce_tui.engine import locks, obstacles
from roce_tui.engine.changes import Change
from roce_tui.engine.engine import Engine
from roce_tui.engine.push_host import RECONNECT_SECONDS
from roce_tui.errors import LoginRefused, Unreachable
from roce_tui.findings.catalog.preflight import CandidateIncomplete, CandidateLeft, CandidateRefused, Locked
from roce_tui.findings.finding import Finding
from roce_tui.model.command import CliLine, Command, Reply
from roce_tui.model.setting import Stage
from roce_tui.preflight.result import Candidate
from roce_tui.switches.base import SwitchDriver, Transaction
from roce_tui.switches.corrections import corrected
from roce_tui.text.phrases import counted
from roce_tui.text.summarize import grouped


@dataclass
class CandidateResults:
    candidates: list[Candidate] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class _Line:
    change: Change
    command: Command
    inside: tuple[Command, ...]  # the lines that opened the blocks around it


def try_all(engine: Engine, changes: Sequence[Change], locked: bool, may_try: bool) -> CandidateResults:
    """`may_try` is false while another run may be staging changes of its own."""
    tried, sessions = CandidateResults(), engine.sessions
    names = [name for name in engine.devices if name in engine.site.switches and name not in sessions.errors]
    planned = {own[0].device: own for own in grouped(changes, lambda change: change.device)}
    with locks.holding_free_switches(sessions, names if may_try and not locked else ()) as held:
        tried.findings += [Locked.from_here.at(name, None) for name in held]

        def try_one(name: str) -> CandidateResults:
            return _try(engine, engine.site.switches[name], planned[name], may_try and not held)

        for one in sessions.each([name for name in names if name in planned], try_one).values():
            tried.candidates += one.candidates
            tried.findings += one.findings
    return tried


def _try(engine: Engine, switch: SwitchDriver, changes: Sequence[Change], may_try: bool) -> CandidateResults:
    name = switch.spec.name
    if switch.spec.is_by_hand or switch.spec.is_read_only:
        return CandidateResults([Candidate(name, "not-tried", "a person configures this switch, so no line was tried")])
    transaction = switch.transaction(f"roce-tui-{secrets.token_hex(4)}", engine.profile.undo_after)
    if not transaction or not transaction.commit:  # its lines take effect as they are typed
        title = engine.sessions.platforms[name].title
        summary = f"{title} has no candidate configuration that takes these lines, so they were not tried"
        return CandidateResults([Candidate(name, "unsupported", summary)])
    if corrected(transaction.begin, switch.spec) != list(transaction.begin):
        summary = "the profile corrects the line that opens the candidate configuration, so no line was tried"
        return CandidateResults([Candidate(name, "not-tried", summary)])
    if not may_try:
        return CandidateResults([Candidate(name, "not-tried", "the lines are tried once the run can take its locks")])
    lines = list(_lines(switch, changes))
    return _CandidateSession(engine, switch, transaction, lines).run() if lines else CandidateResults()


def _lines(switch: SwitchDriver, changes: Sequence[Change]) -> Iterator[_Line]:
    """In the order of the run, and only up to a command that cannot be staged, since the rest may depend on it."""
    for change in sorted(changes, key=lambda change: change.setting.stage):
        if change.setting.stage == Stage.PERSISTENCE or not all(map(switch.stages, change.commands)):
            return
        inside: tuple[Command, ...] = ()
        for command in change.commands:
            yield _Line(change, command, inside)
            if _enters(command):
                inside = (*inside, command)
            elif isinstance(command, CliLine) and command.exits:
                inside = inside[:-1]


def _enters(command: Command) -> bool:
    return isinstance(command, CliLine) and command.enters


class _CandidateSession:
    """One switch's lines, typed into its candidate configuration and discarded."""

    def __init__(self, engine: Engine, switch: SwitchDriver, transaction: Transaction, lines: list[_Line]) -> None:
        self._engine, self._switch, self._transaction, self._lines = engine, switch, transaction, lines
        self._name, self._sessions = switch.spec.name, engine.sessions
        self._rejected: list[tuple[_Line, Reply]] = []
        self._findings: list[Finding] = []
        self._count = 0  # of the lines that were answered
        self._cut_short = ""

    def run(self) -> CandidateResults:
        self._engine.operator.progress(f"Preflight: trying {counted(len(self._lines), 'line')} on {self._name}")
        self._sessions.pause(0)
        try:
            self._stage()
        except LoginRefused:
            raise
        except Unreachable as error:
            self._cut_short = error.message
            self._findings.append(CandidateIncomplete.cut_off.at(self._name, None, problem=error.message.rstrip(".")))
        finally:
            self._discard()
        self._findings += self._rejections()
        return CandidateResults([self._candidate()], self._findings)

    def _stage(self) -> None:
        """A session stops at a rejected line, so it is taken up again after that line, inside the same blocks."""
        left, begin = self._lines, self._transaction.begin
        opening = [*begin, *self._switch.record([line.command for line in left])]
        while left:
            if self._sessions.stopping.is_set():
                self._cut_short = "it was stopped"
                return
            replies = list(self._sessions.session(self._name).write([*opening, *(line.command for line in left)]))
            answered = len(replies) - len(opening)
            self._count += max(answered, 0)
            if replies[-1].ok:
                return
            if answered <= 0:
                self._not_opened(replies[-1])
                return
            rejected, left = left[answered - 1], left[answered:]
            self._rejected.append((rejected, replies[-1]))
            while left and _enters(rejected.command) and len(left[0].inside) > len(rejected.inside):
                left = left[1:]  # outside their block, its lines could mean something else
            opening = [*filter(_enters, begin), *(left[0].inside if left else ())]

    def _not_opened(self, reply: Reply) -> None:
        self._cut_short = reply.complaint
        if not self._rejected:
            problem, correction = reply.complaint.rstrip("."), self._how_to_correct(reply)
            self._findings.append(
                CandidateRefused.not_opened.at(self._name, None, problem=problem, correction=correction)
            )

    def _how_to_correct(self, reply: Reply) -> str:
        spec = self._switch.spec
        return obstacles.way_forward(obstacles.rejection_of(None, reply, spec), spec, "", "run again")

    def _discard(self) -> None:
        """It counts as done only when the switch reads as it did before."""
        abort = corrected(self._transaction.abort, self._switch.spec)
        by_hand = ", then ".join(f"`{command}`" for command in abort)
        for is_last in (False, True):
            try:
                refused = [reply for reply in self._sessions.session(self._name).write(abort) if not reply.ok]
                now = self._engine.read_switch(self._name)
                break
            except LoginRefused:
                raise
            except Unreachable as error:
                if is_last or not self._log_in_again():
                    left = f"The lines that were being tried are not in effect; to discard them, run {by_hand}"
                    raise Unreachable(self._name, f"{error.message}. {left}") from None
        before, after = (set(state.running_config.otherwise("").splitlines()) for state in (self._switch, now))
        if not (new := sorted(after - before)[:6]):
            self._engine.site.switches[self._name].running_config = now.running_config
        elif refused:
            problem, correction = refused[0].complaint.rstrip("."), self._how_to_correct(refused[0])
            self._findings.append(
                CandidateLeft.still_staged.at(
                    self._name, None, *new, problem=problem, abort=by_hand, correction=correction
                )
            )
        else:
            self._findings.append(CandidateLeft.differs.at(self._name, None, *new, abort=by_hand))

    def _log_in_again(self) -> bool:
        """Also after Ctrl-C, which would end the sessions' own wait."""
        start = clock.now()
        while clock.now() - start < RECONNECT_SECONDS:
            if self._sessions.log_in_again(self._name, -1):
                return True
            clock.sleep(2)
        return False

    def _rejections(self) -> Iterator[Finding]:
        """A line that is rejected on every port is one blocker."""
        spec = self._switch.spec
        met = [(obstacles.rejection_of(line.change, reply, spec), line.change) for line, reply in self._rejected]
        for (rejection, change), *_ in grouped(met, lambda each: each[0].line):
            yield obstacles.of_rejection(rejection, spec, change.setting.name)

    def _candidate(self) -> Candidate:
        name, count = self._name, counted(self._count, "line")
        if self._rejected:
            return Candidate(name, "rejected", f"{len(self._rejected)} of {count} rejected", self._count)
        if self._cut_short:
            return Candidate(name, "incomplete", f"not all lines were tried: {self._cut_short}", self._count)
        return Candidate(
            name, "accepted", f"{count} accepted in a candidate configuration, then discarded", self._count
        )
