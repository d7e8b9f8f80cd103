from roce_tui.screens.app import Wizard
from roce_tui.screens.widgets.live_pane import LivePane
from tests.engine.support import edit
from tests.screens.driving import driving


async def test_keeping_infiniband_leads_through_its_own_steps_to_a_verdict(subnet):
    lab = subnet()

    def as_for_ethernet(data):
        del data["infiniband"]
        data["networks"] = [{"name": "roce", "subnet": "10.0.0.0/24"}]
        for number, host in enumerate(data["hosts"], 1):
            host["ports"] = [{"pci": "0000:3b:00.0", "ip": f"10.0.0.{number}"}]

    edit(lab, as_for_ethernet)
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.skip_to("link-mode")
        await wizard.press("e", "down", "down", "right", "ctrl+s")
        assert wizard.page.key == "ib-fabric"
        assert "node1 HCA-1 [master]" in wizard.words

        await wizard.press("e")
        await wizard.fill(**{"1": "storage, 1, 50"})
        assert "must total 100" in wizard.words
        await wizard.fill(**{"0": "compute, 0", "2": "control, 7, High"})
        await wizard.enter_until("ib-qos")
        assert "storage SL 1 50% of a busy link" in wizard.words
        await wizard.press("enter", "y")
        await wizard.enter_until("traffic")
        await wizard.pilot.press("enter")
        await wizard.until(lambda: (frame := wizard.page.query_one(LivePane).frame) and frame.gbps)
        await wizard.until(lambda: "PortXmitWait" in wizard.text and "SL 1 storage" in wizard.text)
        await wizard.settle()
        assert wizard.page.headline.startswith("Passed: priority verified"), wizard.page.result.findings
        await wizard.enter_until("finish")
        assert wizard.page.status == "verified"
    assert {tuple(end.sl2vl[:8]) for end in lab.fabric.subnet.ends} == {(0, 1, 0, 0, 0, 0, 0, 2)}
