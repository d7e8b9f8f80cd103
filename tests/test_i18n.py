import ast
import copy
import json
from functools import cache
from gettext import NullTranslations
from pathlib import Path

from roce_tui.i18n import Message, _, joined, ngettext, placeholders, translated

ROOT = Path(__file__).parent.parent
SOURCES = [path for folder in ("roce_tui", "screens") for path in sorted((ROOT / folder).rglob("*.py"))]


class German(NullTranslations):
    def gettext(self, message):
        return {"{device} lost {what}.": "{what} auf {device} verloren."}.get(message, message)

    def ngettext(self, singular, plural, count):
        return "{count} Paket" if count == 1 else "{count} Pakete"


def lost(count):
    return _("{device} lost {what}.", device="gpu{01}", what=ngettext("{count} packet", "{count:,} packets", count))


def test_a_message_is_its_english_text():
    assert [lost(1), lost(1200)] == ["gpu{01} lost 1 packet.", "gpu{01} lost 1,200 packets."]


def test_a_stored_message_can_be_said_in_another_language():
    stored = json.dumps(copy.deepcopy(joined(" ", [lost(2), "", "{raw}"])).as_data())
    message = Message.from_data(json.loads(stored))
    assert message == "gpu{01} lost 2 packets. {raw}"
    assert translated(message, German()) == "2 Pakete auf gpu{01} verloren. {raw}"


@cache
def marked_modules():
    texts = {path: path.read_text(encoding="utf-8") for path in SOURCES}
    return [(path, ast.parse(text)) for path, text in texts.items() if "from roce_tui.i18n import" in text]


def is_mark(node):
    return isinstance(node, ast.Call) and getattr(node.func, "id", None) in ("_", "ngettext")


def is_assigned(node):
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)


def is_well_formed(call):
    templates = call.args[: 2 if call.func.id == "ngettext" else 1]
    if not all(isinstance(template, ast.Constant) for template in templates):
        return False
    used = set().union(*(placeholders(template.value) for template in templates))
    given = {keyword.arg for keyword in call.keywords}
    return used - {"count"} == given if call.func.id == "ngettext" else used == given


def test_every_marked_text_is_a_literal_and_gets_the_values_that_it_names():
    """A missing value would fail only when the message is needed, which for many is on a broken site."""
    calls = [(path, node) for path, tree in marked_modules() for node in ast.walk(tree) if is_mark(node)]
    assert [f"{path.relative_to(ROOT)}:{call.lineno}" for path, call in calls if not is_well_formed(call)] == []


def test_no_function_hides_the_mark_behind_a_throwaway_name():
    def hides(function):
        nodes = list(ast.walk(function))
        names = [getattr(n, "arg", None) or n.id for n in nodes if isinstance(n, ast.arg) or is_assigned(n)]
        return "_" in names and any(is_mark(node) and node.func.id == "_" for node in nodes)

    functions = [(path, n) for path, tree in marked_modules() for n in ast.walk(tree) if isinstance(n, ast.FunctionDef)]
    assert [f"{path.relative_to(ROOT)}:{function.name}" for path, function in functions if hides(function)] == []
