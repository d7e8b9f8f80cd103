"""The wizard under random keys and resizes, in bursts, as from a cat on the keyboard."""

import random

import pytest
from textual.events import Key, Resize
from textual.geometry import Size
from textual.keys import _character_to_key

from roce_tui.engine.sessions import Sessions
from roce_tui.errors import Unreachable
from roce_tui.screens.app import Wizard
from roce_tui.screens.dialogs.basic import QuestionDialog
from roce_tui.simulator.lab import standard_site
from tests.fuzzing import LENGTH, faults
from tests.screens.driving import driving

KEYS = [
    *["enter"] * 10,
    *["escape", "down", "y"] * 4,
    *"abcdefhiklmnoprstuvwxzRU?/019[节",
    *[
        "up",
        "left",
        "right",
        "pageup",
        "pagedown",
        "home",
        "end",
        "tab",
        "shift+tab",
        "space",
        "delete",
        "backspace",
        "ctrl+s",
        "ctrl+k",
        "ctrl+n",
    ],
]
SIZES = [(80, 24), (80, 24), (130, 40), (40, 10), (80, 1), (1, 24), (2, 2)]
PAGES = ["site", "ip", "switch-qos", "traffic", "persist"]


@pytest.fixture
def only_the_lab(monkeypatch, tmp_path):
    """Random keys can type any address or file name."""
    open_session = Sessions._open

    def confine(lab):
        def open_if_simulated(sessions, name):
            device, known = (
                sessions.profile.device(name),
                {device.name: device for device in lab.profile.devices}.get(name),
            )
            way = device.address, getattr(device, "console", None), sessions.profile.login_of(device)
            if not known or way != (known.address, None, lab.profile.login_of(known)):
                raise Unreachable(name, "is not in the lab")
            return open_session(sessions, name)

        monkeypatch.setattr(Sessions, "_open", open_if_simulated)
        monkeypatch.setattr("roce_tui.screens.forms.form.expanduser", lambda name: name.replace("/", "_"))
        monkeypatch.setattr(Wizard, "_practise", lambda *_: None)
        monkeypatch.chdir(tmp_path)

    return confine


def burst(app, *keys):
    """Without waiting for the wizard to act on any of them."""
    for key in keys:
        event = Key(_character_to_key(key), key) if len(key) == 1 else Key(key, " " if key == "space" else None)
        event.set_sender(app)
        app._driver.send_message(event)


def resize(app, width, height):
    app._driver._size = size = Size(width, height)
    app.post_message(Resize(size, size))


@pytest.mark.parametrize("seed", range(2 * LENGTH))
async def test_no_keys_or_resizes_crash_the_wizard(make_lab, only_the_lab, caplog, virtual_clock, seed):
    chance = random.Random(seed)
    only_the_lab(lab := make_lab(standard_site(2, chance.choice(["inspur", "eos", "cumulus"]))))
    async with driving(app := Wizard(None if seed % 7 == 6 else lab.path)) as wizard:
        if app.steps:
            await wizard.open(PAGES[seed % len(PAGES)])
        for _ in range(30 if LENGTH == 1 else 80):
            if chance.random() < 0.15:
                resize(app, *chance.choice(SIZES))
            keys = [
                key for key in chance.choices(KEYS, k=chance.choice([1, 1, 3])) for _ in range(chance.randint(1, 2))
            ]
            burst(app, *keys)
            await (wizard.settle() if chance.random() < 0.3 else wizard.pilot.pause())
            if app._exit or app._exception:
                break
        virtual_clock.release()
    app.worker.join(60)  # or it would go on into the next test
    for record in faults(caplog):
        raise record.exc_info[1]


async def test_a_dialog_is_closed_once_and_only_from_the_top(lab):
    async with driving(app := Wizard(lab.path)) as wizard:
        answers, lower, upper = [], QuestionDialog("lower"), QuestionDialog("upper")
        for dialog in (lower, upper):
            app.push_screen(dialog, answers.append)
            await wizard.pilot.pause()
        lower.dismiss("No")
        upper.dismiss("Yes")
        upper.dismiss("Yes")
        await wizard.pilot.pause()
        assert (answers, app.screen) == (["Yes"], lower)


async def test_a_list_with_no_room_takes_the_paging_keys(lab):
    async with driving(app := Wizard(lab.path), size=(80, 1)) as wizard:
        await wizard.press("pagedown", "pageup")
        assert (app.is_running, app._exception) == (True, None)


async def test_the_switch_console_can_be_left_while_the_switch_answers(lab):
    async with driving(app := Wizard(lab.path)) as wizard:
        await wizard.open("switch-qos")
        await wizard.press("c")
        console = app.screen
        console._print("before")
        await console.remove_children()  # as when it is closing
        console._print("after")
        await wizard.press("escape")
        assert app.screen is app.steps
