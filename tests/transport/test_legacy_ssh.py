import subprocess

import pytest

from roce_tui.errors import LoginRefused
from roce_tui.model.command import show
from tests.transport.openssh import make_key, public
from tests.transport.support import Person, altered


@pytest.fixture
def old(make_sshd):
    sshd = make_sshd(
        "HostKeyAlgorithms ssh-rsa",
        "KexAlgorithms diffie-hellman-group14-sha1",
        "ForceCommand cli",
        host_keys=("rsa",),
    )
    sshd.script("cli", 'while printf "old# "; read -r line; do echo "you said $line"; done')
    return sshd


def works(sessions):
    return sessions.switch("sw1").read([show("show version")])[0].output == "you said show version"


def test_the_failure_names_the_option(old, reach):
    with pytest.raises(LoginRefused, match=r"sw1: .*outdated.*legacy_ssh: true"):
        reach(old).switch("sw1")


def test_an_unknown_key_is_declined_and_then_approved(old, reach, known_hosts, dot_ssh):
    known_hosts.unlink()
    with pytest.raises(LoginRefused, match="sw1: has an unknown host key"):
        reach(old, legacy_ssh=True).switch("sw1")
    person = Person(trusts=True)
    sessions = reach(old, person, legacy_ssh=True)
    assert works(sessions)
    fingerprint = subprocess.check_output(["ssh-keygen", "-lf", old.host_keys[0]], text=True).split()[1]
    assert fingerprint in person.questions[0]
    assert sessions.switch("sw1").identity == fingerprint
    assert known_hosts.read_text() == old.known_as()
    assert not list(dot_ssh.iterdir())


def test_a_changed_key(old, reach, known_hosts, tmp_path):
    known_hosts.write_text(old.known_as(make_key(tmp_path / "former", "rsa")))
    with pytest.raises(LoginRefused, match=f"sw1: .*has changed.*ssh-keygen -f '{known_hosts}'"):
        reach(old, Person(trusts=True), legacy_ssh=True).switch("sw1")


def test_a_refused_key(old, reach):
    old.authorized.write_text("")
    with pytest.raises(LoginRefused, match=r"sw1: .*Permission denied.*check"):
        reach(old, legacy_ssh=True).switch("sw1")


def test_a_passphrase_is_not_taken_for_the_switchs_password(old, reach, tmp_path, monkeypatch):
    locked = make_key(tmp_path / "locked", "ed25519", "open sesame")
    old.authorized.write_text(public(locked))
    monkeypatch.setenv("SWITCH", "hunter2")
    person = Person("open sesame")
    sessions = reach(old, person, legacy_ssh=True, key_file=locked, password_env="SWITCH")
    assert works(sessions)
    sessions.drop("sw1")
    assert works(sessions)
    assert person.asked == [f"sw1 asks for the passphrase of {locked}"]


def test_through_a_jump_host(old, make_sshd, reach, known_hosts):
    jump = make_sshd(known=False)
    assert works(reach(old, Person(trusts=True), legacy_ssh=True, jump=f"root@127.0.0.1:{jump.port}"))
    assert jump.logins == 1
    assert known_hosts.read_text() == old.known_as() + jump.known_as()


@pytest.mark.parametrize("interactive", [False, True])
def test_a_password_is_tried_once(lab, open_sessions, key, interactive):
    server = lab.servers["sw1"]
    server.password, server.interactive = "hunter2", interactive
    person = Person("tpyo", "hunter2")
    sessions = open_sessions(altered(lab.profile, legacy_ssh=True), person)
    with pytest.raises(LoginRefused, match="sw1: refused the switch password"):
        sessions.switch("sw1")
    sessions.try_again()
    assert sessions.switch("sw1").read([show("show running-config")])[0].ok
    assert server.passwords_tried == ["tpyo", "hunter2"]
    assert "hunter2" not in str([person.saw, sessions.switch("sw1")._terminal.spawn.args])
