"""The other commands, and the wizard, with less access to a switch."""

import re
from pathlib import Path

import pytest

from roce_tui.screens.app import Wizard
from tests.engine.support import record
from tests.less_access.conftest import CONFIRMED, paste, site_with
from tests.screens.driving import driving


@pytest.mark.parametrize("access", ["read-only", "none"])
def test_the_other_commands_cope(twin, roce, tmp_path, access):
    lab = twin(access, hosts=2)
    received = record(lab.manners["sw1"])
    assert roce("apply", lab.path, *CONFIRMED).code == 0
    for words in (
        ("check", lab.path),
        ("check", lab.path, "--limit", "node1"),
        ("cabling", lab.path),
        ("watch", lab.path, "--seconds", 1),
        ("export", "ansible", lab.path, "--dir", tmp_path / "playbook"),
        ("share", "--output", tmp_path / "shared.txt"),
        ("adopt", lab.path),
    ):
        result = roce(*words)
        assert (result.code, result.findings - {"not-exported"}) == (0, set()), (words, result.errors)
    assert (
        f"access: {access}" in result.data["profile"] and f"access: {access}" in (tmp_path / "shared.txt").read_text()
    )
    assert {line.split()[0] for line in received} == ({"show", "terminal"} if access == "read-only" else set())


def file_in_view(wizard):
    (path,) = re.findall(r"for sw1: (\S+)", wizard.text)
    return Path(path)


async def test_the_wizard_waits_for_the_network_team_and_its_console_only_reads(make_lab):
    lab = make_lab(site_with("read-only", "eos", hosts=2))
    async with driving(Wizard(lab.path), size=(200, 40)) as wizard:
        await wizard.open("switch-qos")
        assert (wizard.page.status, wizard.page.headline) == ("failed", "Waits for the network team; s skips it")
        request = file_in_view(wizard)
        await wizard.press("c")
        for line in ("show version", "configure terminal"):
            await wizard.type(line)
            await wizard.press("enter")
        assert "Software image version" in wizard.words and "only commands that read are sent" in wizard.words
        await wizard.press("escape")
        paste(lab, request)
        await wizard.press("enter")
        assert wizard.page.status == "verified"
        await wizard.press("enter")
        assert (wizard.page.key, wizard.page.status) == ("switch-vlan", "verified")
    assert lab.accounts["sw1"].refused == []


async def test_the_wizard_writes_the_commands_and_asks_whether_they_were_applied(without_login):
    lab = without_login("nxos", hosts=2)
    async with driving(Wizard(lab.path), size=(200, 40)) as wizard:
        assert "Cisco NX-OS (no login)" in wizard.words
        await wizard.open("switch-qos")
        commands = file_in_view(wizard)
        assert "switchport access vlan 100" in commands.read_text()
        await wizard.press("enter", "y")
        assert "[ ] Apply the QoS commands on the switch, from" in wizard.words and str(commands) in "".join(
            wizard.words.split()
        )
        await wizard.press("enter")
        assert wizard.page.status == "unverified"
