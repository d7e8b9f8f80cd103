"""Sending a switch its changes inside the platform's own commit confirm, where it has one."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from roce_tui import clock
from roce_tui.engine import collect, commit_questions, obstacles, push_host
from roce_tui.engine.changes import Change
from roce_tui.engine.push_host import Delivery
from roce_tui.engine.sessions import Sessions
from roce_tui.errors import LoginRefused, Unreachable
from roce_tui.model.command import Command, Reply, command
from roce_tui.model.setting import Stage
from roce_tui.switches.base import Commit, SwitchDriver, Transaction
from roce_tui.switches.corrections import corrected


def deliver_to_switch(
    sessions: Sessions, switch: SwitchDriver, changes: Sequence[Change], agreed: set[str] | None = None
) -> Delivery:
    """`agreed` collects the switch's questions that got a yes, for a caller that must not have them asked twice."""
    saves = changes[0].setting.stage == Stage.PERSISTENCE
    seconds = sessions.profile.undo_after + push_host.link_seconds(sessions, changes)
    transaction = None if saves else switch.transaction(f"roce-tui-{secrets.token_hex(4)}", seconds)
    if transaction:
        sent = _Sending(sessions, switch, changes, transaction).run(set() if agreed is None else agreed)
    else:
        sent = push_host.deliver(sessions, switch.spec.name, changes, "")
    for change in (change for change in changes if change.key in sent.rejected and not change.by_hand):
        if sent.refusal:
            refusal = with_help(sessions, switch.spec.name, sent.refusal)
            change.rejection = obstacles.rejection_of(change, refusal, switch.spec)
    return sent


def with_help(sessions: Sessions, device: str, refusal: Reply) -> Reply:
    """A Linux switch has no `?`. Its programs print their help for the most words of the line that they know."""
    argv = refusal.command.argv
    if not (option := sessions.platforms[device].help_options.get(argv[0])):
        return refusal
    with suppress(Unreachable):  # the refusal matters more
        for count in range(len(argv) - 1, 0, -1):
            (reply,) = sessions.session(device).read([command(*argv[:count], option, timeout=30)])
            if reply.ok and reply.output.strip():
                return replace(refusal, help=f"$ {reply.command}\n{reply.output}")
    return refusal


class _Sending:
    """One transaction on a switch: stage, commit, log in again, confirm."""

    def __init__(
        self, sessions: Sessions, switch: SwitchDriver, changes: Sequence[Change], transaction: Transaction
    ) -> None:
        self._sessions, self._changes, self._transaction = sessions, changes, transaction
        self._spec, self._device, self._timed = switch.spec, switch.spec.name, switch.has_timer
        self._platform = switch.platform
        record = switch.record([line for change in changes for line in change.commands])
        self._opening = corrected([*transaction.begin, *record], switch.spec)
        self._seconds = sessions.profile.undo_after + push_host.link_seconds(sessions, changes)
        self._danger = next(filter(None, (change.timed_undo for change in changes)), "")
        self._unknown_command: Reply | None = None

    def run(self, agreed: set[str]) -> Delivery:
        """A yes is for one question. So the switch is told no once more, in case that has changed meanwhile."""
        operator = self._sessions.operator
        while isinstance(result := self._attempt(self._transaction.commit), Commit) and result.instead:
            if not (question := result.question) or question.text in agreed:
                if self._danger and (refusal := commit_questions.risks_lock_out(operator, self._spec, self._danger)):
                    return self._abort(self._all_refused(refusal))
                result = self._attempt(result.instead)
                break
            self._write(self._transaction.abort)  # nothing stays staged while a person thinks
            if refusal := commit_questions.objection(operator, self._spec, question):
                return self._all_refused(refusal)
            agreed.add(question.text)
        return self._commit_refused(result.refusal) if isinstance(result, Commit) else result

    def _attempt(self, commit: Sequence[Command]) -> Delivery | Commit:
        """A `Commit` where the batch was staged, and did not go live."""
        staged = push_host.send(self._sessions, self._device, self._changes, first=self._opening)
        if staged.rejected or staged.cut_off:
            return self._abort(staged)
        start = clock.now()
        try:
            replies = self._replies(commit)
        except LoginRefused:
            raise
        except Unreachable:  # the change itself may have cut the session; a new login tells
            replies = []
        # After a refusal the session is still there, and no timer is waited for.
        if any(not reply.ok for reply in replies) and (outcome := self._outcome(replies)).refusal:
            return outcome
        if self._timed and not self._logged_in_again(start + self._seconds - self._sessions.profile.undo_after / 4):
            return self._await_undo()
        try:
            if (outcome := self._outcome(replies)).refusal:
                return outcome
            refusal = self._write(outcome.confirm)
        except LoginRefused:
            raise
        except Unreachable as error:
            return self._reconnected(Delivery(cut_off=error.message))
        # Without a timer, confirming only tidies up.
        return self._commit_refused(refusal) if refusal and self._timed else Delivery()

    def _outcome(self, replies: Sequence[Reply]) -> Commit:
        if judge := self._transaction.outcome:
            return collect.read(self._sessions, self._device, partial(judge, replies))
        return Commit(_complaint(replies), self._transaction.confirm)

    def _replies(self, commands: Sequence[Command]) -> list[Reply]:
        replies = list(self._sessions.session(self._device).write(corrected(commands, self._spec))) if commands else []
        # A commit is also refused for what it holds, which no other spelling would cure.
        if (
            replies
            and not replies[-1].ok
            and self._platform.unknown_command.search(replies[-1].output + replies[-1].errors)
        ):
            self._unknown_command = replies[-1]
        return replies

    def _write(self, commands: Sequence[Command]) -> str:
        return _complaint(self._replies(commands))

    def _all_refused(self, refusal: str) -> Delivery:
        return Delivery({change.key: refusal for change in self._changes})

    def _commit_refused(self, refusal: str) -> Delivery:
        return self._abort(replace(self._all_refused(refusal), refusal=self._unknown_command))

    def _abort(self, outcome: Delivery) -> Delivery:
        if outcome.cut_off:
            self._reconnected(outcome)
        if refusal := self._write(self._transaction.abort):
            self._sessions.operator.transcript(
                self._device, "note", f"the changes may not have been taken back: {refusal}"
            )
        if outcome.rejected:
            outcome.taken_back = {change.key for change in self._changes} - outcome.rejected.keys() - outcome.unsent
            outcome.unsent |= outcome.taken_back
        return outcome

    def _reconnected(self, outcome: Delivery) -> Delivery:
        patience = self._seconds * 2 if self._danger else push_host.RECONNECT_SECONDS
        if not self._sessions.log_in_again(self._device, patience):
            raise Unreachable(self._device, f"{outcome.cut_off}. {push_host.AFTER_CUT_OFF}")
        return outcome

    def _logged_in_again(self, deadline: float) -> bool:
        """Where a port is known to carry a session, to every device: any of them may lie behind it."""
        sessions, names = self._sessions, [self._device]
        if self._danger:
            names += [name for name in sessions.opened if name != self._device and name not in sessions.errors]
            sessions.drop_jumps()
        try:
            return all(sessions.log_in_again(name, deadline - clock.now()) for name in names)
        except Unreachable:
            return False

    def _await_undo(self) -> Delivery:
        """Reading the switch afterwards waits for its timer."""
        if not self._sessions.log_in_again(self._device, self._seconds * 2):
            raise Unreachable(self._device, "has not come back after its timed undo; use its console")
        return Delivery(undone_by_timer=True)


def _complaint(replies: Sequence[Reply]) -> str:
    return next((reply.complaint for reply in replies if not reply.ok), "")
