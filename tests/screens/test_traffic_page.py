"""From a failed traffic test to its fixes, as someone who has read no docs."""

import pytest

from roce_tui.screens.app import Wizard
from roce_tui.simulator.lab import standard_site
from tests.screens.driving import driving


@pytest.mark.parametrize(("size", "theme"), [((80, 24), "textual-dark"), ((160, 50), "textual-light")])
async def test_enter_leads_from_two_faults_to_a_test_that_passes(commissioned, size, theme):
    lab = commissioned(profile=standard_site(2, "eos"))
    lab.break_with(["switch-misclassifies", "pfc-mismatch"])
    async with driving(Wizard(lab.path), size) as wizard:
        wizard.app.theme = theme
        await wizard.skip_to("traffic")
        await wizard.press("enter")
        for in_sight in ("from node2 ens1np0 goes to queue", "priority 4, not 3", "✗ switch trust"):
            assert in_sight in wizard.words
        assert "Fix it: Switch QoS, NIC QoS" in wizard.words
        await wizard.press("enter")
        assert "Make 2 changes?" in wizard.words
        await wizard.press("y")
        assert "someone has given Ethernet2/1 `qos trust cos`" in wizard.words
        await wizard.press("y")
        assert "Force congestion for the test?" in wizard.words
        await wizard.press("n")
        assert "Passed: priority verified" in wizard.words
        assert {entry.device for entry in wizard.app.steps.state.journal.in_effect} == {"sw1", "node2"}
        assert "(unmarked)" not in wizard.page.query_one("LivePane").frame.title


async def test_a_switch_fault_that_no_step_can_mend_leads_to_its_cli(commissioned):
    lab = commissioned()
    lab.break_with(["switch-misclassifies"])
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.skip_to("traffic")
        await wizard.press("enter")
        assert "Make the switch trust DSCP" in wizard.words
        await wizard.press("enter")
        await wizard.until(lambda: "sw1: live CLI" in wizard.text)
        await wizard.press("escape")
        assert "Failed: 2 errors" in wizard.text
        lab.fabric.switches["sw1"].trusts_dscp = True
        await wizard.press("r")
        assert wizard.page.result.passed


async def test_rounds_show_their_progress_and_then_the_slow_port_in_a_heat_map(commissioned):
    lab = commissioned(hosts=4)
    lab.break_with(["bandwidth-low"])
    async with driving(Wizard(lab.path), (160, 50)) as wizard:
        await wizard.skip_to("traffic")
        await wizard.pilot.press("enter")
        await wizard.until(lambda: ": 2 trials, " in wizard.text and "Discards" in wizard.text)
        await wizard.until(lambda: wizard.page.result, 600)
        await wizard.settle()
        assert "node2 ens1np0: This is the slow port" in wizard.words
        assert "node2 59!" in wizard.words
