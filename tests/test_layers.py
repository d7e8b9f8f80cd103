"""Imports run one way, as docs/architecture.md draws them."""

import ast
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# From the bottom. A part may import only those before it.
LAYERS = """
    assets profiles errors clock redaction text storage debug_log finding_ids findings folding arbitration
    profile
    sessions
    facts settings
    tools switches
    site cabling infiniband diagnosis
    steps
    runs
    discovery traffic preflight report adoption ansible sharing grouping filtering
    simulator
    screens cli __main__
"""
ORDER = LAYERS.split()
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removeprefix("roce_tui.").removesuffix(".__init__"): path
    for folder in ("roce_tui", "screens", "assets", "profiles")
    for path in (ROOT / folder).rglob("*.py")
}
MODULES = {f"roce_tui.{name}": path for name, path in FILES.items() if name != "__init__"}


def part_of(module):
    return module.split(".")[1]


@cache
def imports(module):
    """Also those inside functions, and those for annotations alone."""
    found = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            found |= {name if name in MODULES else node.module for name in names}
    return found


def own_imports():
    return [(module, used) for module in MODULES for used in sorted(imports(module)) if used in MODULES]


def test_every_part_has_its_place():
    assert {part_of(module) for module in MODULES} == set(ORDER)


def test_no_part_imports_one_above_it():
    upward = [
        (module, used) for module, used in own_imports() if ORDER.index(part_of(used)) > ORDER.index(part_of(module))
    ]
    assert upward == []


def test_the_simulator_shares_no_parser_or_rule_with_the_product():
    used = {part_of(used) for module, used in own_imports() if part_of(module) == "simulator"}
    assert used <= {"simulator", "profile", "errors", "clock"}


@pytest.mark.parametrize(
    ("library", "parts"),
    [("textual", {"screens"}), ("paramiko", {"sessions", "simulator"}), ("pexpect", {"sessions"})],
)
def test_a_library_stays_in_its_part(library, parts):
    users = {part_of(module) for module in MODULES for used in imports(module) if used.split(".")[0] == library}
    assert users == parts


def test_what_plans_cannot_reach_a_device():
    """Of `sessions`, it sees only how a command and a switch's prompts are described."""
    pure = {"facts", "settings", "tools", "switches", "site", "cabling", "infiniband", "diagnosis", "steps"}
    reaching = [
        (module, used)
        for module in MODULES
        if part_of(module) in pure and module != "roce_tui.switches.detect"  # which logs in, for the runner
        for used in imports(module)
        if used in ("socket", "subprocess") or used.startswith("roce_tui.sessions")
        if used not in ("roce_tui.model.command", "roce_tui.transport.cli_session")
    ]
    assert reaching == []
