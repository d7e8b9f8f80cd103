import errno
import io
import stat
import sys
from pathlib import Path

import pytest

from roce_tui.cli import stored_runs
from roce_tui.cli.main import main
from roce_tui.storage import debug_log
from roce_tui.storage.data_dir import data_home

PROFILES = Path(__file__).parents[2] / "profiles"


class Full(io.StringIO):
    def write(self, text):
        raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    "words", [["runs"], ["runs", "--json"], ["schema"], ["--help"], ["--version"], ["completion", "bash"]]
)
def test_output_that_is_full_is_an_error_and_says_so(words, capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdout", Full())
    assert main(words) == 1
    assert capsys.readouterr().err == "standard output could not be written: [Errno 28] No space left on device\n"


def test_watching_ends_when_its_output_does(lab, monkeypatch):
    monkeypatch.setattr(sys, "stdout", Full())
    assert main(["watch", str(lab.path)]) == 1


@pytest.mark.parametrize("stream", ["stdin", "stdout", "stderr"])
def test_a_closed_stream_changes_no_exit_code(stream, monkeypatch):
    monkeypatch.setattr(sys, stream, None)
    assert (main(["runs", "--json"]), main(["resume"])) == (0, 2)
    if stream == "stdin":
        sys.stdin.close()


def test_latin_1_gets_escapes_but_a_profile_stays_utf_8(tmp_path, monkeypatch):
    profile, sheet = tmp_path / "机房.yaml", tmp_path / "机房.csv"
    profile.write_bytes((PROFILES / "inspur-100g.yaml").read_bytes())
    sheet.write_bytes((PROFILES / "cabling-sheet.csv").read_bytes())
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(raw := io.BytesIO(), "latin-1"))
    assert main(["validate", str(profile)]) == 0 and rb"\u673a\u623f.yaml is valid" in raw.getvalue()
    assert main(["import", str(sheet)]) == 0 and "机房".encode() in raw.getvalue()


def test_a_fault_of_ours_goes_to_a_private_log_without_secrets(roce, monkeypatch):
    monkeypatch.setattr(stored_runs, "list_runs", lambda _: int("snmp-server community " + "ze" + "bra"))
    result, log = roce("runs"), data_home() / "debug.log"
    assert (result.code, result.stderr.count("\n")) == (1, 1) and str(log) in result.errors
    assert "Traceback" in log.read_text() and "community <hidden>" in log.read_text()
    assert "zebra" not in log.read_text() and stat.S_IMODE(log.stat().st_mode) == 0o600


def test_output_that_was_not_understood_is_logged_once(make_lab, roce):
    lab = make_lab()
    lab.manners["sw1"].rewrite = lambda line, output: "odd words" if line == "show running-config" else output
    roce("plan", lab.path, "--steps", "switch-qos")
    assert (data_home() / "debug.log").read_text().count("`show running-config` was not understood:\nodd words") == 1


def test_the_log_is_bounded_and_made_only_when_needed():
    with debug_log.kept():
        assert not data_home().exists()
        for number in range(150):
            debug_log.note_output(f"show {number}", "1 2 3\n" * 5000, ValueError())
    sizes = {path.name: path.stat().st_size for path in data_home().iterdir()}
    assert sizes.keys() == {"debug.log", "debug.log.1"} and max(sizes.values()) <= debug_log.MAX_BYTES


def test_a_log_that_cannot_be_written_stops_nothing(roce, monkeypatch):
    data_home().write_text("a file, where the folder should be")
    monkeypatch.setattr(stored_runs, "list_runs", lambda _: 1 / 0)
    result = roce("runs")
    assert "ZeroDivisionError" in result.errors and "Traceback" not in result.stderr
