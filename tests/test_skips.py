"""A test that cannot run says so, and in CI it fails."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.linux.captures import PUBLISHED, names
from tests.shared import shared_path

ROOT = Path(__file__).parents[1]
READS_CAPTURES = """
import pytest
from tests.linux.captures import names, raw

@pytest.mark.parametrize("name", names("*/ethtool/*"))
def test_read(name):
    assert raw(name)
"""


@pytest.fixture
def in_plain_clone(tmp_path, monkeypatch):
    """Runs one test module in a copy that has no ../shared."""
    clone = tmp_path / "clone"
    shutil.copytree(ROOT / "tests/captures", clone / "tests/captures")
    (clone / "tests/linux").mkdir()
    for name in ("pyproject.toml", "tests/__init__.py", "tests/shared.py", "tests/skips.py", "tests/linux/captures.py"):
        shutil.copy(ROOT / name, clone / name)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def run(module, ci):
        monkeypatch.setenv("CI", ci)
        (clone / "tests/test_it.py").write_text(module)
        argv = [sys.executable, "-m", "pytest", "-q", "-p", "tests.skips"]
        done = subprocess.run(argv, cwd=clone, capture_output=True, text=True)
        return done.returncode, done.stdout

    return run


@pytest.mark.parametrize(("ci", "status", "outcome"), [("", 0, "skipped"), ("true", 1, "failed")])
def test_every_published_capture_is_accounted_for_in_a_plain_clone(in_plain_clone, ci, status, outcome):
    code, said = in_plain_clone(READS_CAPTURES, ci)
    assert code == status
    assert f"{len(names('lab/ethtool/*'))} passed" in said
    assert f"{len(names('hosts/ethtool/*'))} {outcome}" in said
    assert "needs the folder ../shared" in said
    assert "tests/lab were not run" in said


@pytest.mark.parametrize(
    ("module", "ci", "reason"),
    [
        ("import pytest\npytest.importorskip('absent')", "true", "No test may be skipped"),
        ("import pytest\n@pytest.mark.parametrize('n', [])\ndef test_n(n): ...", "", "Empty parameter set"),
    ],
    ids=["skipped-module", "no-cases"],
)
def test_a_module_cannot_drop_out(in_plain_clone, module, ci, reason):
    code, said = in_plain_clone(module, ci)
    assert code == 2 and reason in said


def test_a_pattern_that_matches_no_capture_is_an_error():
    with pytest.raises(LookupError):
        names("lab/absent/*")


def test_the_list_of_published_captures_is_complete():
    folder = shared_path("captures")
    present = {str(path.relative_to(folder).with_suffix("")) for path in folder.glob("*/*/*.txt")}
    assert {name for name in present if not name.startswith("lab/")} == set(PUBLISHED)
