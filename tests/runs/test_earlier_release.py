"""Runs and profiles that the release c83138b wrote, against its own simulator.

Each is of `apply --yes --allow all` on that release's `standard_site(2, PLATFORM)`, or of `replay` for EOS. They are
as written, except that LAB stands for the lab's folder. Never make them again with a later release.
"""

import gzip
import json
import re
import shlex
from pathlib import Path

import pytest

from roce_tui.profile.load import read_profile
from roce_tui.runs.journal import Journal, runs_folder
from roce_tui.simulator import programs
from roce_tui.simulator.lab import standard_site
from roce_tui.steps import catalog
from tests.engine.support import engine_for, state

STORED = Path(__file__).parent / "c83138b"
PLATFORMS = ["cumulus", "eos", "inspur", "nxos", "sonic"]


def install(platform, lab):
    """Only what is new each time that a lab starts is replaced: its folder, its TCP ports and the switch's host key."""
    [stored] = (path for path in (STORED / platform).iterdir() if path.is_dir())
    (folder := runs_folder() / stored.name).mkdir(parents=True)
    for path in stored.iterdir():
        (folder / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    with engine_for(lab.profile) as engine:
        engine.read_site(catalog.select(["switch-qos"]))
        host_key = engine.identities["sw1"]
    ports = {d.login.port: lab.servers[d.name].port for d in read_profile(STORED / platform / "profile.yaml").devices}
    text = (folder / "journal.jsonl").read_text().replace('"LAB/', f'"{lab.path.parent}/')
    text = re.sub(r'(?<="login": {"port": )\d+', lambda port: str(ports[int(port[0])]), text)
    text = re.sub(r'(?<="name": "sw1", "identity": ")SHA256:[\w+/]+', host_key, text)
    (folder / "journal.jsonl").write_text(text)
    journal = Journal.load(stored.name)
    for name, host in lab.fabric.hosts.items():
        host.machine_id = journal.identities[name].partition("/")[0]
    return journal


def run_on_host(host, command):
    match shlex.split(command):
        case ["echo", line, "|", *argv]:
            programs.run(host, argv, f"{line}\n")
        case ["printf", "%s", text, "|", *argv]:
            programs.run(host, argv, text)
        case argv:
            programs.run(host, argv)


def type_its_commands(journal, lab):
    """Straight into the simulator, so that today's planning has no part in the state that is rolled back."""
    switch = lab.fabric.switches["sw1"]
    with lab.fabric.lock:
        for entry in sorted(journal.in_effect, key=lambda entry: entry.device != "sw1"):
            if entry.device != "sw1":
                for command in entry.commands:
                    run_on_host(lab.fabric.hosts[entry.device], command)
            elif switch.linux_prompt:
                commit = ["nv config apply"] if entry.commands[0].startswith("nv set") else []
                for command in [*entry.commands, *commit]:
                    switch.execute(shlex.split(command), "")
            else:
                cli = switch.cli()
                for command in entry.commands if entry.is_save else ["configure terminal", *entry.commands, "end"]:
                    cli.run(command)


@pytest.mark.parametrize("platform", PLATFORMS)
def test_its_run_is_listed_reported_and_rolled_back(platform, make_lab, roce):
    lab = make_lab(standard_site(2, platform))
    start, journal = state(lab), install(platform, lab)
    type_its_commands(journal, lab)
    applied = state(lab)
    assert all(applied[device] != start[device] for device in ("node1", "node2", "sw1"))

    [listed] = roce("runs").data["runs"]
    assert (listed["id"], listed["state"], listed["in_effect"]) == (journal.id, "done", len(journal.in_effect))
    report = json.loads(Path(roce("report").data["report"]["json"]).read_text())
    assert (report["state"], len(report["changes"])) == (
        "passed" if platform == "eos" else "untested",
        len(journal.entries),
    )

    undone = roce("rollback", "--yes", "--allow", "switch-wide")  # and so no conflict
    assert (undone.code, undone.statuses) == (0, {"undone"}), undone.errors
    assert state(lab) == start
    assert roce("runs").data["runs"][0]["in_effect"] == 0
    report = json.loads(Path(roce("report").data["report"]["json"]).read_text())
    assert report["state"] == ("rolled-back" if platform == "eos" else "untested")


@pytest.mark.parametrize("platform", PLATFORMS)
def test_its_profile_opens(platform, roce):
    path = STORED / platform / "profile.yaml"
    profile = read_profile(path)
    assert (roce("validate", path).code, profile.version, profile.switches[0].platform) == (0, 1, platform)
    assert (profile.qos.dscp, [str(host.ports[0].ip) for host in profile.hosts]) == (26, ["10.0.0.11", "10.0.0.12"])
