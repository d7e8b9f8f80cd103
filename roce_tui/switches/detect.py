"""Opening a switch: finding out which platform it is, and never speaking another one's language to it."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from roce_tui.errors import DeviceError
from roce_tui.i18n import _
from roce_tui.model.command import command, show
from roce_tui.model.dialect import Dialect
from roce_tui.model.prompts import PromptStyle
from roce_tui.profile.schema import Login, Switch
from roce_tui.switches.access import LINUX_READS, LimitedAccess
from roce_tui.switches.no_login import without_login
from roce_tui.switches.platform import Platform
from roce_tui.switches.registry import PLATFORMS, UNDETECTED
from roce_tui.transport.cli_login import LinuxPrompt
from roce_tui.transport.cli_session import SwitchSession
from roce_tui.transport.linux_switch import LinuxSwitchSession
from roce_tui.transport.manual import ManualSession
from roce_tui.transport.operator import Operator
from roce_tui.transport.read_only import ReadOnlyCli, ReadOnlyShell
from roce_tui.transport.ssh import Connector

AnySwitchSession = SwitchSession | LinuxSwitchSession | ManualSession


class Opener:
    """Makes the right kind of session for one switch."""

    def __init__(self, switch: Switch, login: Login, connector: Connector, operator: Operator, site: str) -> None:
        self._switch, self._login, self._connector, self._operator = switch, login, connector, operator
        self._site = site

    def identify(self) -> tuple[Platform, AnySwitchSession]:
        stated = PLATFORMS.get(self._switch.platform)
        if stated and self._switch.is_by_hand:
            platform = without_login(stated)
            return platform, self.open(platform)
        with ExitStack() as stack:
            session = self._first_session(stated)
            stack.callback(session.close)
            seen = _recognise(session, stated)
            if stated and seen is stated:
                stack.pop_all()
                return stated, session
        if seen and not stated:
            return seen, self.open(seen)
        raise DeviceError(self._switch.name, _mismatch(stated, seen) if stated else _not_recognised())

    def open(self, platform: Platform) -> AnySwitchSession:
        if self._switch.is_by_hand:
            return ManualSession(self._switch.name, self._site, self._operator)
        return self._logged_in(platform)

    def _first_session(self, stated: Platform | None) -> SwitchSession | LinuxSwitchSession:
        try:
            return self._logged_in(stated) if stated else self._cli(_dialects_to_detect())
        except LinuxPrompt:
            return self._linux(None)

    def _logged_in(self, platform: Platform) -> SwitchSession | LinuxSwitchSession:
        return self._cli([platform.dialect]) if platform.dialect else self._linux(platform.access)

    def _cli(self, dialects: Sequence[Dialect]) -> SwitchSession:
        kind = ReadOnlyCli if self._switch.is_read_only else SwitchSession
        return kind(self._switch, self._login, dialects, self._connector, self._operator)

    def _linux(self, access: LimitedAccess | None) -> LinuxSwitchSession:
        if self._switch.is_read_only:
            reads = access.reads if access else re.compile(LINUX_READS)
            return ReadOnlyShell(self._switch, self._login, self._connector, self._operator, reads)
        return LinuxSwitchSession(self._switch, self._login, self._connector, self._operator)


def _dialects_to_detect() -> list[Dialect]:
    """One for each style of prompt. They set nothing up, and know the log lines of every platform."""
    dialects = [platform.dialect for platform in PLATFORMS.values() if platform.dialect]
    log_line = re.compile("|".join(dialect.log_line.pattern for dialect in dialects))
    by_style: dict[PromptStyle, Dialect] = {}
    for dialect in dialects:
        bare = replace(dialect, setup=(), log_out=dialect.log_out[:1], log_line=log_line, log_sign="")
        by_style.setdefault(dialect.prompt, bare)
    return list(by_style.values())


def _recognise(session: SwitchSession | LinuxSwitchSession, stated: Platform | None) -> Platform | None:
    if isinstance(session, LinuxSwitchSession):
        on_linux = [platform for platform in PLATFORMS.values() if platform.version_file]
        files = dict.fromkeys(platform.version_file for platform in on_linux)
        return _with_signature(on_linux, session.read([command("cat", *files)])[0].output)
    with_cli = [platform for platform in PLATFORMS.values() if platform.dialect]
    if stated:  # one with no signature is believed, unless it shows another's
        seen = _with_signature(with_cli, session.read([show(session.dialect.version)])[0].output)
        return seen or (None if stated.signature else stated)
    dialects = (platform.dialect for platform in with_cli if platform.dialect and platform.signature)
    for line in dict.fromkeys(each.version for each in dialects if _could_be(each, session)):
        if seen := _with_signature(with_cli, session.read([show(line)])[0].output):
            return seen
    return None


def _could_be(dialect: Dialect, session: SwitchSession) -> bool:
    return dialect.prompt == session.dialect.prompt or bool(dialect.prompt.pattern().fullmatch(session.prompt))


def _with_signature(platforms: Sequence[Platform], version: str) -> Platform | None:
    return next((each for each in platforms if each.signature and each.signature.search(version)), None)


def _mismatch(stated: Platform, seen: Platform | None) -> str:
    if not seen:
        return _("the profile says {stated}, but this is something else; check its address", stated=stated.title)
    return _(
        "the profile says {stated}, but this is {seen}; set `platform: {name}`",
        stated=stated.title,
        seen=seen.title,
        name=seen.name,
    )


def _not_recognised() -> str:
    advice = ", ".join(f"for {each.title_with_article} set `platform: {each.name}`" for each in UNDETECTED)
    return _("its platform was not recognised; {advice}, and for any other `platform: manual`", advice=advice)
