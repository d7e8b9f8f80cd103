"""Where a switch differs from what its driver expects: what it said, and the profile keys that get past it."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from roce_tui.engine.changes import Change, Rejection
from roce_tui.errors import DeviceError
from roce_tui.findings.catalog.remarks import OutputNotUnderstood
from roce_tui.findings.catalog.switch_commands import LineRejected, QuestionUnanswered
from roce_tui.findings.finding import Finding, OpenPoint
from roce_tui.model.command import CliLine, Reply
from roce_tui.model.setting import SettingSummary
from roce_tui.profile.corrections import PORT, SESSION
from roce_tui.profile.schema import Profile, Switch
from roce_tui.site.site import Site
from roce_tui.switches.base import SwitchDriver
from roce_tui.switches.corrections import text_of
from roce_tui.text.redaction import without_secrets
from roce_tui.transport.questions import Question

MAX_LINES = 60


class RefusedRead(DeviceError):
    """The switch refuses a command without which nothing can be planned."""

    def __init__(self, rejection: Rejection, message: str) -> None:
        super().__init__(rejection.device, message)
        self.rejection = rejection


def rejection_of(change: Change | None, reply: Reply, switch: Switch) -> Rejection:
    def general(text: str) -> str:
        return _for_any_port(re.sub(r"roce-tui-[0-9a-f]{8}", SESSION, text), change.setting.port if change else None)

    sent = text_of(reply.command)
    own = {text_of(line) for line in change.commands} if change else set()
    undoing = [text for line in change.undo if (text := text_of(line)) not in own] if change and sent in own else []
    undo = max(undoing, key=lambda text: SequenceMatcher(None, sent.split(), text.split()).ratio(), default="")
    said = reply.output if isinstance(reply.command, CliLine) else f"{reply.output}\n{reply.errors}"
    return Rejection(
        switch.name,
        general(sent),
        general(undo),
        without_secrets(said.strip() or reply.said),
        without_secrets(reply.help),
        without_secrets(reply.question),
        is_skippable=sent in own,
    )


def _for_any_port(text: str, port: str | None) -> str:
    if not port or port.isdecimal() or " " in port:  # a bare number may as well be a priority
        return text
    return re.sub(rf"(?<![A-Za-z0-9]){re.escape(port)}(?![A-Za-z0-9/])", PORT, text, count=3)


def way_forward(rejection: Rejection, switch: Switch, setting: str, again: str) -> str:
    """For the profile. The wizard has a form for the same."""
    if rejection.question:
        question = Question(rejection.line, rejection.question)
        entry = _flow(**question.entry("yes" if question.is_yes_or_no else "…"))
        return f"To answer it, give {switch.name} `answers: [{entry}]` in the profile, and {again}."
    lines = [_flow(line=switch.uncorrected(line), use="…") for line in (rejection.line, rejection.undo) if line]
    undo = " and its undo" if rejection.undo else ""
    correct = (
        f"Give {switch.name} the right line{undo} in the profile, and {again}: `corrections: [{', '.join(lines)}]`."
    )
    if setting and rejection.is_skippable:
        return f"{correct} If the switch has no such setting, leave it out with `skip: [{setting}]`."
    return correct


def _flow(**values: str) -> str:
    return "{" + ", ".join(f"{key}: {json.dumps(text, ensure_ascii=False)}" for key, text in values.items()) + "}"


def raw_output(state: SwitchDriver, setting: SettingSummary) -> list[str]:
    """What the setting is read from, after the command. Of a long output, the part about the setting's port."""
    reply = state.replies.get(setting.observed.source)
    text = state.running_config.otherwise("")
    if reply:
        text = reply.output if reply.ok else f"{reply.output}\n{reply.errors}"
    lines = [line.rstrip() for line in without_secrets(text).splitlines() if line.strip()]
    if setting.port and len(lines) > MAX_LINES // 3:
        lines = _about(setting.port, lines) or lines
    if len(lines) > MAX_LINES:
        lines[MAX_LINES:] = [f"… and {len(lines) - MAX_LINES} more lines, which are in the transcript"]
    return [f"$ {reply.command}" if reply else "Its configuration:", *lines]


def _about(port: str, lines: Sequence[str]) -> list[str]:
    """The lines that name it, and those indented under them."""
    names, found, depth = re.compile(rf"(?i)(?<![\w/]){re.escape(port)}(?![\d/])"), [], None
    for line in lines:
        indent = len(line) - len(line.lstrip())
        if depth is None or indent <= depth:
            depth = indent if names.search(line) else None
        if depth is not None:
            found.append(line)
    return found


def refused_read(state: SwitchDriver, reason: str) -> Rejection | None:
    """The read that failed for this `reason`, if the switch refused it."""
    reply = state.reply_behind(reason)
    return rejection_of(None, reply, state.spec) if reply and not reply.ok else None


def unreadable(state: SwitchDriver) -> DeviceError:
    name, told = state.spec.name, f"its ports and configuration could not be read: {state.unreadable}"
    if refused := refused_read(state, state.unreadable):
        entry = _flow(line=state.spec.uncorrected(refused.line), use="…")
        return RefusedRead(
            refused, f"{told}. If the switch has another command for it, give it `corrections: [{entry}]`"
        )
    if not (reply := state.reply_behind(state.unreadable)):
        return DeviceError(name, told)
    beginning = " / ".join(without_secrets(reply.output).strip().splitlines()[:3])[:200] or "(nothing)"
    advice = "To go on without reading this switch, give it `access: none`"
    return DeviceError(name, f"{told}. It begins: {beginning}. {advice}")


def is_misread(change: Change, site: Site) -> bool:
    """Whether it failed only by what the driver makes of the switch's output."""
    unread = not change.setting.observed.known and not change.setting.blocked
    failed = change.status == "failed" and not change.rejection and change.device in site.switches
    return failed and (change.reads_otherwise or unread) and not change.by_hand


def findings(site: Site, changes: Iterable[Change]) -> Iterator[Finding]:
    """One for each obstacle on a switch, and not one for each port that meets it."""
    seen = set()
    for change in (change for change in changes if change.status == "failed" and change.device in site.switches):
        state, name, rejection = site.switches[change.device], change.setting.name, change.rejection
        if (obstacle := (change.device, rejection.line if rejection else name)) in seen:
            continue
        if rejection or is_misread(change, site):
            seen.add(obstacle)
            yield of_rejection(rejection, state.spec, name) if rejection else _misread(change, state)


def of_undo(site: Site, changes: Iterable[Change]) -> Iterator[Finding]:
    """An undo is never skipped, and it has no profile of its own to read again."""
    rejections = {(each.device, each.line): each for c in changes if c.status == "failed" and (each := c.rejection)}
    for rejection in (each for each in rejections.values() if each.device in site.switches):
        again = "run `roce-tui rollback --profile PROFILE`"
        yield of_rejection(replace(rejection, undo=""), site.switches[rejection.device].spec, "", again)


def of_rejection(rejection: Rejection, switch: Switch, setting: str, again: str = "run again") -> Finding:
    fix, line = way_forward(rejection, switch, setting, again), without_secrets(rejection.line)
    if rejection.question:
        return QuestionUnanswered.answered_no.at(
            switch.name, None, *rejection.question.splitlines(), fix=fix, line=line
        )
    evidence = (*rejection.reply.splitlines()[:MAX_LINES], *rejection.help.splitlines()[:MAX_LINES])
    return LineRejected.by_switch.at(switch.name, None, *evidence, fix=fix, line=line)


def _misread(change: Change, state: SwitchDriver) -> Finding:
    setting, shown = change.setting, raw_output(state, change.setting)
    case = OutputNotUnderstood.after_change if change.reads_otherwise else OutputNotUnderstood.setting
    return case.at(
        change.device, setting.port, *shown, setting=setting.name, wanted=change.after_text, switch=change.device
    )


def open_points(profile: Profile) -> Iterator[OpenPoint]:
    for switch in profile.switches:
        if switch.corrections:
            summary = "Some lines were corrected on site, and roce-tui takes them to mean the same as its own."
            fix = "Have the switch's owner confirm them. Only a traffic test, and not `check`, shows if they do."
            yield OpenPoint("lines-corrected", switch.name, None, summary, fix)
        if switch.by_eye:
            summary = (
                f"These settings were confirmed by eye, since roce-tui cannot read them: {', '.join(switch.by_eye)}."
            )
            yield OpenPoint("confirmed-by-eye", switch.name, None, summary, "`check` cannot see them drift.")
        if switch.skip:
            summary = f"These settings were left as they were: {', '.join(switch.skip)}."
            yield OpenPoint("setting-skipped", switch.name, None, summary, "Set them by hand, if the switch has them.")
