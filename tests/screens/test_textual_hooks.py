"""Places where Textual finds our code by name, and would say nothing if a name changed."""

import importlib
import pkgutil
import re
from collections import Counter

from textual.app import App
from textual.dom import DOMNode
from textual.message import Message

import roce_tui.screens
from roce_tui.screens.base import EngineApp

for module in pkgutil.walk_packages(roce_tui.screens.__path__, "roce_tui.screens."):
    importlib.import_module(module.name)


def descendants(base):
    return {each for child in base.__subclasses__() for each in (child, *descendants(child))}


OURS = [node for node in descendants(DOMNode) if node.__module__.startswith("roce_tui.")]


def test_every_key_binding_has_its_own_id():
    ids = Counter(binding.id for node in OURS for binding in vars(node).get("BINDINGS", ()))
    assert "wizard.help" in ids
    assert [name for name, count in ids.items() if not name or count > 1] == []


def test_every_handler_is_named_after_a_message():
    known = {message.handler_name for message in descendants(Message)}
    handlers = {name for node in OURS for name in vars(node) if re.match("on_", name)}
    assert handlers - known == set()


def test_a_crash_shows_no_variable_that_could_hold_a_password(capsys):
    class Crashing(EngineApp):
        def on_mount(self):
            password = "".join(["hunter", "2"])
            raise RuntimeError(len(password))

    assert "_fatal_error" in vars(App)
    Crashing().run(headless=True)
    printed = "".join(capsys.readouterr())
    assert "roce-tui itself failed (RuntimeError)" in printed
    assert "hunter2" not in printed
