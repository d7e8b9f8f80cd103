"""Made-up platforms with unfamiliar prompts. Their dialects alone make the shared code log in, configure and read."""

import re
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, field, replace
from types import SimpleNamespace

import pytest
from pexpect.socket_pexpect import SocketSpawn

from roce_tui.errors import DeviceError
from roce_tui.model.command import show
from roce_tui.model.dialect import Dialect
from roce_tui.model.prompts import PromptStyle
from roce_tui.profile.schema import Login, Switch
from roce_tui.switches.common.ios_like import IOS_LIKE
from roce_tui.switches.detect import Opener
from roce_tui.switches.platform import Platform
from roce_tui.switches.registry import MANUAL, PLATFORMS
from roce_tui.text import redaction
from roce_tui.transport import cli_session
from roce_tui.transport.credentials import Wanted
from roce_tui.transport.operator import Operator
from roce_tui.transport.terminals import Terminal


@dataclass
class Script:
    """A CLI as a table: at each prompt, the lines that it takes, and the prompt that each leads to."""

    dialect: Dialect
    moves: dict[str, dict[str, str]]  # it starts at the first
    block: str
    after_login: list[str]
    configuring: list[str]
    pipe: str
    typed: list[str] = field(default_factory=list)


def brackets():
    dialect = Dialect(
        PromptStyle(r"(?:<|\[[~*]){name}(?:>|(?P<mode>(?:-[^\]]+)?\]))", last_sign=r"[>\]]"),
        configure="system-view",
        end="return",
        exit="quit",
        log_out=("quit",),
        show="display",
        version="display version",
        rejection=re.compile(r"(?m)^Error:.*"),
        log_line=re.compile(r"%%\d\d[A-Z]+/\d/"),
        reads="display",
        pipes="include",
        comment="#",
        setup=("no-pages",),
    )
    moves = {
        "<SW>": {"no-pages": "<SW>", "system-view": "[~SW]"},
        "[~SW]": {"interface 100GE1/0/1": "[~SW-100GE1/0/1]", "return": "<SW>"},
        "[~SW-100GE1/0/1]": {"mtu 9000": "[*SW-100GE1/0/1]", "return": "<SW>"},
        "[*SW-100GE1/0/1]": {"quit": "[*SW]"},
        "[*SW]": {"return": "<SW>"},
    }
    configuring = ["system-view", "interface 100GE1/0/1", "mtu 9000", "quit", "return"]
    return Script(dialect, moves, "interface 100GE1/0/1", ["no-pages"], configuring, "include")


def user_at_host():
    dialect = Dialect(
        PromptStyle(r"{name}(?:>|(?P<mode>#))", "[>#]", name=r"[\w.-]+@[\w.-]+", heading=r"\[edit.*\]|\{master:\d\}"),
        configure="configure",
        end="exit configuration-mode",
        exit="up",
        log_out=("exit",),
        show="show",
        version="show release",
        rejection=re.compile(r"(?m)^Error:.*"),
        log_line=re.compile("Message from syslogd"),
        reads="show",
        pipes="display set",
        comment="#",
    )
    top, editing, in_port = "{master:0}\r\nops@sw> ", "[edit]\r\nops@sw# ", "[edit et-0/0/0]\r\nops@sw# "
    moves = {
        top: {"configure": editing},
        editing: {"edit et-0/0/0": in_port, "exit configuration-mode": top},
        in_port: {"mtu 9000": in_port, "up": editing, "exit configuration-mode": top},
    }
    configuring = ["configure", "edit et-0/0/0", "mtu 9000", "up", "exit configuration-mode"]
    return Script(dialect, moves, "edit et-0/0/0", [], configuring, "display set")


def with_role():
    style = PromptStyle(r"{name} \[[^\]]+\] (?:(?P<mode>\(config[^()]*\)) )?(?P<level>[#>])", "[#>]")
    dialect = replace(IOS_LIKE, prompt=style, rejection=re.compile(r"(?m)^Error:.*"), pipes="json-print")
    user, top, editing, in_port = (
        f"sw1 [standalone: master] {end} " for end in (">", "#", "(config) #", "(config interface ethernet 1/1) #")
    )
    moves = {
        user: {"enable": top},
        top: {"configure terminal": editing},
        editing: {"interface ethernet 1/1": in_port, "end": top},
        in_port: {"mtu 9000": in_port, "exit": editing, "end": top},
    }
    configuring = ["configure terminal", "interface ethernet 1/1", "mtu 9000", "exit", "end"]
    return Script(dialect, moves, "interface ethernet 1/1", ["enable"], configuring, "json-print")


class Wire(SocketSpawn):
    def read_nonblocking(self, size, timeout):
        return super().read_nonblocking(size, timeout or 0.001)  # at 0, a socket raises another error than SSH


def serve(script, wire, prompt):
    shown = {script.dialect.version: "MadeUp OS 1.0", f"{script.dialect.show} ports | {script.pipe}": "mtu 9000"}
    with suppress(ConnectionError), wire, wire.makefile(newline="\r") as lines:
        wire.sendall(f"Welcome\r\n{prompt}".encode())
        for line in map(str.strip, lines):
            script.typed.append(line)
            output = shown.get(line, "" if line in (*script.moves[prompt], "ignored") else "Error: unknown")
            prompt = script.moves[prompt].get(line, prompt)
            wire.sendall(f"{line}\r\n{output}\r\n{prompt}".encode())


@pytest.fixture(autouse=True)
def virtual_clock():
    """None: the script answers from a thread of its own."""


@pytest.fixture(params=[brackets, user_at_host, with_role])
def script(request, monkeypatch):
    script = request.param()
    platform = Platform("made-up", "MadeUp", MANUAL.read, dialect=script.dialect, signature=re.compile("MadeUp OS"))
    monkeypatch.setitem(PLATFORMS, platform.name, platform)
    return script


@pytest.fixture
def log_in(script, monkeypatch, request):
    def log_in(at=None, **keys):
        def open_terminal(switch, _login, _connector):
            ours, theirs = socket.socketpair()
            threading.Thread(target=serve, args=(script, theirs, at or next(iter(script.moves))), daemon=True).start()
            return Terminal(Wire(ours), ours.close, Wanted(switch.name, "password", None), "ops", host_key="key")

        monkeypatch.setattr(cli_session, "open_terminal", open_terminal)
        switch = Switch(name="sw1").model_copy(update={"platform": "made-up", **keys})
        platform, session = Opener(switch, Login(), SimpleNamespace(credentials=None), Operator(), "site").identify()
        request.addfinalizer(session.close)
        assert platform.name == "made-up"
        return session

    return log_in


def configures_and_reads(script, session):
    script.typed.clear()
    assert all(reply.ok for reply in session.write(script.dialect.block(script.block, "mtu 9000")))
    assert (script.typed, session.mode) == (script.configuring, "")
    (reply,) = session.read([show(f"{script.dialect.show} ports", pipe=script.pipe)])
    return reply.ok and reply.output == "mtu 9000"


def test_it_logs_in_configures_a_block_and_reads(script, log_in):
    session = log_in()
    assert script.typed == [*script.after_login, script.dialect.version]
    assert configures_and_reads(script, session)


def test_it_is_detected_and_only_read_meanwhile(script, log_in):
    session = log_in(platform="auto")
    assert {line for line in script.typed if not script.dialect.only_reads(line)} == set(script.after_login)
    assert configures_and_reads(script, session)


def test_a_terminal_that_was_left_inside_a_block(script, log_in):
    session = log_in(at=next(prompt for prompt, lines in script.moves.items() if "mtu 9000" in lines))
    assert script.typed[0] == script.dialect.end
    assert configures_and_reads(script, session)


def test_the_profile_may_state_the_prompt(script, log_in):
    shown = next(iter(script.moves)).splitlines()[-1].strip()
    assert configures_and_reads(script, log_in(prompt=re.sub("(?i)w", "*", shown)))


@pytest.mark.parametrize(("line", "said"), [("nonsense", "Error: unknown"), ("ignored", "the prompt did not change")])
def test_nothing_is_sent_into_a_block_that_did_not_open(script, log_in, monkeypatch, line, said):
    session = log_in()
    monkeypatch.setattr(session, "help", lambda _words: "")
    (reply,) = session.write(script.dialect.block(line, "mtu 9000"))
    assert (reply.ok, reply.said, session.mode) == (False, said, "")
    assert "mtu 9000" not in script.typed


def test_a_read_only_login_gets_its_own_reads_and_pipes_alone(script, log_in):
    session, ports = log_in(access="read-only"), f"{script.dialect.show} ports"
    script.typed.clear()
    replies = session.read([show(ports, pipe=script.pipe), show(ports, pipe="save"), show(script.dialect.configure)])
    assert [reply.ok for reply in replies] == [True, False, False]
    assert script.typed == [f"{ports} | {script.pipe}"]


def test_another_platform_with_the_same_prompt_is_sent_nothing_more(script, log_in, monkeypatch):
    other = replace(PLATFORMS["made-up"], name="other", title="Other", signature=re.compile("Other OS"))
    monkeypatch.setitem(PLATFORMS, "other", other)
    with pytest.raises(DeviceError, match="the profile says Other, but this is MadeUp; set `platform: made-up`"):
        log_in(platform="other")
    assert script.typed[-1] == script.dialect.version


def test_the_secrets_of_a_platform_are_hidden_in_any_text(monkeypatch):
    line = "ospf trust-mode simple plain hunter2"
    assert redaction.without_secrets(line) == line
    secrets = [redaction.secret_rule("plain", r"\bsimple plain (\S+)")]
    monkeypatch.setitem(PLATFORMS, "made-up", replace(MANUAL, name="made-up", secrets=secrets))
    monkeypatch.setattr(redaction, "_all_rules", redaction._all_rules.__wrapped__)
    assert redaction.without_secrets(line) == "ospf trust-mode simple plain <hidden>"


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ("roce_tui.switches.registry", r"pydantic|paramiko|pexpect|roce_tui\.switches\.\w+\.driver"),
        ("roce_tui.profile.load", r"paramiko|pexpect|roce_tui\.switches\.\w+\.driver"),
        (", ".join(f"roce_tui.switches.{p.name}.driver" for p in PLATFORMS.values() if p.access), "paramiko|pexpect"),
    ],
    ids=["registry", "profile", "drivers"],
)
def test_what_is_not_needed_is_not_loaded(modules, unwanted):
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"], text=True)
    assert [name for name in loaded.split() if re.fullmatch(unwanted, name)] == []
