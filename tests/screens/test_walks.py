"""Whole walks through the wizard, by its keys."""

import json
import re

import pytest
from textual.events import Paste

from roce_tui.profile.load import read_profile
from roce_tui.screens.app import Wizard
from roce_tui.screens.start import CHOICES
from roce_tui.screens.widgets.live_pane import Chart
from roce_tui.simulator.model import HangUp
from tests.diagnose.samples import qos
from tests.engine.support import behave, refuse
from tests.screens.driving import driving


def ports(lab):
    return [host.ports[0] for host in lab.fabric.hosts.values()]


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
async def test_the_demo_walks_to_the_end_on_enter_alone(size, tmp_path):
    async with driving(Wizard(demo=True), size) as wizard:
        lab = wizard.app.lab
        await wizard.enter_until("persist")
        traffic = wizard.app.steps.traffic
        assert traffic.headline.startswith("Passed: ") and traffic.result.proof.reached == "priority"
        await wizard.enter_until("finish")
        assert "SIMULATED" in wizard.text
        assert {page.status for page in wizard.app.steps.pages} == {"verified", "warning"}
        assert all(port.counters["tx_prio3_bytes"] and not port.counters["tx_prio0_bytes"] for port in ports(lab))
        await wizard.press("enter")
    assert wizard.app.return_value == 0
    assert not lab.path.parent.exists()
    assert not (tmp_path / "data").exists()


async def test_a_site_entered_in_forms_is_saved_and_replayed(lab, tmp_path, monkeypatch, roce):
    monkeypatch.chdir(tmp_path)
    lab.servers["sw1"].password = "switch pass"
    async with driving(Wizard()) as wizard:
        await wizard.press("enter", "enter")
        await wizard.fill(name="机房 [b]A", login_user="ops", login_key_file="lab/lab_key")
        await wizard.press("enter")
        wizard.app.screen.query_one("Select").value = "inspur"
        await wizard.fill(address="127.0.0.1", login_port=lab.servers["sw1"].port)
        await wizard.press("enter")
        await wizard.fill(subnet="10.9.0.1/24")
        assert re.search(r"Subnet +10.9.0.1/24 .*\n.*✗ .*inside a subnet", wizard.text)
        await wizard.fill(subnet="10.9.0.0/24")

        await wizard.press("enter")
        await wizard.fill(address="127.0.0.1", login_port=lab.servers["node1"].port)
        assert lab.servers["node1"].host_key.fingerprint in wizard.words
        await wizard.press("y", "y")
        await wizard.type("a typo")
        await wizard.press("enter")
        assert "refused the switch password" in wizard.words
        await wizard.press("r")
        await wizard.type("switch pass")
        await wizard.press("enter", "enter")
        assert re.search(r"Port ens1np0 ConnectX-6 up 100G .* IP address 10.9.0.11 ", wizard.words)
        await wizard.press("enter", "enter", "enter", "enter", "enter")

        await wizard.press("enter")
        await wizard.fill(address="127.0.0.1", login_port=lab.servers["node2"].port)
        await wizard.press("y", "ctrl+s")
        assert "[b]A" in wizard.text
        await wizard.press("q", "enter", "enter")
    assert lab.servers["sw1"].passwords_tried == ["a typo", "switch pass"]

    (saved,) = tmp_path.glob("*.yaml")
    assert "pass" not in saved.read_text(encoding="utf-8")
    cabling = [(port.interface, port.ip, port.switch_port) for host in read_profile(saved).hosts for port in host.ports]
    assert cabling == [("ens1np0", "10.9.0.11", "1"), ("ens1np0", "10.9.0.12", "2")]
    lab.servers["sw1"].password = None
    assert roce("apply", saved, "--yes", "--allow", "irreversible").code == 0


async def test_a_short_path_offers_the_mtu_that_passes(lab):
    lab.fabric.switches["sw1"].ports[2].lines["mtu"] = "4500"
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.enter_until("traffic")
        await wizard.press("enter")
        assert "Use the MTU that passes (4500)" in wizard.text
        await wizard.enter_until("persist")
        assert wizard.app.steps.traffic.result.passed
    assert [port.netdev.mtu for port in ports(lab)] == [4500, 4500]


async def test_marking_on_a_busy_port_comes_after_pfc(lab):
    port = ports(lab)[0]
    port.users.append((77, "trainer"))
    async with driving(Wizard(lab.path)) as wizard:
        wizard.app.worker.consents_given = True
        await wizard.enter_until("nic-qos")
        assert port.state.forced_class is None
        await wizard.enter_until("switch-vlan")
        assert port.state.forced_class is None
        await wizard.enter_until("traffic")
    assert (port.state.forced_class, port.state.cm_tos) == (106, 106)


async def test_undo_for_one_step_and_then_for_all(lab):
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.enter_until("switch-qos")
        await wizard.press("b", "b", "u", "enter")
        assert [port.state.pfc for port in ports(lab)] == [{3}, {3}], "Enter alone must not undo"
        await wizard.press("u", "y")
        assert [(port.state.pfc, port.state.cm_tos) for port in ports(lab)] == [(set(), 106)] * 2
        assert "Apply 8 changes" in wizard.text
        await wizard.press("U", "y")
    assert [(port.netdev.addresses, port.state.cm_tos) for port in ports(lab)] == [([], 0)] * 2


async def test_the_next_start_offers_to_roll_back_a_run_that_was_cut_short(lab, roce):
    def fail(command):
        if command.startswith("cma_roce_tos") and "-t" in command:
            raise HangUp

    lab.fabric.hosts["node2"].interfere = fail
    assert roce("apply", lab.path, "--yes").code != 0
    lab.fabric.hosts["node2"].interfere = lambda command: None
    async with driving(Wizard()) as wizard:
        await wizard.until(lambda: "did not finish" in wizard.text)
        await wizard.press("enter", "ctrl+s")
        assert re.search(r"did not finish node1: .*read back.* node2: .*failed", wizard.words)
        await wizard.press("right", "enter", "y")
    assert [port.state.pfc for port in ports(lab)] == [set(), set()]
    assert lab.fabric.switches["sw1"].running_config() == lab.fabric.switches["sw1"].startup


@pytest.mark.parametrize("key", ["escape", "q"])
async def test_stopping_or_quitting_ends_perftest(make_lab, roce, key):
    lab = make_lab(seconds=600)
    assert roce("apply", lab.path, "--yes").code == 0
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.skip_to("traffic")
        await wizard.pilot.press("enter")
        await wizard.until(lambda: len(wizard.page.query_one(Chart).rates) >= 2)
        await wizard.pilot.pause()
        assert re.search(r"Gb/s, priority 3( +\d+\.\d){3}", wizard.text)
        assert re.search(r"CNPs +0 +absent +0", wizard.text)
        assert "Discards" in wizard.text
        assert all(host.processes for host in lab.fabric.hosts.values())
        await wizard.pilot.press(key)
        await wizard.until(lambda: not wizard.app.worker.busy)
        assert not any(host.processes for host in lab.fabric.hosts.values())


async def test_reboot_and_check_again_shows_what_a_reboot_loses(lab, roce):
    assert roce("apply", lab.path, "--yes").code == 0
    boots = [host.boot_id for host in lab.fabric.hosts.values()]
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.skip_to("finish")
        await wizard.press("R", "n")
        assert [host.boot_id for host in lab.fabric.hosts.values()] == boots
        await wizard.press("R", "y")
        assert not {host.boot_id for host in lab.fabric.hosts.values()} & set(boots)
        assert "After a reboot, every host is as wanted" in wizard.words
        lab.fabric.hosts["node2"].enabled_units.clear()
        await wizard.press("R", "y")
        assert "node2 ens1np0 trust: PCP" in wizard.words
        assert wizard.page.status == "failed"


async def test_two_faults_are_named_traced_and_fixed_from_the_traffic_step(commissioned):
    lab = commissioned()
    lab.break_with(["trust-pcp-untagged", "switch-pfc-off"])
    async with driving(Wizard(lab.path), size=(160, 50)) as wizard:
        await wizard.skip_to("traffic")
        await wizard.press("enter")
        assert re.search(r"trusts PCP.*PFC is off for priority 3.*first to disagree", wizard.words)
        await wizard.press("f")
        assert "mlnx_qos -i ens1np0 --trust dscp" in wizard.text
        await wizard.press("y")
        assert wizard.page.result.passed
        await wizard.press("enter", "enter")
        assert "report.html" in wizard.words
        assert {entry.setting for entry in wizard.app.steps.state.journal.in_effect} == {"trust", "pfc"}


async def test_a_line_typed_on_the_switch_ends_the_verdict_and_is_not_saved_unasked(lab):
    switch = lab.fabric.switches["sw1"]
    async with driving(Wizard(lab.path), size=(160, 50)) as wizard:
        await wizard.enter_until("persist")
        await wizard.press("c")
        for line in ("configure terminal", "interface ethernet 1", "no priority-flow-control priority 3"):
            await wizard.type(line)
            await wizard.press("enter")
        await wizard.press("escape", "enter")
        assert "saves pfc, which has become none" in wizard.words
        await wizard.press("n", "s")
        assert "priority-flow-control" not in switch.startup
        assert re.search(r"Switch QoS No longer as wanted.* Traffic Not run", wizard.words)
        assert wizard.page.status == "failed"
        report = json.loads(wizard.app.steps.state.journal.file("report.json").read_text(encoding="utf-8"))
    assert report["passed"] is False


async def test_an_edit_ends_the_verdict_and_a_skipped_failure_stays_one(commissioned):
    lab = commissioned()
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.skip_to("traffic")
        await wizard.press("enter")
        assert wizard.page.status == "verified"
        await wizard.press("e")
        await wizard.fill(test_require="lossless")
        assert "Passed" not in wizard.text
        await wizard.press("enter")
        assert wizard.page.status == "failed"
        for _ in range(5):  # faster than the screen follows
            wizard.app.steps.action_skip()
        await wizard.settle()
        assert wizard.page.key == "persist"
        await wizard.press("s")
        assert re.search(r"✗ Traffic Not proven", wizard.words)
        await wizard.press("q", "right", "enter")
    assert wizard.app.return_value == 1


async def test_resume_stops_at_the_step_with_something_left_to_do(lab, roce):
    refuse(lab.fabric.hosts["node2"], " -f 0,0")
    assert roce("apply", lab.path, "--yes").code == 1
    behave(lab.fabric.hosts["node2"])
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.until(lambda: "did not finish" in wizard.text)
        await wizard.press("enter")
        await wizard.until(lambda: wizard.page.status == "planned")
        await wizard.settle()
        assert [page.status for page in wizard.app.steps.pages[:3]] == ["verified"] * 3
        assert wizard.page.offer.label.startswith("Apply")
        assert ports(lab)[1].state.pfc == set(), "it sends nothing by itself"


async def test_pasted_output_gives_a_command_that_ends_its_finding():
    async def diagnose(text):
        wizard.app.post_message(Paste(text))
        await wizard.until(lambda: text.split("\n")[0] in wizard.app.screen.query_one("TextArea").text)
        await wizard.press("ctrl+s")
        await wizard.until(lambda: "Recognised:" in wizard.words)

    async with driving(Wizard(), size=(80, 50)) as wizard:
        await wizard.press(*["down"] * list(CHOICES).index("paste"), "enter")
        await diagnose(f"$ mlnx_qos -i eth2\n{qos('pcp')}")
        assert re.search(r"✗ eth2: The port trusts PCP.* Do: .* line 2: mlnx_qos", wizard.words)
        assert re.search(r"(?m)^ +\$ mlnx_qos -i eth2 --trust dscp *$", wizard.text)
        await diagnose("$ cma_roce_mode -d mlx5_0 -p 1\nIB/RoCE v1\n")
        assert "trusts PCP" in wizard.words
        assert "RoCE v1, whose" in wizard.words
        await wizard.press("ctrl+n")
        await diagnose(f"$ mlnx_qos -i eth2\n{qos('dscp')}")
        assert "No fault shows" in wizard.words
