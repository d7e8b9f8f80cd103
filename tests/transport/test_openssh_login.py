import socket
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from roce_tui.errors import LoginRefused, Unreachable
from roce_tui.model.command import command
from roce_tui.transport import ssh
from tests.transport.openssh import make_key, public
from tests.transport.support import Person, answers, eventually

HOSTS = ["node1", "node2", "node3"]


def all_answer(sessions):
    return sessions.each(HOSTS, lambda name: answers(sessions, name)) == dict.fromkeys(HOSTS, True)


@pytest.fixture
def agent(stack, tmp_path_factory, monkeypatch):
    path = tmp_path_factory.mktemp("agent") / "s"
    process = stack.enter_context(subprocess.Popen(["ssh-agent", "-D", "-a", path], stdout=subprocess.DEVNULL))
    stack.callback(process.terminate)
    eventually(path.exists)
    monkeypatch.setenv("SSH_AUTH_SOCK", str(path))
    return lambda *keys: subprocess.run(["ssh-add", "-q", *keys], check=True)


def test_key_file(sshd, reach):
    sessions = reach(sshd)
    assert answers(sessions)
    assert not sessions.simulated
    assert sessions.host("node1").login.server_address == "127.0.0.1"


@pytest.mark.parametrize(
    ("name", "cause"), [("other", "took none of the keys"), ("other.pub", "not a private key"), ("no", "not exist")]
)
def test_a_key_that_does_not_work(sshd, reach, tmp_path, name, cause):
    make_key(tmp_path / "other")
    with pytest.raises(Unreachable, match=f"node1: .*{cause}.*login.key_file"):
        reach(sshd, key_file=tmp_path / name).host("node1")


@pytest.mark.parametrize(("kind", "options"), [("ed25519", ()), ("rsa", ()), ("rsa", ("-m", "PEM"))])
def test_a_passphrase_is_asked_once_and_again_after_a_typo(sshd, reach, tmp_path, kind, options):
    locked = make_key(tmp_path / "locked", kind, "open sesame", *options)
    sshd.authorized.write_text(public(locked))
    person = Person("typo", "open sesame")
    sessions = reach(sshd, person, key_file=locked)
    assert not all_answer(sessions)
    assert (len(person.asked), len(sessions.errors)) == (1, 3)
    sessions.try_again()
    assert all_answer(sessions)
    assert len(person.asked) == 2


def test_a_default_key_with_a_mistyped_passphrase_is_named_and_asked_again(sshd, reach, dot_ssh):
    sshd.authorized.write_text(public(make_key(dot_ssh / "id_ed25519", "ed25519", "open sesame")))
    sessions = reach(sshd, Person("typo", "open sesame"), key_file=None)
    with pytest.raises(LoginRefused, match="id_ed25519 could not be unlocked"):
        sessions.host("node1")
    sessions.try_again()
    assert answers(sessions)


def test_agent(sshd, reach, agent, key, tmp_path):
    agent(make_key(tmp_path / "other"), key)
    assert all_answer(reach(sshd, key_file=None))


def test_an_encrypted_key_that_the_agent_holds_needs_no_passphrase(sshd, reach, agent, key):
    agent(key)
    subprocess.run(["ssh-keygen", "-q", "-p", "-a", "1", "-N", "open sesame", "-f", key], check=True)
    Path(f"{key}.pub").unlink()
    assert answers(reach(sshd))


def test_a_server_that_hangs_up_has_not_refused(make_sshd, reach, agent, tmp_path):
    agent(make_key(tmp_path / "other"))
    with pytest.raises(Unreachable, match=r"hung up.*key_file") as caught:
        reach(make_sshd("MaxAuthTries 1"), key_file=None).host("node1")
    assert not isinstance(caught.value, LoginRefused)


@pytest.mark.parametrize("hops", [0, 1, 2])
def test_ssh_config_with_include_and_jumps(make_sshd, reach, dot_ssh, key, hops):
    target, *jumps = servers = [make_sshd() for _ in range(hops + 1)]
    route = ",".join(f"hop{n}" for n in range(hops)) or "none"
    (dot_ssh / "site").write_text(
        f"Host gpu\n Port {target.port}\n ProxyJump {route}\n"
        + "".join(f"Host hop{n}\n Port {jump.port}\n" for n, jump in enumerate(jumps))
    )
    key.rename(key.with_name("id_root"))
    (dot_ssh / "config").write_text(
        f"Include {dot_ssh}/site\nHost *\n HostName 127.0.0.1\n User root\n IdentityFile {key}_%r\n"
        f" UserKnownHostsFile {dot_ssh}/known_hosts\n"
    )
    sessions = reach(address="gpu")
    assert all_answer(sessions)
    assert [server.logins for server in servers] == [3] + [1] * hops
    assert [jump.port for jump in sessions.host("node1").target.jumps] == [jump.port for jump in jumps]


def test_login_jump(make_sshd, reach):
    target, jump = make_sshd(), make_sshd()
    sessions = reach(target, jump=f"root@127.0.0.1:{jump.port}")
    assert answers(sessions)
    sessions.drop_jumps()
    assert sessions.log_in_again("node1", 30)
    assert jump.logins == 2


def test_a_jump_host_is_checked_and_named(make_sshd, reach):
    target, stranger, closed = make_sshd(), make_sshd(known=False), make_sshd("AllowTcpForwarding no")
    with pytest.raises(LoginRefused, match=f"node1: at its jump host: 127.0.0.1:{stranger.port} has an unknown"):
        reach(target, jump=f"root@127.0.0.1:{stranger.port}").host("node1")
    with pytest.raises(Unreachable, match=f"from the jump host 127.0.0.1:{closed.port}"):
        reach(target, jump=f"root@127.0.0.1:{closed.port}").host("node1")
    assert target.logins == 0


def test_proxy_command_is_used_unless_the_profile_says_none(make_sshd, reach, dot_ssh, key, known_hosts):
    target, jump = make_sshd(), make_sshd()
    proxy = f"ssh -F none -i {key} -oUserKnownHostsFile={known_hosts} -p {jump.port} -W %h:%p root@127.0.0.1"
    (dot_ssh / "config").write_text(f"ProxyCommand {proxy}\nUserKnownHostsFile {dot_ssh}/known_hosts\n")
    assert answers(reach(target, jump="none"))
    assert jump.logins == 0
    assert answers(reach(target))
    assert jump.logins == 1


@pytest.mark.parametrize(
    ("text", "cause"), [("Prot 22", "line 1: Bad configuration option"), ("ProxyJump a\nHost a\n Port 1", "loop")]
)
def test_a_broken_ssh_config(sshd, reach, dot_ssh, text, cause):
    (dot_ssh / "config").write_text(f"{text}\n")
    with pytest.raises(Unreachable, match=f"node1: .*{cause}"):
        reach(sshd).host("node1")


def test_an_unknown_key_is_shown_once_and_stored_outside_dot_ssh(make_sshd, reach, dot_ssh, known_hosts):
    sshd, person = make_sshd(known=False), Person(trusts=True)
    assert all_answer(reach(sshd, person))
    (question,) = person.questions
    assert subprocess.check_output(["ssh-keygen", "-lf", sshd.host_keys[0]], text=True).split()[1] in question
    assert known_hosts.read_text() == sshd.known_as()
    assert not list(dot_ssh.iterdir())
    assert answers(reach(sshd))


def test_a_declined_key(make_sshd, reach, known_hosts):
    sshd = make_sshd(known=False)
    with pytest.raises(LoginRefused, match=r"node1: .*unknown host key.*approve"):
        reach(sshd).host("node1")
    assert not known_hosts.exists()
    assert sshd.logins == 0


def test_hashed_known_hosts_that_holds_the_servers_second_key(make_sshd, reach, dot_ssh):
    sshd = make_sshd(known=False, host_keys=("ed25519", "rsa"))
    (dot_ssh / "known_hosts").write_text(sshd.known_as(sshd.host_keys[1]))
    subprocess.run(["ssh-keygen", "-H", "-f", dot_ssh / "known_hosts"], check=True, capture_output=True)
    assert (dot_ssh / "known_hosts").read_text().startswith("|1|")
    assert answers(reach(sshd))


@pytest.mark.parametrize("cause", ["has changed.*ssh-keygen -f", "revoked"])
def test_a_changed_or_revoked_key_is_refused_unasked(sshd, reach, key, known_hosts, cause):
    known_hosts.write_text(f"@revoked {sshd.known_as()}" if cause == "revoked" else sshd.known_as(key))
    person = Person(trusts=True)
    with pytest.raises(LoginRefused, match=f"node1: .*{cause}"):
        reach(sshd, person).host("node1")
    assert (person.questions, sshd.logins) == ([], 0)


@pytest.mark.parametrize(("listens", "cause"), [(False, "connection refused; check"), (True, "no SSH login.*check")])
def test_a_port_that_refuses_or_says_nothing(reach, monkeypatch, listens, cause):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listens:
            monkeypatch.setattr(ssh, "CONNECT_SECONDS", 0.2)
            ours.listen()
        with pytest.raises(Unreachable, match=f"node1: .*{cause}"):
            reach(SimpleNamespace(port=ours.getsockname()[1])).host("node1")


def test_an_account_without_a_shell(make_sshd, reach):
    with pytest.raises(Unreachable, match=r"node1: .*no shell.*not available.*check"):
        reach(make_sshd("ForceCommand echo This account is not available")).host("node1")


def test_more_streams_than_sshd_allows_on_one_connection(make_sshd, reach):
    host = reach(make_sshd("MaxSessions 2")).host("node1")
    streams = [host.stream(command("sh", "-c", "echo up; exec sleep 60")) for _ in range(4)]
    eventually(lambda: all(stream.lines for stream in streams))
    assert all(stream.stop() for stream in streams)
