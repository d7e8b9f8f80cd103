"""A platform or a step is named in several places. These say which one a new one is missing from."""

from pathlib import Path

import pytest
import yaml

from roce_tui.cli import options
from roce_tui.profile.schema import Switch
from roce_tui.simulator.switches.catalog import SWITCHES
from roce_tui.steps import catalog
from roce_tui.switches.registry import PLATFORMS
from tests.engine.support import engine_for

ROOT = Path(__file__).parent.parent
DRIVEN = set(PLATFORMS) - {"manual"}


def test_a_profile_can_name_every_platform():
    assert set(Switch.model_json_schema()["properties"]["platform"]["enum"]) == {"auto", *PLATFORMS}


def test_the_lab_can_simulate_every_platform():
    assert set(SWITCHES) == DRIVEN
    assert set(options.SimulatedPlatform().choices) == DRIVEN


def test_every_platform_has_a_page():
    assert {path.stem for path in (ROOT / "docs/switches").glob("*.md")} == DRIVEN


def test_the_wizard_and_a_headless_run_have_the_same_steps():
    assert sorted(step.name for step in (*catalog.WIZARD_ORDER, *catalog.INFINIBAND)) == sorted(catalog.BY_NAME)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_report_has_a_title_for_every_step(language):
    titles = yaml.safe_load((ROOT / f"assets/report-{language}.yaml").read_text(encoding="utf-8"))["step"]
    assert set(titles) == set(catalog.BY_NAME)


def test_the_manual_lists_every_step():
    page = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    assert [name for name in catalog.BY_NAME if f"`{name}`" not in page] == []


def test_what_a_step_wants_at_boot_reaches_the_boot_script(lab):
    with engine_for(lab.profile) as engine:
        site = engine.read_site(catalog.SAFE_ORDER)
    wanting = {step.name for step in catalog.SAFE_ORDER if any(setting.boot.lines for setting in step.settings(site))}
    assert {"ip", "nic-qos"} <= wanting <= {step.name for step in catalog.SAFE_ORDER if step.runs_at_boot}
