import ast
import copy
from importlib import import_module
from pathlib import Path

from roce_tui.findings import catalog
from roce_tui.findings.catalog.flow_control import PfcMismatch
from roce_tui.findings.catalog.symptoms import PeerUnreachable
from roce_tui.findings.finding_type import Case
from roce_tui.findings.fix import Fix, apply_step
from roce_tui.i18n import placeholders
from roce_tui.steps.catalog import BY_NAME
from tests.findings import manual

ROOT = Path(__file__).parents[2]
SOURCES = [path for folder in ("roce_tui", "screens") for path in sorted((ROOT / folder).rglob("*.py"))]


def test_the_manual_is_made_from_the_catalogue():
    assert manual.PAGE.read_text(encoding="utf-8") == manual.up_to_date(), "run python -m tests.findings.manual"
    assert len({kind.id for kind in catalog.ALL}) == len(catalog.ALL)


def test_a_finding_keeps_its_values_and_its_steps():
    found = PfcMismatch.on_nic.at("gpu1", "eth2", "mlnx_qos", on="4", wanted="3")
    assert (found.id, found.summary) == ("pfc-mismatch", "PFC is on for priority 4, not 3.")
    assert found.summary.values == {"on": "4", "wanted": "3"}
    assert (found.fix, copy.deepcopy(found).fixing_steps) == ("Apply the nic-qos step.", ["nic-qos"])


def test_the_steps_of_a_fix_do_not_depend_on_its_words():
    def steps(fix):
        return PeerUnreachable.routed.at("gpu1", None, fix=fix, peer="gpu2", address="10.0.0.2").fixing_steps

    assert steps(Fix.of("Apply the ip step.")) == []
    assert steps(Fix.of("先执行", apply_step("ip"), steps=["persist"])) == ["ip", "persist"]


def test_every_step_that_a_fix_names_exists():
    cases = [case for kind in catalog.ALL for case in vars(kind).values() if isinstance(case, Case)]
    named = {step for case in cases for step in (*case.steps, *getattr(case.fix, "steps", ()))}
    assert {"ip", "persist"} <= named <= set(BY_NAME)


def calls_on_cases(path):
    """Each call that names its case outright, as `Type.case.at(...)`, `CASE.on(...)` or `port.finding(Type.case)`."""
    text = path.read_text(encoding="utf-8")
    if "findings.catalog" not in text or "catalog" in path.parent.name:
        return
    name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removeprefix("roce_tui.").removesuffix(".__init__")
    names = vars(import_module(f"roce_tui.{name}"))
    for call in ast.walk(ast.parse(text)):
        if isinstance(call, ast.Call) and getattr(call.func, "attr", None) in ("at", "on", "finding"):
            named = call.args[0] if call.func.attr == "finding" and call.args else call.func.value
            first, _, second = ast.unparse(named).partition(".")
            case = getattr(names.get(first), second, None) if second else names.get(first)
            if isinstance(case, Case):
                yield call, case


def test_every_use_of_a_case_gives_the_values_that_it_names():
    """A missing value would fail only when the fault is met."""
    lacking, seen = [], 0
    for path in SOURCES:
        for call, case in calls_on_cases(path):
            given = {keyword.arg for keyword in call.keywords}
            fix = "" if "fix" in given or isinstance(case.fix, Fix) else case.fix
            seen += 1
            if None not in given and not given.issuperset(placeholders(case.summary + fix)):
                lacking.append(f"{path.relative_to(ROOT)}:{call.lineno}")
    assert lacking == [] and seen > 20
