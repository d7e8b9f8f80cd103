"""The check runs by itself before the wizard's first change, and on `p`."""

from roce_tui.screens.app import Wizard
from roce_tui.simulator.lab import standard_site
from tests.engine.support import state
from tests.screens.driving import driving
from tests.switches.releases import respell


async def test_a_later_steps_blocker_is_shown_before_the_first_change(make_lab):
    lab = make_lab(standard_site(2, "eos"))
    lab.fabric.switches["sw1"].inject_fault("bundle", 1)
    start = state(lab)
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.open("ip")
        await wizard.press("enter")
        assert "Preflight found" in wizard.words and "sw1 Ethernet1/1: Cannot change" in wizard.words
        await wizard.press("enter")
        assert (wizard.page.status, state(lab)) == ("planned", start)
        await wizard.press("enter", "right", "enter")
        assert wizard.page.status == "verified" and state(lab) != start


async def test_a_key_shows_the_whole_check_and_changes_nothing(make_lab):
    lab = make_lab(standard_site(2, "eos"))
    respell(lab.fabric.switches["sw1"], "qos trust", "qos classify")
    start = state(lab)
    async with driving(Wizard(lab.path), size=(120, 50)) as wizard:
        await wizard.open("ip")
        await wizard.press("p")
        assert "The switch rejected `qos trust dscp`" in wizard.words and "all understood" in wizard.words
        await wizard.press("enter")
    assert state(lab) == start
