"""Options are checked against the real programs' words. A doubt is never a refusal."""

import shutil
import subprocess
from pathlib import Path

import pytest

from roce_tui.linux import dcb, ping
from roce_tui.model.command import Reply
from roce_tui.nics.nvidia import mlnx_qos
from roce_tui.preflight import tools
from roce_tui.simulator.lab import standard_site
from tests.engine.support import lone_host

PERFTEST_HELP = (Path(__file__).parent.parent / "captures/lab/perftest/help.txt").read_text(encoding="utf-8")
PING = ping.whole_packet("eth0", "10.0.0.2", 9000)


def states(commands, answer):
    verdicts = tools.read(tools.uses_of(commands), lambda asked: Reply(asked, 1, answer(str(asked))))
    return {option: verdict.state for (_, option), verdict in verdicts.items() if verdict.state != "listed"}


@pytest.mark.parametrize("test", [{}, {"rate_limit": 1}, {"queue_pairs": 4, "size": 4096, "options": "-R --tos=106"}])
def test_perftest_lists_every_option_of_the_test(test):
    commands = [each for each in tools.commands_of_test(lone_host(test=test), []) if each.argv[0] != "ping"]
    assert {"-x", "--tclass", "--report_gbits"} <= tools.uses_of(commands)[0].options
    assert states(commands, lambda _asked: PERFTEST_HELP) == {}


@pytest.mark.parametrize(
    ("said", "state"),
    [
        ("ib_send_bw: unrecognized option '--tclass'\n Invalid Command or flag.", "refused"),
        (" traffic class argument --help should be uint16_t\n Parser function exited with Error", "taken"),
        ("ib_send_bw: unrecognized option '--help'", "taken"),
    ],
)
def test_an_option_that_the_help_leaves_out_is_tried(said, state):
    shorter = PERFTEST_HELP.replace("--tclass", "")
    commands = tools.commands_of_test(standard_site(2), [])[:1]
    assert states(commands, lambda asked: said if "--tclass" in asked else shorter) == {"--tclass": state}


def test_busybox_ping_cannot_forbid_fragments():
    usage = (
        "BusyBox v1.35.0 multi-call binary.\n\nUsage: ping [OPTIONS] HOST\n\n\t-c CNT\n\t-s SIZE\n\t-i SECS\n\t-W SEC\n"
    )

    def answer(asked):
        return f"ping: invalid option -- '{'M' if '-M' in asked else 'h'}'\n{usage}"

    assert states([PING], answer) == {"-M": "refused", "-I": "taken", "-n": "taken", "-q": "taken"}


def test_a_help_in_other_words_refuses_nothing():
    commands = [PING, *mlnx_qos.set_pfc("eth0", [3]), *dcb.set_pfc("eth0", [3])]
    assert set(states(commands, lambda _asked: "Aufruf: siehe Handbuch").values()) == {"help-unread"}
    assert set(states(commands, lambda _asked: "Usage: see the manual").values()) == {"taken", "unlisted"}


@pytest.mark.skipif(not (shutil.which("dcb") and shutil.which("ping")), reason="needs dcb and ping")
def test_the_real_dcb_and_ping_list_every_option():
    def answer(asked):
        assert asked.endswith((" help", " -h"))
        done = subprocess.run(asked.split(), capture_output=True, text=True, check=False)
        return done.stdout + done.stderr

    ets = {"classes": list(range(8)), "shares": ["strict"] * 8}
    commands = [PING, *dcb.set_dcbx("eth0", "os"), *dcb.set_pfc("eth0", [3]), *dcb.set_ets("eth0", ets)]
    commands += [*dcb.set_dscp_map("eth0", {1: 1}, {26: 3}), *dcb.set_dscp_map("eth0", {1: 1}, {})]
    commands += [dcb.set_buffer_map("eth0", [0]), dcb.set_buffer_sizes("eth0", [0]), dcb.set_cable_length("eth0", 3)]
    assert len(tools.uses_of(commands)) == len(commands)
    assert states(commands, answer) == {}
