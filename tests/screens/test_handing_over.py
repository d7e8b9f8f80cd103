"""Open points and accepted findings in the wizard."""

import json

from roce_tui.cli.lab import commission
from roce_tui.profile.load import read_profile
from roce_tui.screens.app import Wizard
from roce_tui.screens.dialogs.basic import QuestionDialog
from roce_tui.simulator.lab import standard_site
from tests.engine.support import edit
from tests.screens.driving import driving


def report_of(wizard):
    return json.loads((wizard.app.steps.state.journal.folder / "report.json").read_text(encoding="utf-8"))


async def run_traffic(wizard):
    await wizard.press("enter")
    if "Force congestion for the test?" in wizard.words:
        await wizard.press("n")


async def test_an_unsaved_switch_reaches_finish_and_the_report_and_saved_hosts_do_not(lab, roce):
    edit(lab, lambda data: data["switches"][0].pop("save_command"))
    async with driving(Wizard(lab.path), (120, 50)) as wizard:
        await wizard.enter_until("traffic")
        await run_traffic(wizard)
        assert wizard.page.result.passed and "Open points" in wizard.words
        await wizard.enter_until("finish")
        assert wizard.page.status == "warning" and wizard.page.headline.endswith("open points")
        assert "sw1: The switch's configuration is not saved" in wizard.words
        report = report_of(wizard)
    assert report["state"] == "passed"
    for listed in (report["open_points"], report["findings"]):
        assert [each["device"] for each in listed if each["id"] == "not-persistent"] == ["sw1"]


async def test_a_skipped_persistence_step_is_open_in_the_report(make_lab):
    lab = make_lab(profile=standard_site(2, "eos"))
    edit(lab, persist=False)
    commission(lab)
    edit(lab, persist=True)
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.skip_to("traffic")
        await run_traffic(wizard)
        await wizard.press("enter", "s")
        unsaved = {point["device"] for point in report_of(wizard)["open_points"] if point["id"] == "not-persistent"}
        assert (wizard.page.status, unsaved) == ("warning", {"node1", "node2", "sw1"})


async def test_a_note_that_a_later_step_has_cured_is_gone_at_finish(make_lab):
    lab = make_lab(profile=standard_site(2, "cumulus"))
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.skip_to("ip")
        await wizard.press("enter", "b", "b")
        driver = wizard.page
        assert (driver.key, driver.status) == ("driver", "warning")
        await wizard.open("switch-vlan")
        await wizard.press("enter")
        await wizard.until(lambda: lab.fabric.hosts["node2"].ports[0].carrier)
        await wizard.open("finish")
        assert (driver.status, driver.headline) == ("verified", "Nothing to change")


async def test_a_finding_is_accepted_with_a_reason_that_the_profile_keeps(make_lab):
    lab = make_lab(profile=standard_site(2, "eos"))
    commission(lab)
    lab.break_with(["pcie-degraded"])
    async with driving(Wizard(lab.path), (120, 50)) as wizard:
        await wizard.enter_until("driver")
        assert wizard.page.status == "failed"
        await wizard.press("a", "enter")
        assert "say why the site can live with it" in wizard.words
        await wizard.fill(reason="riser on order")
        assert wizard.page.status == "warning" and "Accepted: riser on order" in wizard.words
        await wizard.press("ctrl+s", "enter")
        await wizard.open("finish")
        assert "Accepted: riser on order" in wizard.words
    (entry,) = read_profile(lab.path).accept
    assert (entry.finding, entry.device, entry.reason) == ("pcie-degraded", "node2", "riser on order")


async def test_a_low_memory_limit_does_not_stop_the_walk_and_is_gone_from_the_report(make_lab):
    lab = make_lab(profile=standard_site(2, "eos"))
    edit(lab, locked_memory="unlimited")
    lab.as_found(["low-memlock"])
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.enter_until("driver")
        driver = wizard.page
        assert driver.offer.label == "Next step"
        for _ in range(40):
            if wizard.page.key == "finish":
                break
            await wizard.press("y" if isinstance(wizard.app.screen, QuestionDialog) else "enter")
        assert (wizard.page.key, driver.status) == ("finish", "verified"), wizard.text
        report = report_of(wizard)
    assert report["state"] == "passed"
    assert "memlock-low" not in {found["id"] for found in report["findings"]}


async def test_a_small_mtu_on_a_switch_port_is_fixed_there_before_every_host_is_lowered(make_lab):
    lab = make_lab(profile=standard_site(2, "cumulus"))
    commission(lab)
    lab.break_with(["mtu-mismatch"])
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.open("traffic")
        await run_traffic(wizard)
        assert wizard.page.offer.label == "Fix it: Switch VLAN"
        assert "sw1 swp2" in wizard.words and "press m to lower the MTU of every host to 1500" in wizard.words, (
            wizard.text
        )
        await wizard.press("enter", "y")
        if "Force congestion for the test?" in wizard.words:
            await wizard.press("n")
        assert wizard.page.result.passed
        assert {(entry.device, entry.setting) for entry in wizard.app.steps.state.journal.entries} == {("sw1", "mtu")}


async def test_every_hosts_mtu_can_be_lowered_instead(make_lab):
    lab = make_lab(profile=standard_site(2, "cumulus"))
    commission(lab)
    lab.break_with(["mtu-mismatch"])
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.open("traffic")
        await run_traffic(wizard)
        await wizard.press("m")
        assert (wizard.page.key, wizard.app.steps.state.profile.networks[0].mtu) == ("ip", 1500)


async def test_a_finding_of_the_traffic_is_accepted_and_the_next_test_passes(make_lab):
    lab = make_lab(profile=standard_site(2, "eos"))
    commission(lab)
    lab.break_with(["pcie-degraded"])
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.open("traffic")
        await run_traffic(wizard)
        assert wizard.page.status == "failed"
        await wizard.press("a")
        await wizard.fill(reason="riser on order")
        await run_traffic(wizard)
        assert wizard.page.headline.startswith("Passed with accepted deviations")
        assert "Accepted: riser on order" in wizard.words
