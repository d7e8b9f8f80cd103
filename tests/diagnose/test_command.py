import io
import json

import pytest

from roce_tui.cli import diagnose as module
from roce_tui.cli.result import Outcome, show
from roce_tui.errors import BadInput
from tests.diagnose.samples import HEALTHY, qos


def run(*files, as_json=True):
    outcome = Outcome()
    module.diagnose(list(map(str, files)), outcome)
    return show(outcome, as_json)


def test_files_of_one_name_are_two_hosts(tmp_path, capsys):
    paths = [tmp_path / host / "qos.txt" for host in "ab"]
    for path, mask in zip(paths, [(3,), (4,)], strict=True):
        path.parent.mkdir()
        path.write_bytes(b"\xef\xbb\xbfmlnx_qos -i eth2\ncaf\xe9\n" + qos(pfc=mask).encode())
    assert run(*paths) == 1
    data = json.loads(capsys.readouterr().out)
    assert [(f["id"], f["device"], f["port"]) for f in data["findings"]] == [("pfc-mismatch", str(paths[1]), "eth2")]
    assert {"device": str(paths[0]), "port": "eth2", "tool": "mlnx_qos"} in data["recognised"]
    assert "show_gids" in [step["command"] for step in data["next"]]


def test_healthy_standard_input_is_not_called_proof(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(HEALTHY.encode())))
    assert run("-", as_json=False) == 0
    printed = capsys.readouterr().out
    assert "stdin eth2: mlnx_qos, show_gids" in printed and "does not prove" in printed


def test_bad_input(tmp_path, monkeypatch):
    for name in "ab":
        (tmp_path / name).write_text(HEALTHY)
    monkeypatch.setattr(module, "MAX_BYTES", len(HEALTHY) + 1)
    for files, message in [(["missing"], "No such file"), (["."], "directory"), (["a", "b"], "b: the input is over")]:
        with pytest.raises(BadInput, match=message):
            run(*(tmp_path / name for name in files))


@pytest.mark.parametrize("time", ["", "09:15:00 "])
def test_the_products_own_log_is_read_through_share_and_never_called_faultless(lab, roce, tmp_path, time):
    log, shared = tmp_path / "check.log", tmp_path / "shared.txt"
    log.write_text("".join(f"{time}{line}\n" for line in roce("check", lab.path, "-v").stderr.splitlines()))
    refused = roce("diagnose", log)
    assert refused.code == 2 and "`roce-tui share`" in refused.errors
    assert roce("share", log, "-o", shared).code == 0
    assert "pfc-off" in roce("diagnose", shared).findings
