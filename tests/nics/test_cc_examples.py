"""Each way of controlling congestion, from factory settings to a proof and back."""

from pathlib import Path

import pytest

from roce_tui.simulator.programs.system import reboot
from tests.engine.support import state

CASES = {
    "dcqcn-ofed": ("dcqcn", "cx6", "ofed", "dcqcn", "exercised"),
    "dcqcn-inbox": ("dcqcn", "cx5", "inbox", "dcqcn", "exercised"),
    "ztr": ("ztr", "cx6dx", "ofed", "ztr", "exercised"),
    "ztr-inbox": ("ztr", "cx7", "inbox", "ztr", "exercised"),
    "ztr-dms": ("ztr-dms", "cx6dx", "ofed", "ztr", "exercised"),
    "cx3-ofed": ("connectx3-pro", "cx3pro", "ofed", None, "not used"),
    "cx3-inbox": ("connectx3-pro", "cx3pro", "inbox", None, "not used"),
}


@pytest.mark.parametrize(("name", "nic", "stack", "runs", "loop"), CASES.values(), ids=CASES)
def test_replay_second_plan_reboot_and_rollback(make_lab, example, roce, name, nic, stack, runs, loop):
    lab = make_lab(example(name), nic=nic, stack=stack)
    start, hosts = state(lab), lab.fabric.hosts.values()

    replay = roce("replay", lab.path, "--yes", "--allow", "reboot,switch-wide")
    assert (replay.code, replay.data["verdict"], replay.findings) == (0, "lossless", set()), replay.stderr
    assert replay.data["congestion_control"] == loop
    assert {host.ports[0].congestion_control for host in hosts} == {runs}
    assert ("✓ Reacted" in Path(replay.data["report"]["html"]).read_text()) == bool(runs)
    assert roce("plan", lab.path).data["changes"] == []

    commissioned = state(lab)
    with lab.fabric.lock:
        for host in hosts:
            reboot(host)
            host.back_at = 0
    assert state(lab) == commissioned

    undone = roce("rollback", "--yes", "--allow", "reboot,switch-wide")
    assert undone.code == 0, undone.data
    assert state(lab) == start
