"""What the profile says of one switch, laid over any driver: corrected lines, and settings that it cannot judge."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from roce_tui.model.command import CliLine, Command, Instruction, Reply, RunCommand
from roce_tui.model.setting import Setting
from roce_tui.profile.schema import Switch
from roce_tui.profile.values import KEEP
from roce_tui.switches.base import SwitchDriver
from roce_tui.switches.platform import Platform


def text_of(command: Command) -> str:
    """As a correction names it."""
    return " ".join(command.argv) if isinstance(command, CliLine) else command.words


def corrected(commands: Iterable[Command], switch: Switch) -> list[Command]:
    return [_corrected(command, switch) for command in commands] if switch.corrections else list(commands)


def _corrected(command: Command, switch: Switch) -> Command:
    text = text_of(command)
    if isinstance(command, Instruction) or (use := switch.corrected(text)) == text:
        return command
    return replace(command, argv=(use,) if isinstance(command, CliLine) else tuple(shlex.split(use)))


def read_switch(platform: Platform, switch: Switch, named_ports: Sequence[str], ask: RunCommand) -> SwitchDriver:
    """The driver sees each corrected line in the form that it knows. The copy of the configuration stays as shown."""
    replies: dict[str, Reply] = {}

    def as_shown(command: Command) -> Reply:
        reply = replies[str(command)] = ask(command)
        return reply

    def as_expected(command: Command) -> Reply:
        reply = ask(command)  # its spacing stays, because a file's checksum may cover it
        return replace(reply, output=re.sub(r"\S(?:.*\S)?", lambda line: switch.uncorrected(line[0]), reply.output))

    state = platform.read(switch, named_ports, as_shown)
    if switch.corrections:
        state, shown = platform.read(switch, named_ports, as_expected), state
        state.running_config = shown.running_config if shown.running_config.known else state.running_config
    if state.has_timer and any(re.search(rf"\b{state.commit_word}\b", each.line) for each in switch.corrections):
        state.has_timer = False  # the correction may have dropped it
    state.replies = replies
    return state


def is_named(name: str, names: Iterable[str]) -> bool:
    """SONiC's `PFC watchdog` is `pfc-watchdog` elsewhere."""
    return any(name.lower().replace(" ", "-") == each.lower().replace(" ", "-") for each in names)


def adjust(setting: Setting, switch: Switch) -> Setting:
    if switch.corrections and (move := setting.move):

        def corrected_move(old: Any, new: Any) -> Sequence[Command]:
            return corrected(move(old, new), switch)

        setting.move = corrected_move
    skipped, by_eye = is_named(setting.name, switch.skip), is_named(setting.name, switch.by_eye)
    if setting.met or not (skipped or by_eye):
        return setting
    if setting.saves_config and not setting.observed.known:  # saving has no old value to restore
        setting.read_back.assumed_value = False
    # Nothing is sent over a value that is not known, since it could not be undone.
    if skipped or not (setting.observed.known or setting.doubtful):
        setting.wanted = KEEP
    else:  # it is sent, and what the switch then shows is put to the engineer
        setting.read_back.assumed_value = setting.read_back.assumed_value if setting.doubtful else None
        setting.read_back.shown_plainly, setting.read_back.by_eye = False, True
    return setting
