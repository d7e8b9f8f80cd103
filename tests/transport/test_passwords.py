import threading

import pytest

from roce_tui.errors import LoginRefused, Unreachable
from roce_tui.profile.save import profile_text
from roce_tui.simulator import server
from roce_tui.storage.data_dir import data_home
from roce_tui.transport import shell, ssh
from tests.transport.support import Person, altered

HOSTS = ["node1", "node2", "node3", "node4"]


@pytest.fixture
def lab(make_lab):
    return make_lab(hosts=4)


def demand(lab, how):
    """Makes every host want a password; returns what counts the wrong ones."""
    heard = []
    for name in HOSTS:
        if how == "sudo":
            lab.fabric.hosts[name].sudo_password = "hunter2"
            lab.fabric.hosts[name].interfere = heard.append
        else:
            lab.servers[name].password, lab.servers[name].interactive = "hunter2", how == "interactive"
    return lambda: (
        heard.count("sudo: wrong password")
        + sum(tried != lab.servers[name].password for name in HOSTS for tried in lab.servers[name].passwords_tried)
    )


def reached(sessions):
    return list(sessions.each(HOSTS, sessions.session))


@pytest.mark.parametrize("how", ["password", "interactive", "sudo"])
def test_a_typo_costs_one_attempt_and_the_right_password_is_asked_once(lab, open_sessions, how):
    failures, person = demand(lab, how), Person("tpyo", "hunter2")
    sessions = open_sessions(lab.profile, person)
    assert reached(sessions) == []
    with pytest.raises(LoginRefused):
        sessions.log_in_again("node1", 5)
    assert (failures(), len(person.asked)) == (1, 1)
    for name, error in sessions.errors.items():
        assert str(error).startswith(f"{name}: ") and "password of ops" in str(error) and "try again" in str(error)
    assert "tpyo" not in str([sessions.errors, person.saw])
    sessions.try_again()
    assert reached(sessions) == HOSTS
    assert sessions.log_in_again("node1", 5)
    assert (failures(), len(person.asked)) == (1, 2)


def test_cancelling_answers_for_every_host(lab, open_sessions):
    failures, person = demand(lab, "password"), Person()
    sessions = open_sessions(lab.profile, person)
    assert (reached(sessions), failures(), len(person.asked)) == ([], 0, 1)
    person.secrets = ["hunter2"]
    sessions.try_again()
    assert reached(sessions) == HOSTS


def test_a_wrong_variable_is_named_and_trying_again_asks(lab, open_sessions, monkeypatch):
    failures = demand(lab, "password")
    monkeypatch.setenv("SITE", "stale")
    sessions = open_sessions(altered(lab.profile, password_env="SITE"), Person("hunter2"))
    with pytest.raises(LoginRefused, match=r"from \$SITE"):
        sessions.host("node1")
    sessions.try_again()
    assert (reached(sessions), failures()) == (HOSTS, 1)


@pytest.mark.parametrize("differs", ["login", "sudo"])
def test_one_host_with_a_password_of_its_own(lab, open_sessions, differs):
    demand(lab, "password")
    if differs == "login":
        lab.servers["node4"].password = "other"
    else:
        lab.fabric.hosts["node4"].sudo_password = "other"
    person = Person("hunter2", "other")
    sessions = open_sessions(lab.profile, person)
    sessions.host("node1")
    assert reached(sessions) == HOSTS[:3]
    sessions.try_again()
    assert reached(sessions) == HOSTS
    assert ("for sudo" in person.asked[1]) == (differs == "sudo")


def test_a_second_line_in_a_password_is_never_sent(lab, open_sessions):
    demand(lab, "sudo")
    with pytest.raises(LoginRefused, match="control character"):
        open_sessions(lab.profile, Person("hunter2\nreboot")).host("node1")


def test_enable_password(lab, open_sessions):
    lab.manners["sw1"].enable_password = "hunter2"
    person = Person("tpyo", "hunter2")
    sessions = open_sessions(lab.profile, person)
    with pytest.raises(LoginRefused, match="sw1: refused the enable password"):
        sessions.switch("sw1")
    with pytest.raises(LoginRefused, match="not tried again"):
        sessions.switch("sw1")
    sessions.try_again()
    assert sessions.switch("sw1").prompt == "switch#"
    assert "hunter2" not in str(person.saw)


def test_a_host_that_never_gives_a_shell(lab, open_sessions, monkeypatch):
    monkeypatch.setattr(shell, "LOGIN_SECONDS", 0.1)
    lab.servers["node1"].serve = lambda channel, _: channel.recv(1)
    with pytest.raises(Unreachable, match=r"node1: the login gave no shell.*check"):
        open_sessions(lab.profile).host("node1")


def test_a_host_that_never_answers_the_request(lab, open_sessions, monkeypatch, stack):
    never = threading.Event()
    stack.callback(never.set)
    monkeypatch.setattr(server._Login, "check_channel_exec_request", lambda *_: never.wait())
    open_session = ssh._Transport.open_session

    def hurry_afterwards(transport, **options):
        channel = open_session(transport, **options)
        monkeypatch.setattr(ssh, "CONNECT_SECONDS", 0.3)
        return channel

    monkeypatch.setattr(ssh._Transport, "open_session", hurry_afterwards)
    with pytest.raises(Unreachable, match=r"node1: could not open a session \(no answer in 0.3 s"):
        open_sessions(lab.profile).host("node1")


def test_no_secret_is_left_by_a_run(make_lab, roce, monkeypatch):
    lab = make_lab()
    for name, each in lab.servers.items():
        each.password = "hunter2"
        if name in lab.fabric.hosts:
            lab.fabric.hosts[name].sudo_password = "hunter2"
    lab.manners["sw1"].enable_password = "hunter3"
    lab.manners["sw1"].rewrite = lambda line, output: (
        "snmp-server community hunter4\n" * line.endswith("-config") + output
    )
    monkeypatch.setenv("SITE", "hunter2")
    monkeypatch.setenv("ENABLE", "hunter3")
    lab.path.write_text(profile_text(altered(lab.profile, password_env="SITE", enable_password_env="ENABLE")))
    result = roce("apply", lab.path, "--yes", "--allow", "all")
    assert result.code == 0, result.errors
    kept = "".join(file.read_text(errors="replace") for file in data_home().rglob("*") if file.is_file())
    assert "snmp-server community <hidden>" in kept
    assert "hunter" not in kept + result.stderr + str(result.data)
