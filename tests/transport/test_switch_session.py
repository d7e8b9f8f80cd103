import time

import pytest

from roce_tui.errors import LoginRefused, Unreachable
from roce_tui.model.command import CliLine, show
from roce_tui.switches.inspur import DIALECT
from roce_tui.transport import cli_session
from roce_tui.transport.vt100 import displayed
from tests.transport.support import Person, eventually

LOG = b"Dec 25 10:00:00: %LINK-3-UPDOWN: reloaded the config"
RUNNING = show("show running-config")


def says(manners, text):
    manners.rewrite = lambda line, output: text if line == str(RUNNING) else output


def output(session):
    return session.read([RUNNING])[0].output


def test_long_output_arrives_whole(connect, manners):
    says(manners, text := "\n".join(f"line {n}" for n in range(50_000)))
    assert output(connect()) == text


@pytest.mark.parametrize("wipe", [b"\r          \r", b"\b" * 10 + b" " * 10 + b"\b" * 10, b"\x1b[10D\x1b[K"])
def test_paging(connect, manners, wipe):
    text = "\n".join(f"line {n}\n indented" for n in range(200))
    says(manners, text)
    manners.page_lines = 23
    assert output(connect(lambda data: [data.replace(b"\r          \r", wipe)])) == text


def test_byte_by_byte(connect, manners):
    text = "interface 1\n description 网卡 -more- uplink\nend\nof it"
    says(manners, text)
    manners.page_lines, manners.banner = 2, "#####\n"
    session = connect(lambda data: [bytes([byte]) for byte in data])
    assert output(session) == text
    assert all(reply.ok for reply in session.write(DIALECT.block("interface ethernet 1", "mtu 9000")))


def test_a_slow_reply(connect, manners):
    def wire(data):
        for piece in data.partition(b"second"):
            time.sleep(0.15 * (b"first" in data))
            yield piece

    says(manners, "first\nsecond")
    assert output(connect(wire)) == "first\nsecond"


def test_text_that_looks_like_a_prompt(connect, manners):
    manners.banner = text = "Authorised>\nswitch#\nswitch#1 in rack 4\nAsk for the password:\nReally? [y/n]\nend"
    manners.banner += "\n"
    says(manners, text)
    session = connect()
    assert (session.prompt, output(session)) == ("switch#", text)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"show running", b"\r\n" + LOG + b"\r\nswitch# show running"),
        (b"show running-config", b"show running-conf\r\n" + LOG + b"\r\nig"),
        (b"-config\r\n", b"-config\r\n" + LOG + b"\r\nswitch# show running-config\r\n"),
        (b"two", LOG + b"\r\ntwo"),
        (b"two", LOG + b"\r\nswitch# \r\ntwo"),
        (b"switch# ", b"switch# \r\n" + LOG + b"\r\n"),
        (b"switch# ", b"switch# \r\n" + LOG),
        (b"switch# ", b"switch# " + LOG + b"\r\n"),
    ],
    ids=["before echo", "in echo", "after echo", "in output", "redrawn", "after prompt", "unended", "on prompt"],
)
def test_log_lines(connect, manners, old, new):
    says(manners, "one\ntwo")
    session = connect(lambda data: [data.replace(old, new)])
    assert output(session) == "one\ntwo"
    assert not session.read([show("show nonsense")])[0].ok


def test_a_line_cut_by_a_log_is_read_again(connect, manners):
    replies = iter([f"mtu 90{LOG.decode()}\n00", "mtu 9000"])
    session = connect()
    manners.rewrite = lambda *_: next(replies)
    assert output(session) == "mtu 9000"


@pytest.mark.parametrize("question", ["Sure? [y/n]: ", "Sure? (yes/no) [no] ", "Proceed [confirm]"])
def test_a_question_is_answered_no_and_fails_the_line(connect, manners, device, question):
    manners.questions["shutdown"] = question
    before = device.running_config()
    replies = list(connect().write(DIALECT.block("interface ethernet 1", "shutdown", "mtu 9000")))
    assert [reply.ok for reply in replies] == [True, False]
    assert "answered no" in replies[-1].complaint
    assert device.running_config() == before


def test_a_question_is_left_to_the_engineer_who_typed(connect, manners, device):
    manners.questions["vlan 7"] = manners.questions["vlan 8"] = "Sure? [y/n] "
    session = connect()
    session.type("configure terminal")
    assert session.type("vlan 7").output == "Sure? [y/n]"
    session.type("y")
    session.type("exit")
    session.type("vlan 8")
    assert "vlan 7" in output(session)
    assert "vlan 8" not in device.blocks


def test_a_rejected_line_ends_the_block(connect, device):
    session = connect()
    replies = list(session.write(DIALECT.block("interface ethernet 1", "snmp community hunter2", "mtu 9000")))
    assert replies[-1].complaint == "`snmp community <hidden>`: % Unknown command"
    assert "mtu 9000" not in device.running_config()
    assert session.mode == ""


def test_nothing_is_sent_into_a_block_that_did_not_open(connect, device):
    device.learned["class-map x"] = None
    (reply,) = connect().write(DIALECT.block("class-map x", "vlan 7"))
    assert "the prompt did not change" in reply.complaint
    assert "vlan 7" not in device.blocks


def test_a_session_left_in_a_block(connect, device):
    session = connect()
    session.type("configure terminal")
    session.type("interface ethernet 1")
    assert (session.prompt, session.mode) == ("switch(config-if-ethernet1)#", "(config-if-ethernet1)")
    assert [reply.ok for reply in session.write([CliLine(("mtu 9000",))])] == [False]
    assert "mtu 9000" not in device.running_config()


def test_help_runs_nothing(connect, device):
    session = connect()
    assert "running-config" in session.help("show ")
    session.type("configure terminal")
    assert "<cr>" in session.help("vlan 7 ")
    assert "<cr>" in session.type("vlan 7 ?").output
    session.help("vlan 7\n")
    assert "vlan 7" not in device.blocks
    assert session.type("vlan 8").ok


def test_a_switch_that_falls_silent(connect):
    session = connect(lambda data: [data.partition(b"show running-config")[0]])
    with pytest.raises(Unreachable, match="sw1: no prompt after `show running-config`; look"):
        session.read([CliLine(RUNNING.argv, timeout=0.2, configures=False)])
    assert not session.alive


def test_a_pager_without_end(connect, manners, monkeypatch):
    monkeypatch.setattr(cli_session, "MAX_PAGES", 3)
    manners.page_lines = 1
    with pytest.raises(Unreachable, match="no prompt"):
        output(connect())


def test_a_login_that_reaches_no_prompt(connect, monkeypatch):
    monkeypatch.setattr(cli_session, "LOGIN_SECONDS", 0.2)
    with pytest.raises(Unreachable, match=r"sw1: the login ends at `Choose 1-3:`, which is no prompt.*by hand"):
        connect(lambda data: [data.replace(b"switch# ", b"Choose 1-3: ")])


def test_an_expired_password_is_not_changed(connect):
    person = Person("hunter2")
    with pytest.raises(LoginRefused, match="sw1: wants its password changed"):
        connect(lambda data: [data.replace(b"switch# ", b"New password: ")], person)
    assert not person.asked


def test_a_session_that_the_switch_ended_is_opened_again(lab, open_sessions):
    sessions = open_sessions(lab.profile)
    idle = sessions.switch("sw1")
    lab.servers["sw1"].hang_up()
    eventually(lambda: not idle.alive)
    with pytest.raises(Unreachable, match="sw1: the connection was lost"):
        output(idle)
    assert output(sessions.switch("sw1"))


def test_a_prompt_survives_colours_and_erasures():
    assert displayed(b"\x1b[1mswitch#\x1b[0m x\b \b\x1b[K\x07") == "switch#"
