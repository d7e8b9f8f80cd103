"""Configuration sessions, and their commit timer."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING

from roce_tui import clock
from roce_tui.simulator.model import Refused
from roce_tui.simulator.switches.cli.engine import Cli
from roce_tui.simulator.switches.cli.section import Section
from roce_tui.simulator.switches.cli.table import CommandTable

if TYPE_CHECKING:
    from roce_tui.simulator.switches.eos.switch import EosSwitch

MAX_PENDING = 5
SESSIONS = CommandTable()


@dataclass
class Session:
    config: Section
    committed: bool = False


@dataclass
class Timer:
    session: str
    due: float
    checkpoint: Section


class EosCli(Cli["EosSwitch"]):
    """Inside a session, lines change that session's copy of the configuration."""

    def __init__(self, switch: EosSwitch) -> None:
        super().__init__(switch)
        self.session: str | None = None

    @property
    def mode(self) -> str:
        return super().mode.replace("(config", f"(config-s-{self.session[:10]}") if self.session else super().mode

    @property
    def config(self) -> Section:
        if self.session and self.session not in self.switch.sessions:
            raise Refused(f"% Session {self.session} has been aborted")
        return self.switch.sessions[self.session].config if self.session else self.switch.running

    def run(self, line: str) -> str:
        session, answer = self.session, super().run(line)
        if not self.mode or (session and not self.session):
            self.frames, self.session = self.frames[:1], None
        return answer


@SESSIONS.on("exec", "configure session [WORD]")
def enter(cli: EosCli, name: str = "") -> None:
    sessions = cli.switch.sessions
    name = name or next(free for number in count(1) if (free := f"sess-{number}") not in sessions)
    if name not in sessions and sum(not session.committed for session in sessions.values()) >= MAX_PENDING:
        raise Refused("% Maximum number of pending sessions has been reached")
    if sessions.setdefault(name, Session(cli.switch.running.copy())).committed:
        raise Refused(f"% Session {name} is already committed")
    cli.session = name
    cli.enter("config")


@SESSIONS.on("exec", "configure session WORD commit [timer WORD]")
def commit(cli: EosCli, name: str, duration: str = "") -> None:
    """The session's configuration replaces what runs, whatever has changed since it was opened."""
    switch, parts = cli.switch, re.fullmatch(r"(\d\d):([0-5]\d):([0-5]\d)", duration)
    if duration and not parts:
        raise cli.dialect.refusal()
    if switch.timer and (switch.timer.session != name or duration):
        raise Refused(f"% Another session {switch.timer.session} is pending commit timer")
    if switch.timer:
        switch.timer = None
        if not switch.keeps_confirmed_sessions:
            del switch.sessions[name]
        return
    if name not in switch.sessions or switch.sessions[name].committed:
        raise Refused(f"% Session {name} not found or already committed")
    if parts:
        seconds = int(parts[1]) * 3600 + int(parts[2]) * 60 + int(parts[3])
        switch.timer = Timer(name, clock.now() + seconds, switch.running)
    switch.sessions = {other: session for other, session in switch.sessions.items() if not session.committed}
    switch.sessions[name].committed = True
    switch.running = switch.sessions[name].config.copy()


@SESSIONS.on("exec", "configure session WORD abort")
def abort(cli: EosCli, name: str) -> None:
    if cli.switch.timer and cli.switch.timer.session == name:
        cli.switch.revert()
    elif name not in cli.switch.sessions or cli.switch.sessions[name].committed:
        raise Refused(f"% Session {name} not found or already committed")
    else:
        del cli.switch.sessions[name]


@SESSIONS.on("exec", "no configure session WORD")
def forget(cli: EosCli, name: str) -> None:
    if cli.switch.timer or name not in cli.switch.sessions or not cli.switch.sessions[name].committed:
        raise Refused(f"% Session {name} is not a completed session")
    del cli.switch.sessions[name]


@SESSIONS.on("config", "commit [timer WORD]")
def commit_own(cli: EosCli, duration: str = "") -> None:
    commit(cli, _own(cli), duration)
    cli.session = None


@SESSIONS.on("config", "abort")
def abort_own(cli: EosCli) -> None:
    abort(cli, _own(cli))
    cli.session = None


def _own(cli: EosCli) -> str:
    if not cli.session:
        raise cli.dialect.refusal()
    return cli.session
