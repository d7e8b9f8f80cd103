from roce_tui.screens.app import Wizard
from tests.screens.driving import driving


async def test_choosing_ztr_resets_the_card_and_leads_back_to_the_steps_that_it_wiped(make_lab):
    lab = make_lab(nic="cx6dx")
    port = lab.fabric.hosts["node1"].ports[0]
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.enter_until("congestion")
        assert "DCQCN; priority 3" in wizard.words
        await wizard.press("e", "right", "right", "ctrl+s", "enter", "y")
        assert (port.congestion_control, port.state.pfc) == ("ztr", set())
        await wizard.enter_until("traffic")
    assert (port.state.pfc, port.state.cm_tos, port.netdev.addresses) == ({3}, 106, ["10.0.0.11/24"])


async def test_a_parameter_is_explained_and_checked_in_its_form(make_lab):
    lab = make_lab()
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.skip_to("congestion")
        await wizard.press("e", "ctrl+s")
        assert "min_time_between_cnps as it is; 0–131071 µs Least time between two CNPs" in wizard.words
        await wizard.fill(congestion_dcqcn_rpg_gd=9)
        assert "9 is outside 10–11" in wizard.words
        await wizard.fill(congestion_dcqcn_rpg_gd=10)
        await wizard.enter_until("switch-qos")
    assert lab.fabric.hosts["node1"].ports[0].state.tuning["rp_gd"] == 10
