"""The framing under real shells: dash and bash behind OpenSSH, and this machine's own sh."""

import os
import random
import shutil
from pathlib import Path

import pytest

from roce_tui.engine import locks
from roce_tui.errors import LoginRefused, Unreachable
from roce_tui.linux import sysfs
from roce_tui.model.command import Command, Pattern, Upload, command
from roce_tui.transport import shell
from tests.transport.openssh import require
from tests.transport.support import Person, answers, eventually, is_running


def sh(script, *words, **options):
    return command("sh", "-c", script, *words, **options)


@pytest.fixture(params=["dash", "bash", "local"])
def sessions(request, reach):
    if request.param == "local":
        require(os.geteuid() == 0, "needs root, to run without sudo")
        return reach(address="local")
    require(shutil.which(request.param), f"needs {request.param}")
    sshd = request.getfixturevalue("sshd")
    (sshd.bin / "sh").symlink_to(shutil.which(request.param))
    sessions = reach(sshd)
    assert sessions.host("node1").read([sh("readlink /proc/$$/exe; :")])[0].output.strip().endswith(request.param)
    return sessions


@pytest.fixture
def host(sessions):
    return sessions.host("node1")


def test_each_command_has_its_own_output_errors_and_status(host, tmp_path):
    (tmp_path / "a.conf").touch()
    expected = {
        command("printf", "no newline"): (0, "no newline", ""),
        command("printf", r"\n\nblank\n\n"): (0, "\n\nblank\n\n", ""),
        sh("echo out; echo err >&2; exit 3"): (3, "out\n", "err"),
        command("exit", 4): (4, "", ""),
        command("cat"): (0, "", ""),
        Command(("cat",), stdin="it's $HOME \\n %s\n}\n网卡"): (0, "it's $HOME \\n %s\n}\n网卡", ""),
        command("ls", Pattern(f"{tmp_path}/*.conf")): (0, f"{tmp_path}/a.conf\n", ""),
        command("printf", r"@@00 status 0\n\033[2J\033]0;x\007a\000b\377"): (0, "@@00 status 0\nab\ufffd", ""),
        command("seq", 100_000): (0, "".join(f"{n}\n" for n in range(1, 100_001)), ""),
    }
    assert {r.command: (r.status, r.output, r.errors) for r in host.read(list(expected))} == expected
    (missing,) = host.read([command("no-such-program")])
    assert missing.status == 127
    assert "not found" in missing.complaint


def test_hostile_words_stay_words(host, tmp_path):
    pieces = [*"'\"\\$`;&|<>(){}*?~#! \t\n-", f"$(touch {tmp_path}/ran)", f"; touch {tmp_path}/ran;", "网"]
    chance = random.Random(1)
    words = ["".join(chance.choices(pieces, k=chance.randrange(8))) for _ in range(60)]
    replies = host.read([Command(("sh", "-c", 'printf %s "$1"; cat', "-", word), stdin=word) for word in words])
    assert [reply.output for reply in replies] == [word * 2 for word in words]
    assert not (tmp_path / "ran").exists()


def test_writing_stops_at_the_first_failure(sessions, host, tmp_path):
    tolerated = Command(("false",), accepts=(0, 1))
    replies = list(host.write([tolerated, sh("exit 10"), command("touch", tmp_path / "late")]))
    assert [reply.ok for reply in replies] == [True, False]
    assert [reply.ok for reply in host.write([command("true")])] == [True]
    assert not (tmp_path / "late").exists()


@pytest.mark.parametrize(("said", "oks"), [("it's odd", [True, True]), ("it's odd, too", [False]), ("", [False])])
def test_only_the_very_error_that_is_a_false_alarm_lets_writing_go_on(host, tmp_path, said, oks):
    doubtful = Command(("sh", "-c", 'echo "$0" >&2; exit 1', said), false_alarm="it's odd")
    assert [reply.ok for reply in host.write([doubtful, command("touch", tmp_path / "late")])] == oks
    assert host.read([command("test", "-e", tmp_path / "late")])[0].ok == oks[0]


def test_the_lock_is_taken_and_released_unless_another_run_took_it_over(sessions, tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "LOCK", str(lock := tmp_path / "host.lock"))
    monkeypatch.setattr(locks, "SHOW_HOLDER", command("readlink", lock))
    with locks.Locks(sessions).holding(["node1"]):
        assert lock.is_symlink()
    assert not lock.is_symlink()
    with locks.Locks(sessions).holding(["node1"]):
        lock.unlink()
        lock.symlink_to("colleague:1")
    assert str(lock.readlink()) == "colleague:1"


@pytest.mark.parametrize(("carriers", "status"), [(["1", "1"], 0), (["1", None], 0), (["1", "0"], 124)])
def test_the_wait_for_a_carrier_lasts_only_while_a_port_has_none(host, tmp_path, carriers, status):
    for number, carrier in enumerate(carriers):
        (tmp_path / f"eth{number}").mkdir()
        if carrier:
            (tmp_path / f"eth{number}" / "carrier").write_text(f"{carrier}\n")
    words = sysfs.await_carrier(["eth0", "eth1"], 1 if status else 60).argv
    assert host.read([command(*(word.replace("/sys/class/net", str(tmp_path)) for word in words))])[0].status == status


def test_upload(host, tmp_path):
    source, copy = tmp_path / "driver.tgz", tmp_path / "it's a copy"
    source.write_bytes(random.Random(1).randbytes(3_000_000))
    assert [reply.ok for reply in host.write([Upload((str(source), str(copy)))])] == [True]
    assert copy.read_bytes() == source.read_bytes()
    (failed,) = host.write([Upload((str(source), f"{tmp_path}/nowhere/copy")), command("true")])
    assert not failed.ok
    assert "nowhere" in failed.errors
    (failed,) = host.write([Upload((f"{tmp_path}/missing", str(copy)))])
    assert "No such file" in failed.complaint


def test_a_hung_command_times_out_and_its_batch_goes_no_further(sessions, host, tmp_path):
    pid = int(host.read([command("eval", "echo $$")])[0].output)
    hung = sh('until [ -e "$0" ]; do sleep 0.05; done', tmp_path / "go", timeout=0.2)
    try:
        with pytest.raises(Unreachable, match=r"node1: no answer to `sh -c.*try again"):
            list(host.write([hung, command("touch", tmp_path / "late")]))
        assert answers(sessions)
    finally:
        (tmp_path / "go").touch()
    eventually(lambda: not is_running(pid))
    assert not (tmp_path / "late").exists()


def test_a_stream_reports_lines_and_status(host):
    stream = host.stream(sh("echo one; echo two >&2; printf three; exit 5"))
    eventually(lambda: not stream.running)
    assert (stream.lines, stream.status) == (["one", "two", "three"], 5)


@pytest.mark.parametrize("ending", ["stop", "close", "silence"])
def test_a_streamed_process_and_its_child_end(host, monkeypatch, ending):
    if ending == "silence":
        monkeypatch.setattr(shell, "HEARTBEAT_LIMIT", 1)
        send = shell.RootShell.send
        monkeypatch.setattr(shell.RootShell, "send", lambda self, data: data == b"\n" or send(self, data))
    stream = host.stream(sh("sleep 60 & echo $$ $!; wait"))
    eventually(lambda: stream.lines)
    if ending == "stop":
        assert stream.stop()
    elif ending == "close":
        host.close()
    eventually(lambda: not stream.running and not any(map(is_running, stream.lines[0].split())))


def test_heartbeats_keep_a_quiet_stream_alive(host, monkeypatch):
    monkeypatch.setattr(shell, "HEARTBEAT_LIMIT", 2)
    monkeypatch.setattr("roce_tui.transport.host_session.HEARTBEAT_SECONDS", 0.1)
    stream = host.stream(sh("sleep 3; echo survived"))
    eventually(lambda: not stream.running)
    assert (stream.lines, stream.status) == (["survived"], 0)


def test_a_quiet_stream_stops_without_waiting_for_a_heartbeat(host, monkeypatch):
    monkeypatch.setattr("roce_tui.transport.host_session.HEARTBEAT_SECONDS", 600)
    stream = host.stream(sh("echo up; exec sleep 60"))
    eventually(lambda: stream.lines)
    assert stream.stop()


def test_a_stream_that_ignores_the_request_is_killed(sshd, reach):
    stream = reach(sshd).host("node1").stream(sh("trap '' TERM; echo $$; exec sleep 60"))
    eventually(lambda: stream.lines)
    assert stream.stop()
    assert not is_running(stream.lines[0])


@pytest.fixture
def strict_sudo(sshd):
    """Stands in for a sudo that allows one try."""
    sshd.script("id", "echo 1000")
    sshd.script(
        "sudo",
        f'echo "$@" >>{sshd.bin}/calls; printf %s "$4" >&2; read -r typed; shift 4\n'
        '[ "$typed" = hunter2 ] && exec "$@"; echo "sudo: 1 incorrect password attempt" >&2; exit 1',
    )
    return Path(sshd.bin / "calls")


def test_sudos_password_is_in_no_argv_and_no_transcript(sshd, reach, strict_sudo):
    person = Person("hunter2")
    assert answers(reach(sshd, person))
    assert "hunter2" not in strict_sudo.read_text() + str(person.saw)


def test_a_sudo_that_quits_after_a_typo_has_refused_it(sshd, reach, strict_sudo):
    sessions = reach(sshd, Person("typo"))
    with pytest.raises(LoginRefused, match=r"node1: cannot become root.*incorrect"):
        sessions.host("node1")
    with pytest.raises(LoginRefused, match=r"node2: .*not tried again"):
        sessions.host("node2")
