"""A site that is too large to list: groups, filters, one host alone, and the roll-out."""

import re
import threading

import pytest

from roce_tui.cli.main import main
from roce_tui.cli.operator import TerminalOperator
from roce_tui.screens.app import Wizard
from tests.engine.support import behave, on, refuse, site
from tests.screens.driving import driving


@pytest.fixture
def lab(make_lab):
    return make_lab(site(10, rollout={"batch": 5}))


def with_pfc(lab):
    return {name for name, host in lab.fabric.hosts.items() if host.ports[0].state.pfc == {3}}


async def test_the_odd_host_comes_first_and_enter_acts_only_on_what_is_in_view(lab):
    lab.fabric.hosts["node7"].ports[0].state.pfc = {4}
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.open("nic-qos")
        assert "10 devices, 1 unlike most" in wizard.text
        assert re.search(r"≠ node7 .* pfc priority 4 priority 3 .*most have off .*node\[1-6,8-10\] \(9\)", wizard.words)
        await wizard.press("down", "right", "down", "right")
        assert "All › node[1-6,8-10] › node2: 1 of 10 devices" in wizard.text
        assert "Transcript: node2" in wizard.text
        await wizard.press("enter")
        assert with_pfc(lab) == {"node2"}
        assert wizard.page.status == "planned"

        await wizard.press("escape", "left", "slash", *"node[3-4]", "enter")
        assert "Apply 8 changes to node[3-4] alone" in wizard.text
        await wizard.press("enter")
        assert with_pfc(lab) == {"node2", "node3", "node4"}
        await wizard.press("enter", "enter")
        assert (len(with_pfc(lab)), wizard.page.status) == (10, "verified")

        await wizard.press("u")
        assert "Undo 40 changes?" in wizard.text
        await wizard.press("enter")
        assert len(with_pfc(lab)) == 10, "Enter alone must not undo"
        await wizard.press("u", "y")
    assert with_pfc(lab) == set()


async def test_a_dead_host_holds_up_no_other_and_is_retried_alone(lab):
    server, others = lab.servers["node5"], []
    server._is_up = lambda: False
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.open("nic-qos")
        assert "✗ node5  unreachable" in wizard.text
        await wizard.press("enter")
        assert (len(with_pfc(lab)), wizard.page.status) == (9, "failed")
        assert "Not done on node5; f retries" in wizard.text

        server._is_up = lambda: True
        lab.fabric.hosts["node6"].interfere = others.append
        await wizard.press("f")
        assert "Apply 4 changes to node5 alone" in wizard.text
        await wizard.press("enter")
        assert (len(with_pfc(lab)), wizard.page.status, others) == (10, "verified", [])
        assert not wizard.app.steps.state.journal.unfinished


async def test_the_roll_out_is_announced_followed_and_explained_when_it_stops(lab):
    canary, go_on = lab.fabric.hosts["node1"], threading.Event()
    refuse(canary, " -f 0,0")
    async with driving(Wizard(lab.path), size=(160, 50)) as wizard:
        await wizard.open("nic-qos")
        assert "node1 first, as a canary, then 9 hosts in 2 batches" in wizard.words
        await wizard.press("enter")
        assert with_pfc(lab) == set()
        assert "Failed on node1; 9 more not done" in wizard.text
        assert re.search(r"✗ node1 .*Refused by the test.*node\[2-10\].*because the canary node1 failed", wizard.words)

        behave(canary)
        on(lab.fabric.hosts["node8"], " -f 0,0", lambda: go_on.wait(120))
        await wizard.press("r")
        try:
            await wizard.pilot.press("enter")
            await wizard.until(lambda: "NIC QoS  Batch 2 of 2: node[" in wizard.text)
        finally:
            go_on.set()
        await wizard.settle()
        assert (len(with_pfc(lab)), wizard.page.status) == (10, "verified")
        assert "Batch" not in wizard.text


def test_headless_text_says_once_what_many_hosts_share(lab, capsys):
    lab.fabric.hosts["node7"].ports[0].state.pfc = {4}
    assert main(["apply", str(lab.path), "--steps", "nic-qos", "--yes"]) == 0
    printed = capsys.readouterr()
    assert re.findall(r"verified +(.*) ens1np0 pfc: (.*)", printed.out) == [
        ("node7", "priority 4 → priority 3  (DIFFERS from most)"),
        ("node[1-6,8-10]", "off → priority 3  (9 changes)"),
    ]
    assert re.findall(r"(?m)^(?:Canary|Batch).*", printed.err) == [
        "Canary: node1",
        "Batch 1 of 2: node[2-6]",
        "Batch 2 of 2: node[7-10]",
    ]
    for name in lab.fabric.hosts:
        lab.servers[name].close()
    assert main(["plan", str(lab.path)]) == 3
    (error,) = [line for line in capsys.readouterr().err.splitlines() if ": cannot reach" in line]
    assert error.startswith("node[1-10]: ")


def test_progress_is_not_a_line_for_each_device(capsys, monkeypatch):
    monkeypatch.setattr("roce_tui.cli.operator._PAUSE_SECONDS", 3600)
    terminal = TerminalOperator(yes=True, allowed=(), verbose=False)
    for number in range(256):
        terminal.progress(f"Waiting for gpu{number:03}: 5 s of at most 600")
        terminal.transcript(f"gpu{number:03}", "note", "rebooting")
    terminal.transcript("gpu200", "note", "the host key has changed")
    lines = capsys.readouterr().err.splitlines()
    assert len(lines) < 40
    assert lines[-1] == "gpu200 ! the host key has changed"


def test_files_that_differ_only_in_a_hosts_own_addresses_are_shown_once(make_lab, capsys):
    lab = make_lab(hosts=4)
    assert main(["apply", str(lab.path), "--steps", "ip", "--yes"]) == 0
    capsys.readouterr()
    assert main(["plan", str(lab.path)]) == 0
    files = re.findall(r"planned +(\S+) ens1np0 (address-file|boot-script)", capsys.readouterr().out)
    assert files == [("node[1-4]", "address-file"), ("node[1-4]", "boot-script")]
