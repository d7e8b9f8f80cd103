from textual.events import Paste

from roce_tui.screens.app import Wizard
from roce_tui.screens.paste import PasteScreen
from tests.diagnose.samples import qos
from tests.screens.driving import driving


async def test_paste_diagnose_and_leave():
    async with driving(Wizard()) as wizard:
        await wizard.app.push_screen(PasteScreen())
        await wizard.pilot.press("ctrl+s")
        await wizard.until(lambda: "nothing in the text was recognised" in wizard.words, 20)

        await wizard.pilot.press("tab")
        text = f"\x1b[32mroot@node1\x1b[0m:~# mlnx_qos -i eth2 [/b]\n{qos('pcp')}".replace("\n", "\r")
        wizard.app.post_message(Paste(text))
        await wizard.until(lambda: "nothing in the text" not in wizard.words, 20)
        assert "\x1b" not in wizard.app.focused.text

        await wizard.pilot.press("ctrl+s")
        await wizard.until(lambda: "node1 eth2: The port trusts PCP" in wizard.words, 20)
        assert "line 2: mlnx_qos -i eth2 [/b]" in wizard.words
        assert "mlnx_qos -i eth2 --trust dscp" in wizard.words

        await wizard.pilot.press("escape")
        assert not isinstance(wizard.app.screen, PasteScreen)
