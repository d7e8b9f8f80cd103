"""Cables, links and a switch that is set by hand, in the wizard."""

from roce_tui.screens.app import Wizard
from roce_tui.simulator.lab import standard_site
from tests.engine.support import edit
from tests.screens.driving import driving
from tests.switches.sites import two_switches


async def choose(wizard, row):
    wizard.page.query_one("OptionList").highlighted = wizard.page._rows.index(row)
    await wizard.press("enter")


async def test_the_site_page_finds_the_cables_and_takes_a_link(commissioned):
    lab = commissioned(two_switches())
    edit(lab, lambda data: data["hosts"][0]["ports"][0].update(switch_port=9), links=[])
    async with driving(Wizard(lab.path)) as wizard:
        await choose(wizard, ("find",))
        assert "node1 ens1np0: sw1 port Ethernet1/1, by LLDP; the profile has sw1 port Ethernet9/1" in wizard.words
        await wizard.press("y")
        await choose(wizard, ("links", 0))
        await wizard.fill(port=31, to_port=32)
        profile = wizard.app.steps.state.profile
        assert profile.hosts[0].ports[0].switch_port == "Ethernet1/1"
        assert profile.links[0].ends == (("sw1", "31"), ("sw2", "32"))


async def test_a_manual_switch_is_ticked_off(lab):
    edit(lab, switches=[{"name": "sw1", "platform": "manual"}])
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.skip_to("switch-qos")
        await wizard.press("enter", "y")
        assert "[ ] Port 1-2: Trust DSCP, and map DSCP 26 to priority and queue 3" in wizard.words
        await wizard.press("enter")
        assert "[✓] Port 1-2: Trust DSCP" in wizard.words
        await wizard.press(*["enter"] * 4)
        assert (wizard.page.status, wizard.page.headline) == ("unverified", "5 settings accepted unverified")


async def test_one_key_mends_a_link_whose_ends_differ_in_fec(commissioned):
    lab = commissioned(standard_site(2, "eos"))
    lab.fabric.switches["sw1"].inject_fault("fec-off", 2)
    async with driving(Wizard(lab.path), size=(120, 30)) as wizard:
        await wizard.skip_to("traffic")
        await wizard.press("enter")
        assert "its ends differ in FEC" in wizard.words
        await wizard.press("f", "y")
        await wizard.press("n")  # to the shaper
        assert wizard.page.headline.startswith("Passed: ") and wizard.page.result.proof.reached == "priority"
        assert wizard.app.steps.state.profile.hosts[1].ports[0].fec == "rs"
