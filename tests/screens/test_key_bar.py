from roce_tui.screens.app import Wizard
from tests.screens.driving import driving


async def test_the_last_line_names_the_keys_of_the_page_and_a_click_presses_one(lab):
    async with driving(Wizard(lab.path)) as wizard:
        assert "b Back" not in wizard.text
        await wizard.enter_until("driver")
        keys = wizard.text.splitlines()[-1]
        assert "? Help b Back s Skip r Retry " in keys and keys.rstrip().endswith("q Quit")
        await wizard.pilot.click(offset=(keys.index("Back"), 23))
        await wizard.settle()
        assert wizard.page.key == "site"
