"""What is known of a switch platform without loading its driver. Profiles, help texts and redaction read it."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from roce_tui.model.command import RunCommand
from roce_tui.model.dialect import Dialect
from roce_tui.switches.access import LimitedAccess
from roce_tui.text.redaction import SecretRule

if TYPE_CHECKING:
    from roce_tui.profile.schema import Switch
    from roce_tui.switches.base import SwitchDriver

UNKNOWN_COMMAND = r"(?i)invalid (input|command)|incomplete|unrecognized|unknown|no such"


@dataclass(frozen=True)
class FormField:
    """How the wizard asks for one of a switch's keys."""

    key: str
    label: str
    hint: str = ""
    choices: Mapping[str, str] | None = None  # value to its label
    separator: str = ""  # between the items, where the profile wants a list


@dataclass(frozen=True)
class Platform:
    """One entry of the registry."""

    name: str  # in a profile
    title: str
    read: Callable[[Switch, Sequence[str], RunCommand], SwitchDriver]  # given the cabled ports, as the profile has them
    access: LimitedAccess | None = None  # None where nobody ever logs in

    # Talking to it
    dialect: Dialect | None = None  # None for Linux, which is reached as a host is
    version_file: str = ""  # on Linux, in place of the dialect's version command
    signature: re.Pattern[str] | None = None  # in the output of either; None where it cannot be detected
    help_options: Mapping[str, str] = field(default_factory=dict)  # on Linux: what makes each program print its help
    # A commit is also refused for what it holds, which no other spelling would cure.
    unknown_command: re.Pattern[str] = re.compile(UNKNOWN_COMMAND)
    secrets: Sequence[SecretRule] = ()  # besides the usual ones; hidden in every device's output

    # Its part of a profile
    own_keys: Sequence[str] = ()  # of `Switch`, refused on any other platform
    form_fields: Sequence[FormField] = ()
    keep: Callable[[Switch, str, str, str | None], Switch] | None = None  # stores a typed line (mode, line, undo)
    port_name_error: str = ""  # where every port is a number: what to say of another {name}
    names_count_lanes: bool = False  # so Ethernet4 is not the port with 4 on the panel

    @property
    def comment(self) -> str:
        return self.dialect.comment if self.dialect else "#"

    @property
    def title_with_article(self) -> str:
        return f"{'an' if self.title[0] in 'AEIOU' else 'a'} {self.title}"


def on_first_use(name: str) -> Callable[..., Any]:
    """Stands for the class or function `module:name`, which is imported when it is called."""
    return lambda *arguments: resolve_name(name)(*arguments)
