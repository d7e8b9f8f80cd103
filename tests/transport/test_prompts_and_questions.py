"""Switches whose prompts and questions are not the usual ones."""

from itertools import count

import pytest

from roce_tui.errors import LoginRefused
from roce_tui.model.command import CliLine, show
from roce_tui.profile.corrections import Answer
from roce_tui.switches.inspur import DIALECT
from roce_tui.transport import vt100
from roce_tui.transport.cli_login import UnknownPrompt
from tests.shared import shared_path
from tests.transport.support import Person, altered
from tests.transport.test_switch_session import output, says

SHUT = DIALECT.block("interface ethernet 1", "shutdown")


@pytest.fixture(autouse=True)
def short_doubt(monkeypatch):
    """The simulated switch sends each reply in one piece."""
    monkeypatch.setattr(vt100, "DOUBT_SECONDS", 0.05)


def ticking(form):
    ticks = count(55)
    return lambda mode, level: form.format(n=next(ticks) % 60, mode=mode, level=level)


def configures(session, device):
    return all(reply.ok for reply in session.write(SHUT)) and not device.is_enabled(1) and session.mode == ""


@pytest.mark.parametrize(
    "form", ["switch.17:16:{n:02}{mode}{level}", "switch(s1){mode}{level}", "sw(s2)(vrf:MGMT){mode}{level}"]
)
def test_a_time_or_a_bracket_in_the_name(connect, manners, device, form):
    manners.prompt = ticking(form)
    assert configures(connect(), device)


def test_the_prompts_of_a_chassis(connect, manners, device):
    top, configuring, _ = shared_path("cases/switches/eos_supervisor_prompts.txt").read_text().split()
    manners.prompt = lambda mode, _: configuring.replace("(config)", mode)
    session = connect()
    assert session.prompt == top and configures(session, device)


@pytest.mark.parametrize(
    ("form", "stated"),
    [
        ("[12:00:{n:02}] leaf 1{mode}{level}", "[*] leaf 1#"),
        ("leaf1{mode} 2026-01-{n:02} $", "leaf1 * $"),
        ("admin@leaf1:~{mode}$", "admin@leaf1:~$"),
    ],
)
def test_a_stated_prompt(lab, connect, manners, device, form, stated):
    manners.prompt = ticking(form)
    if "@" not in form:  # that one passes for a Linux shell
        with pytest.raises(UnknownPrompt) as refusal:
            connect()
        assert f"`prompt: '{stated}'`" in str(refusal.value)
    lab.profile = altered(lab.profile, {"prompt": stated})
    assert configures(connect(), device)


def test_a_prompt_that_changes_in_another_way_is_named_at_once(connect, manners):
    manners.prompt = ticking("switch-{n}{mode}{level}")
    with pytest.raises(UnknownPrompt, match=r"has changed from `switch-55#` to `switch-56#`.*`prompt: "):
        output(connect())


def test_what_is_reported_of_inspur(connect, manners, device):
    manners.banner = "Linux sonic 4.19.0 #1 SMP Debian 4.19.152-1\n > <\nhost#1\n"
    manners.rewrite = lambda _line, text: text.replace("% Unknown command", "Invalid command")
    session = connect(lambda data: [piece for piece in (data, b"\x07" * (b"Invalid" in data)) if piece])
    assert session.read([show("show nonsense")])[0].said == "Invalid command"
    assert configures(session, device)


def test_parsers_get_what_looks_like_a_secret_and_the_transcript_does_not(connect, manners):
    says(manners, text := "Eth1/1  rac01 priv net  connected\nsnmp-server community hunter2 ro")
    assert output(connect(person=(person := Person()))) == text
    assert "hunter2" not in "".join(person.saw)


def test_a_rejected_line_comes_with_the_help_for_the_words_that_were_known(connect):
    session = connect()
    *_, refusal = session.write(DIALECT.block("interface ethernet 1", "switchport turbo on"))
    assert refusal.help.startswith("switch(config-if-ethernet1)# switchport ?\n") and "access" in refusal.help
    assert session.mode == ""


class Answering(Person):
    def __init__(self, answer):
        super().__init__("hunter2")
        self.given = answer

    def answer(self, device, question):
        self.questions.append(question.asking)
        return self.given


@pytest.mark.parametrize("question", ["Sure? [y/N] ", "Sure? (yes/no) [no] ", "Which one [none]? ", "Reason: "])
@pytest.mark.parametrize("answer", ["yes", None])
def test_a_question_is_put_to_the_engineer(connect, manners, device, question, answer):
    manners.questions["shutdown"] = f"Port 1 will go down.\n{question}"
    lines = [SHUT[0], CliLine(("shutdown",), timeout=2)] if question == "Reason: " else SHUT
    session = connect(person=(person := Answering(answer)))
    replies = list(session.write(lines))
    assert person.questions == [question.strip()]
    assert device.is_enabled(1) == (not replies[-1].ok) == (answer is None)
    assert replies[-1].question == ("" if answer else f"Port 1 will go down.\n{question.strip()}")
    assert output(session)


@pytest.mark.parametrize(("after", "fits"), [(None, True), ("SHUTDOWN", True), ("reload", False)])
def test_the_profile_answers_for_every_port(lab, connect, manners, device, after, fits):
    manners.questions["shutdown"] = "Port 1 will go down.\nSure? [y/N] "
    answer = Answer(question="port 7  will go down", answer=True, after=after)
    lab.profile = altered(lab.profile, {"answers": [answer]})
    assert configures(connect(), device) == fits


def test_sudo_gets_the_password_once(lab, connect, manners):
    def wire(data):
        asked.append(data.count(b"[sudo]"))
        return [data.replace(b"switch(config-if-ethernet1)# ", b"[sudo] password for admin: ") if any(asked) else data]

    asked, person = [], Answering(None)
    manners.questions["shutdown"] = "[sudo] password for admin: "
    with pytest.raises(LoginRefused, match="sudo did not take"):
        connect(wire, person).write(SHUT)
    assert len(person.asked) == 1 and not person.questions and "hunter2" not in "".join(person.saw)
