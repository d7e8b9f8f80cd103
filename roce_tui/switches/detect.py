"""Opening a switch: finding out which platform it is, and never speaking another one's language to it."""

import re
from contextlib import ExitStack

from roce_tui.errors import DeviceError
from roce_tui.model.command import command, show
from roce_tui.profile.schema import Login, Switch
from roce_tui.switches.access import LINUX_READS
from roce_tui.switches.base import Platform
from roce_tui.switches.manual import MANUAL
from roce_tui.switches.no_login import without_login
from roce_tui.switches.registry import LIMITED_ACCESS, PLATFORMS
from roce_tui.transport.cli_login import LinuxPrompt
from roce_tui.transport.cli_session import Dialect, SwitchSession
from roce_tui.transport.linux_switch import LinuxSwitchSession
from roce_tui.transport.manual import HandSession
from roce_tui.transport.operator import Operator
from roce_tui.transport.read_only import ReadOnlyCli, ReadOnlyShell
from roce_tui.transport.ssh import Connector

AnySwitchSession = SwitchSession | LinuxSwitchSession | HandSession
_ANY_CLI = Dialect("configure terminal", "end", re.compile(r"(?m)^%.*"), re.compile(r".{0,60}%[A-Z_\d]+-\d-[A-Z_\d]+:"))
_LINUX_VERSION = command("cat", "/etc/os-release", "/etc/sonic/sonic_version.yml")


class Opener:
    def __init__(self, switch: Switch, login: Login, connector: Connector, operator: Operator, site: str) -> None:
        self._switch, self._login, self._connector, self._operator = switch, login, connector, operator
        self._site = site

    def identify(self) -> tuple[Platform, AnySwitchSession]:
        stated = PLATFORMS.get(self._switch.platform)
        if stated and self._switch.is_by_hand:
            platform = stated if stated is MANUAL else without_login(stated, LIMITED_ACCESS[stated.name])
            return platform, self.open(platform)
        with ExitStack() as stack:
            session = self._first_session(stated)
            stack.callback(session.close)
            on_linux = isinstance(session, LinuxSwitchSession)
            (version,) = session.read([_LINUX_VERSION if on_linux else show("show version")])
            alike = [p for p in PLATFORMS.values() if p.signature and (p.dialect is None) == on_linux]
            seen = next((p for p in alike if p.signature and p.signature.search(version.output)), None)
            if stated and (seen is stated or not (seen or stated.signature or on_linux)):
                stack.pop_all()
                return stated, session
        if stated:
            what = f"{seen.title}; set `platform: {seen.name}`" if seen else "something else; check its address"
            raise DeviceError(self._switch.name, f"the profile says {stated.title}, but this is {what}")
        if not seen:
            advice = "for an Inspur set `platform: inspur`, and for any other `platform: manual`"
            raise DeviceError(self._switch.name, f"its platform was not recognised; {advice}")
        return seen, self.open(seen)

    def open(self, platform: Platform) -> AnySwitchSession:
        if self._switch.is_by_hand:
            return HandSession(self._switch.name, self._site, self._operator)
        if platform.dialect:
            return self._cli(platform.dialect)
        return self._linux(LIMITED_ACCESS[platform.name].reads)

    def _first_session(self, stated: Platform | None) -> AnySwitchSession:
        try:
            if stated:
                return self.open(stated)
            return self._cli(_ANY_CLI)
        except LinuxPrompt:
            return self._linux(re.compile(LINUX_READS))

    def _cli(self, dialect: Dialect) -> SwitchSession:
        kind = ReadOnlyCli if self._switch.is_read_only else SwitchSession
        return kind(self._switch, self._login, dialect, self._connector, self._operator)

    def _linux(self, reads: re.Pattern[str]) -> LinuxSwitchSession:
        if self._switch.is_read_only:
            return ReadOnlyShell(self._switch, self._login, self._connector, self._operator, reads)
        return LinuxSwitchSession(self._switch, self._login, self._connector, self._operator)
