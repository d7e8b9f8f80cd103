"""A switch that differs from what its driver expects, by the wizard's keys alone."""

import pytest

from roce_tui.profile.load import read_profile
from roce_tui.screens.app import Wizard
from roce_tui.screens.dialogs.basic import QuestionDialog
from roce_tui.screens.forms.form import Form
from roce_tui.simulator.lab import standard_site
from roce_tui.simulator.model import Refused
from roce_tui.transport import vt100
from tests.engine.support import on, state
from tests.screens.driving import driving
from tests.switches.releases import SPELLINGS, respell


async def retype(wizard, old, new):
    """In the field that has the cursor."""
    text = wizard.app.focused.value.replace(old, new)
    await wizard.press("end", "ctrl+u")
    await wizard.type(text)


async def agree(wizard):
    await wizard.press("y" if "Yes" in getattr(wizard.app.screen, "answers", ()) else "enter")


@pytest.mark.parametrize("platform", SPELLINGS)
async def test_one_line_differs_and_the_site_is_proven_and_rolled_back(make_lab, platform):
    _, usual, own = SPELLINGS[platform]
    lab = make_lab(standard_site(3, platform))
    respell(lab.fabric.switches["sw1"], usual, own)
    before, corrected = state(lab), 0
    async with driving(Wizard(lab.path)) as wizard:
        for _ in range(60):
            if wizard.page.key == "finish":
                break
            if isinstance(wizard.app.screen, Form):
                assert "sw1 rejected: " in wizard.words and usual in wizard.words
                await retype(wizard, usual, own)
                await wizard.press("enter")
                await retype(wizard, usual, own)
                await wizard.press("ctrl+s")
                corrected += 1
            else:
                await agree(wizard)
        assert (wizard.page.key, corrected) == ("finish", 1), wizard.text
        assert wizard.app.steps.traffic.result.proof.verdict == "lossless"
        await wizard.press("ctrl+s")
        while isinstance(wizard.app.screen, Form):
            await wizard.press("enter")
        await wizard.press("U")
        while isinstance(wizard.app.screen, QuestionDialog) and "Yes" in wizard.app.screen.answers:
            await wizard.press("y")
        # An Inspur's saved configuration cannot be read.
        assert ("saved: not as running" if platform == "inspur" else "changes undone and read back") in wizard.words
    assert state(lab) == before
    assert all(own in each.use for each in read_profile(lab.path).switches[0].corrections)
    assert len(read_profile(lab.path).switches[0].corrections) == 2


async def test_a_prompt_a_question_an_odd_output_and_a_rejected_undo(make_lab, monkeypatch):
    monkeypatch.setattr(vt100, "DOUBT_SECONDS", 0.05)
    lab = make_lab(standard_site(2, "eos"))
    switch, manners = lab.fabric.switches["sw1"], lab.manners["sw1"]
    manners.prompt = lambda mode, level: f"[12:00] rack 4{mode}{level}"
    manners.questions["priority-flow-control on"] = "The link will bounce. Continue? [y/N] "
    respell(switch, "qos trust dscp", "qos trust dscp", shown="qos classify dscp")
    respell(switch, "default qos trust", "reset qos trust")
    before = switch.snapshot()
    async with driving(Wizard(lab.path)) as wizard:
        assert wizard.page.offer.label == "State the prompt of sw1"
        await wizard.press("enter", "enter")
        await wizard.skip_to("switch-qos")
        asked = shown = 0
        while wizard.page.key == "switch-qos" and shown < 3:
            asked += "The link will bounce" in wizard.words
            if "It is right" in wizard.words:
                assert "qos classify dscp" in wizard.words
                await wizard.press("right", "enter")
                shown += 1
            else:
                await agree(wizard)
        assert (asked, shown) == (1, 1)
        spec = wizard.app.steps.state.profile.switches[0]
        assert (spec.prompt, spec.by_eye, spec.answers[0].answer) == ("[*] rack 4#", ["trust"], "yes")
        await wizard.press("U")
        for _ in range(10):
            if isinstance(wizard.app.screen, Form):
                await retype(wizard, "default", "reset")
                await wizard.press("ctrl+s")
            elif "Correct the rejected line" in wizard.words:
                await wizard.press("right", "enter")
            elif isinstance(wizard.app.screen, QuestionDialog):
                await wizard.press("y")
    assert switch.snapshot() == before


async def test_a_refused_read_of_the_configuration_is_corrected(make_lab):
    lab = make_lab(standard_site(2, "eos"))
    on(lab.manners["sw1"], "show running-config", Refused("% Invalid input"))
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.open("switch-qos")
        await wizard.press("enter")
        await retype(wizard, "running-config", "running")
        await wizard.press("ctrl+s")
        assert wizard.page.status == "planned", wizard.text
