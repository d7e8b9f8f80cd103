"""One batch as one revision: what NVUE asks before it applies, and what has become of the revision."""

import re
from collections.abc import Sequence
from dataclasses import replace

from roce_tui.i18n import _
from roce_tui.model.command import Command, Reply, RunCommand, command
from roce_tui.model.fact import parsed
from roce_tui.switches.base import Commit, CommitQuestion, Transaction
from roce_tui.switches.cumulus import files, parsers
from roce_tui.switches.cumulus.facts import RECORD, REVISIONS, CumulusFacts
from roce_tui.text.redaction import without_secrets

APPLY_SECONDS = 180
COPIES = "/var/backups/roce-tui"
DETACH = command("nv", "config", "detach")
FORGET = replace(command("rm", "-f", RECORD), accepts=(0, 1))
_SURE = "Are you sure? [y/N]"
_DECLINED = re.compile(r"(?m)^.*(?:(?:Declined|Aborted) apply after warnings|Are you sure\?).*")
_NOT_APPLIED = re.compile(r"pending|detached|ays|invalid|\w+_(?:no|fail|error)")


def question_in(text: str) -> CommitQuestion:
    """From what an apply printed before it asked."""
    warnings = " ".join(without_secrets(_DECLINED.sub("", text)).split())
    paths = files_in(text)
    first_sentence = re.split(r"(?<=\.) | Warning: ", warnings.removeprefix("Warning: "))[0][:100]
    return CommitQuestion(f"{warnings} {_SURE}".strip(), paths[0] if paths else first_sentence or _SURE)


def files_in(text: str) -> list[str]:
    return re.findall(r"(?m)^\s*- (/\S+)\s*$", text)


class NvueApply:
    def __init__(self, reading: CumulusFacts, name: str, seconds: int) -> None:
        self._reading, self._name, self._seconds = reading, name, seconds

    def transaction(self) -> Transaction:
        """The first detach sets aside whatever root has staged since the reading.

        A detached revision may stay `pending`, so an abort keeps the record by which it is known for ours.
        """
        return Transaction([DETACH], [self._apply("--assume-no")], _keep(), [DETACH], self._outcome)

    def _apply(self, answer: str) -> Command:
        return command("nv", "config", "apply", answer, "--confirm", f"{self._seconds}s", timeout=APPLY_SECONDS)

    def _outcome(self, replies: Sequence[Reply], ask: RunCommand) -> Commit:
        """The revision's state decides, since NVUE's exit codes are not documented."""
        revisions = parsed(ask(REVISIONS), parsers.parse_revisions).otherwise({})
        moved = {number: state for number, state in revisions.items() if self._reading.revisions.get(number) != state}
        if waiting := [number for number, state in moved.items() if state == "confirm"]:
            return Commit(confirm=_keep(max(waiting)))
        state = moved[max(moved)] if moved else ""
        if state.startswith("applied"):
            return Commit(confirm=[FORGET])
        return self._not_seen_applied(state, replies[-1] if replies else None, ask)

    def _not_seen_applied(self, state: str, last: Reply | None, ask: RunCommand) -> Commit:
        said = f"{last.output}\n{last.errors}" if last and last.command.argv[0] == "nv" else ""
        if _DECLINED.search(said) or (state.startswith("ays") and said.strip()):
            return self._asked(said, ask)
        if state in ("confirm_no", "confirm_fail"):  # nothing was asked, so the no was taken for the confirmation
            return Commit(self._refusal(said, state), instead=[self._apply("--assume-yes")])
        if last and not last.ok:
            return Commit(self._refusal(said, state) if said else last.complaint)
        if _NOT_APPLIED.fullmatch(state):
            return Commit(self._refusal(said, state))
        return Commit(confirm=_keep())

    def _refusal(self, said: str, state: str) -> str:
        refusal = f"NVUE did not apply the changes{f' (the revision is `{state}`)' if state else ''}"
        return ": ".join(filter(None, (refusal, " ".join(without_secrets(said).split())[:600])))

    def _asked(self, said: str, ask: RunCommand) -> Commit:
        if refusal := files.refusal(self._reading.config, ask, files_in(said)):
            return Commit(refusal)
        question, instead = question_in(said), [self._apply("--assume-yes")]
        if paths := files_in(said):
            archive = f"{COPIES}/{self._name}.tar"
            copy = command("tar", "--ignore-failed-read", "-cf", archive, *paths)
            instead = [command("mkdir", "-p", "-m", "700", COPIES), copy, *instead]
            question = replace(
                question,
                remark=_("The files are first copied to {archive}; rollback does not restore them", archive=archive),
            )
        return Commit(self._refusal(said, ""), question=question, instead=instead)


def _keep(*revision: int) -> list[Command]:
    return [command("nv", "config", "apply", *revision, "--confirm-yes", timeout=APPLY_SECONDS), FORGET]
