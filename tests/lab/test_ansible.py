"""The exported playbook, run by real ansible-core on guests at factory settings."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from roce_tui.profile.load import parse_profile
from tests.lab.readings import assert_commissioned, trouble

pytestmark = pytest.mark.lab

ANSIBLE = Path(os.environ.get("ROCE_TEST_ANSIBLE", f"{sys.prefix}/ansible")) / "bin/ansible-playbook"
OURS = "find /etc -name '*roce-tui*'"


def play(folder, *words):
    """What it printed, and each host's count of changed and of failed tasks."""
    assert ANSIBLE.exists(), "ansible-core is not installed; run `make test-lab`"
    quiet = {"LC_ALL": "C.UTF-8", "ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3", "ANSIBLE_NOCOLOR": "1"}
    ssh = {"ANSIBLE_SSH_ARGS": "-F none -o ControlMaster=auto -o ControlPersist=10s", "ANSIBLE_TIMEOUT": "120"}
    ssh["ANSIBLE_SSH_CONTROL_PATH_DIR"] = str(Path.home())
    done = subprocess.run(
        [ANSIBLE, "-i", folder / "inventory.yaml", folder / "playbook.yaml", *words],
        env=os.environ | quiet | ssh,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=900,
    )
    print(done.stdout, done.stderr)
    recap = re.findall(r"(?m)^(\S+) +: ok=\d+ +changed=(\d+) +unreachable=0 +failed=(\d+)", done.stdout)
    assert (done.returncode == 0) == all(failed == "0" for _, _, failed in recap)
    return done.stdout, {name: (int(changed), int(failed)) for name, changed, failed in recap}


def test_the_playbook_leaves_no_drift(guests, write_profile, roce, tmp_path, monkeypatch):
    monkeypatch.setenv("LAB_PASSWORD", "lab password")
    profile, folder = write_profile(user="asks", rollout={"canary": 1}), tmp_path / "for ansible"
    data = yaml.safe_load(profile.read_text())
    first, second = guests
    keys = tmp_path / "{{ 6 * 7 }} known"
    keys.write_text(Path(data["login"]["known_hosts"]).read_text())
    data["login"]["known_hosts"] = str(keys)
    profile.write_text(yaml.safe_dump(data))
    exported = roce("export", "ansible", profile, "--dir", folder)
    assert (exported.code, exported.data["export"]["hosts"]) == (0, ["g1", "g2"]), trouble(exported)

    # The canary's address leads to the other guest. It is refused, and so the second host is not begun.
    shown, recap = play(folder, "-e", f"ansible_port={second.ssh_port}")
    assert "machine id differs" in shown
    assert [changed for changed, _ in recap.values() if changed] == []

    first.run("printf '#!/bin/sh\\necho dcb is broken >&2; exit 1\\n' | install /dev/stdin /usr/local/sbin/dcb")
    shown, recap = play(folder)
    assert (recap["g1"][1], "g2" in recap, first.run(OURS)) == (1, False, "")
    assert "dcb is broken" in shown
    first.run("rm /usr/local/sbin/dcb")

    _, recap = play(folder)
    assert [changed > 0 and not failed for changed, failed in recap.values()] == [True, True]
    for guest in guests:
        assert_commissioned(guest)
    checked = roce("check", profile)
    assert (checked.code, checked.data["changes"]) == (0, []), trouble(checked)
    assert play(folder)[1] == {"g1": (0, 0), "g2": (0, 0)}

    # No journal knows of this site, so it is also one to adopt.
    adopted = roce("adopt", write_profile(network={"mtu": 1500}, qos={"dscp": 10, "priority": 1}))
    assert (adopted.code, adopted.data["changes"]) == (0, []), trouble(adopted)
    found = parse_profile(adopted.data["profile"])
    assert (found.networks[0].mtu, found.qos.dscp, found.qos.lossless, found.persist) == (4200, 26, [3], True)
