import json
import subprocess
from pathlib import Path

import pytest

from roce_tui.nics.nvidia import dms
from roce_tui.profile.congestion import Dms
from roce_tui.simulator.model import Dmsd
from tests.engine.support import edit, lone_host, record, state, swallow
from tests.linux.captures import raw

ALPHA = {"path": "nvidia/cc/slot[id=0]/param[id=1]/config/value", "type": "int", "value": 7000}


@pytest.fixture
def lab(make_lab):
    return make_lab(lone_host(congestion={"algorithm": "ztr", "via": "dms"}), nic="cx7")


@pytest.fixture
def host(lab):
    return lab.fabric.hosts["node1"]


def with_dms(lab, **access):
    edit(lab, lambda data: data["congestion"].update(dms=access))


def test_each_setting_goes_through_dmsc(lab, host, roce):
    result = roce("apply", lab.path, "--yes")
    assert result.code == 0
    through = {
        c["setting"]: line for c in result.data["changes"] for line in c["commands"] if line.startswith(dms.PROGRAM)
    }
    assert through.keys() == {"mtu", "trust", "pfc", "cm-tos", "algorithm"}
    assert through["pfc"].endswith(
        "--update '/interfaces/interface[name=ens1np0]/nvidia/qos/config/pfc:::string:::00010000'"
    )
    assert "--request-file" in through["algorithm"]
    assert not [path for path in host.files if path.startswith("/run/")]


def test_plan_writes_one_request_for_a_port_and_its_undo(lab, roce, tmp_path):
    path = Path(roce("plan", lab.path, "--dir", tmp_path).data["dms_files"]["node1 ens1np0"])
    request, undo = (json.loads(p.read_text())["updates"] for p in (path, path.with_suffix(".undo.json")))
    mtu = {"path": "/interfaces/interface[name=ens1np0]/config/mtu", "encoding": "uint"}
    assert (request[0], undo[0]) == (mtu | {"value": 9000}, mtu | {"value": 1500})
    assert {entry["path"].split("]/", 1)[1]: entry["value"] for entry in request}.items() >= {
        "nvidia/qos/config/trust-mode": "dscp",
        "nvidia/roce/config/tos": 106,
        "nvidia/cc/slot[id=15]/config/enabled": False,
    }.items()


def test_without_dmsd_it_says_how_to_start_it_and_starts_nothing(lab, host, roce):
    host.dmsd, before = None, state(lab)
    sent = record(host)
    result = roce("apply", lab.path, "--yes")
    (finding,) = (found for found in result.data["findings"] if found["id"] == "dms-unavailable")
    assert (result.code, state(lab)) == (1, before)
    assert "systemctl start dmsd" in finding["fix"]
    assert not [line for line in sent if "dmsd" in line]


def test_a_path_is_asked_for_before_it_is_relied_on(lab, host, roce):
    host.dmsd.lacks, before = {"tos"}, state(lab)
    result = roce("apply", lab.path, "--yes")
    assert (result.code, state(lab)) == (1, before)
    assert [change["setting"] for change in result.changes(status="failed")] == ["cm-tos"]


def test_the_driver_and_not_dms_says_whether_it_took(lab, host, roce):
    swallow(host, "pfc:::string")
    assert roce("apply", lab.path, "--yes").changes(setting="pfc")[0]["status"] == "failed"


def test_rollback_works_after_dmsd_has_stopped(lab, host, roce):
    before = state(lab)
    assert roce("apply", lab.path, "--yes").code == 0
    host.dmsd = None
    assert (roce("rollback", "--yes").code, state(lab)) == (0, before)


def test_slots_are_read_through_dms_where_mlxreg_is_missing(lab, host, roce):
    host.missing_tools.add("mlxreg")
    assert (roce("apply", lab.path, "--yes").code, host.ports[0].congestion_control) == (0, "ztr")
    assert "--request-file" in host.files["/etc/roce-tui/ens1np0.sh"]


def test_the_profile_adds_paths(lab, host, roce):
    with_dms(lab, paths=[ALPHA])
    parameters = host.ports[0].state.ztr_parameters
    assert (roce("apply", lab.path, "--yes").code, parameters[1]) == (0, 7000)
    assert (roce("rollback", "--yes").code, parameters[1]) == (0, 6553)


def test_the_password_is_sent_but_never_stored(lab, host, roce, monkeypatch, tmp_path):
    host.dmsd = Dmsd(login=("admin", "s3cr$t'x"))
    monkeypatch.setenv("DMS_PASSWORD", "s3cr$t'x")
    with_dms(lab, user="admin", password_env="DMS_PASSWORD", paths=[ALPHA])
    result = roce("apply", lab.path, "--yes", "-v")
    assert (result.code, result.findings) == (0, {"not-persistent"})
    stored = [path.read_text() for path in (tmp_path / "data").rglob("*") if path.is_file()]
    assert not [text for text in (*stored, *host.files.values(), str(result)) if "s3cr" in text]


def test_a_wrong_password_costs_one_failed_login(make_lab, roce, monkeypatch):
    lab = make_lab(lone_host([{"interface": "ens1np0"}, {"interface": "ens2np0"}], congestion={"via": "dms"}))
    host = lab.fabric.hosts["node1"]
    host.dmsd = Dmsd(login=("admin", "right"))
    monkeypatch.setenv("DMS_PASSWORD", "wrong")
    with_dms(lab, user="admin", password_env="DMS_PASSWORD")
    sent = record(host)
    result = roce("plan", lab.path)
    assert "Unauthenticated" in next(f for f in result.data["findings"] if f["id"] == "dms-unavailable")["evidence"][0]
    assert sum(line.startswith("xargs") for line in sent) == 1


def test_a_timed_undo_needs_neither_dms_nor_its_password(lab, host, roce):
    host.netdevs["ens1np0"].addresses.append("172.16.0.5/24")
    host.session = ("172.16.0.1", "172.16.0.5")
    scripts = []
    host.interfere = lambda _: scripts.extend(text for path, text in host.files.items() if "roce-tui-undo" in path)
    assert roce("apply", lab.path, "--yes").code == 0
    assert "mtu 1500" in scripts[0]
    assert "dmsc" not in "".join(scripts)


@pytest.mark.parametrize("password", ['it\'s "$(odd)" \\ {} ', "-p"])
def test_the_real_xargs_hands_over_any_password(monkeypatch, password):
    monkeypatch.setattr(dms, "PROGRAM", "printf")
    line = dms.Client(Dms(user="admin"), "0000:3b:00.0", "p0").update(dms.TOS, 106)
    argv = [word for part in line.argv for word in ([part, "%s\n"] if part == "printf" else [part])]
    words = subprocess.run(argv, input=password, capture_output=True, text=True, check=True).stdout.split("\n")
    assert words[words.index("-p") + 1] == password


def test_a_published_reply_is_understood():
    assert dms.parse_get(raw("hosts/dmsc/get-mode-json"), "/nvidia/mode/state/mode") == "DPU"
    with pytest.raises(ValueError, match="not enough values"):
        dms.parse_get(raw("hosts/dmsc/get-mode-json"), "/nvidia/mode/config/mode")


def test_a_path_whose_undo_takes_the_password_is_not_left_to_a_timer(lab, host, roce, monkeypatch):
    host.netdevs["ens1np0"].addresses.append("172.16.0.5/24")
    host.session, host.dmsd = ("172.16.0.1", "172.16.0.5"), Dmsd(login=("admin", "right"))
    monkeypatch.setenv("DMS_PASSWORD", "right")
    with_dms(lab, user="admin", password_env="DMS_PASSWORD", paths=[ALPHA])
    locking = [change["setting"] for change in roce("plan", lab.path).data["changes"] if "lock-out" in change["needs"]]
    assert locking == [f"dms {ALPHA['path']}"]
