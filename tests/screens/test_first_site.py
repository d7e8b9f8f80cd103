"""A first site, from no profile to its report, with the slips that people make."""

import socket
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest

from roce_tui.profile.load import read_profile
from roce_tui.report.handover import gather
from roce_tui.screens.app import Wizard
from roce_tui.screens.dialogs.basic import QuestionDialog
from roce_tui.simulator.lab import standard_site
from tests.screens.driving import driving


@pytest.fixture
def closed_port():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        yield unanswered.getsockname()[1]


async def enter_the_site(wizard, lab, closed_port):
    ports = {name: server.port for name, server in lab.servers.items()}
    await wizard.press("enter", "enter")
    await wizard.fill(name="Hall B", login_user="ops", login_known_hosts="lab/lab_known_hosts")
    await wizard.press("enter")
    await wizard.fill(address="127.0.1")
    assert "✗ 127.0.1 is not an IP address" in wizard.words
    await wizard.fill(address=f"ops@127.0.0.1:{ports['sw1']}")
    await wizard.press("enter", "ctrl+s", "enter")

    await wizard.fill(address="127.0.0.1", login_port=closed_port)
    await wizard.type("right")
    await wizard.press("enter")
    assert f"cannot reach 127.0.0.1:{closed_port}" in wizard.words
    await wizard.press("q")
    assert "cannot be saved yet. Choose a port for node1." in wizard.words
    await wizard.press("enter", "enter")
    await wizard.fill(login_port=ports["node1"])
    await wizard.type("wrong")
    await wizard.press("enter")
    assert "refused the password of ops" in wizard.words
    await wizard.press("r")
    await wizard.type("right")
    await wizard.press("enter", "enter")
    assert "Port of node1" in wizard.words
    await wizard.press("ctrl+s", "enter")
    await wizard.fill(address=f"127.0.0.1:{ports['node2']}")
    await wizard.press("ctrl+s")


@pytest.mark.parametrize(("size", "platform"), [((80, 24), "nxos"), ((160, 50), "eos")])
async def test_from_no_profile_to_the_report(size, platform, make_lab, closed_port, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lab = make_lab(standard_site(2, platform))
    for server in lab.servers.values():
        server.password = "right"
    async with driving(Wizard(), size) as wizard:
        await enter_the_site(wizard, lab, closed_port)
        wizard.app.steps.state.data["test"] = {"duration": 1}
        for _ in range(40):
            if wizard.page.key == "finish":
                break
            await wizard.press("y" if isinstance(wizard.app.screen, QuestionDialog) else "enter")
        assert wizard.app.steps.traffic.headline.startswith("Passed: lossless under congestion")
        points = gather(wizard.app.steps.state.journal).open_points
        assert wizard.page.status == ("warning" if points else "verified")
        assert "not-persistent" not in {point.id for point in points}
        await wizard.press("enter", "enter")
        assert "roce-tui replay Hall-B.yaml" in wizard.words
        await wizard.press("enter")
    assert wizard.app.return_value == 0
    assert lab.servers["node1"].passwords_tried[:2] == ["wrong", "right"]

    report = Path(unquote(urlparse(wizard.app.farewell.splitlines()[0].split()[-1]).path)).read_text(encoding="utf-8")
    assert "Hall B" in report and "lossless under congestion" in report and "Nothing is proven" not in report
    assert read_profile(tmp_path / "Hall-B.yaml").switches[0].login.port == lab.servers["sw1"].port
    assert [host.ports[0].state.pfc for host in lab.fabric.hosts.values()] == [{3}, {3}]
