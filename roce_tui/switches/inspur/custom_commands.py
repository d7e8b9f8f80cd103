"""Turning a line that the engineer typed into part of the profile."""

import re

from roce_tui.profile.schema import Buffers, ExtraCommand, Switch
from roce_tui.profile.values import KEEP
from roce_tui.switches.inspur.commands import BUFFER_PROFILES, keyword

_CONTEXTS = {
    r"if-ethernet([\d,-]+)": "interface ethernet {}",
    r"if-vlan(\d+)": "interface vlan {}",
    r"vlan(\d+)": "vlan {}",
    r"qos-(scheduler|buffer-profile|queue-profile)-(\S+)": "qos {} {}",
}


def keep(switch: Switch, mode: str, line: str, undo: str | None) -> Switch:
    """`mode` is the part of the prompt in brackets, or else the line that opened the block.

    The one line worth keeping from outside configuration mode is the one that saves it.
    """
    if not mode:
        return switch.model_copy(update={"save_command": line})
    context = _context(mode)
    for key, name in BUFFER_PROFILES.items():
        if context == f"qos buffer-profile {name}" and switch.buffers != KEEP:
            body = [old for old in getattr(switch.buffers, key) if keyword(old) != keyword(line)] + [line]
            buffers = switch.buffers.overridden_by(Buffers.model_validate({key: body}))
            return switch.model_copy(update={"buffers": buffers})
    others = [extra for extra in switch.extra if (extra.context, extra.command) != (context, line)]
    return switch.model_copy(update={"extra": [*others, ExtraCommand(context=context, command=line, undo=undo)]})


def _context(mode: str) -> str | None:
    if mode == "(config)":
        return None
    for pattern, template in _CONTEXTS.items():
        if match := re.fullmatch(rf"\(config-{pattern}\)", mode):
            return template.format(*match.groups())
    return mode
