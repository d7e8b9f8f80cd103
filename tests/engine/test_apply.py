import gc
import json
import signal
import subprocess
import sys
import weakref
from importlib.resources import files

import pytest

from roce_tui.cli.main import main
from roce_tui.engine.apply import Apply
from roce_tui.profile.load import parse_profile
from roce_tui.simulator.model import Refused
from roce_tui.steps import catalog
from tests.engine.support import apply, behave, edit, engine_for, on, record, refuse, roll_back, site, state, swallow


@pytest.mark.parametrize("stack", ["ofed", "inbox"])
def test_apply_commissions_the_site_and_rollback_restores_it(make_lab, roce, stack):
    lab = make_lab(stack=stack)
    start = state(lab)
    planned = roce("plan", lab.path)
    assert (planned.code, planned.data["run"], state(lab)) == (0, None, start)

    result = roce("apply", lab.path, "--yes")
    assert (result.code, result.statuses) == (0, {"verified"})
    assert len(result.changes()) == len(planned.changes())
    for number, host in enumerate(lab.fabric.hosts.values(), 11):
        port = host.ports[0]
        assert (port.netdev.mtu, port.netdev.addresses) == (9000, [f"10.0.0.{number}/24"])
        assert (port.state.pfc, port.state.dscp[26], port.state.dscp[48], port.state.cm_tos) == ({3}, 3, 6, 106)
        assert (port.state.weight[3], port.state.algorithm[6], any(port.state.pause.values())) == (50, "strict", False)
        assert port.state.forced_class == (106 if stack == "ofed" else None)
        assert not host.symlinks
    switch = lab.fabric.switches["sw1"]
    assert all(port.pfc == {3} and switch.marks(number, 3) for number, port in switch.ports.items())
    assert [switch.vlan_of(number, None) for number in (1, 2, 3)] == [100, 100, None]
    assert switch.startup == switch.running_config()
    assert roce("plan", lab.path).changes() == []
    assert roce("check", lab.path).code == 0

    undone = roce("rollback", "--yes")
    assert (undone.code, undone.statuses, undone.findings, state(lab)) == (0, {"undone"}, set(), start)
    assert [run["state"] for run in roce("runs").data["runs"]] == ["undone"]
    assert roce("rollback", "--yes").code == 2


@pytest.mark.parametrize("name", ["inspur-100g", "soft-roce", "two-rails"])
def test_the_example_profiles_apply_to_their_twins(make_lab, roce, name):
    lab = make_lab(parse_profile((files("roce_tui.profiles") / f"{name}.yaml").read_text()))
    start = state(lab)
    assert roce("apply", lab.path, "--yes", "--allow", "irreversible").code == 0
    assert all(port.rdma and port.netdev.addresses for host in lab.fabric.hosts.values() for port in host.ports)
    assert roce("plan", lab.path).changes() == []
    result = roce("rollback", "--yes")
    assert (result.code, result.statuses, state(lab)) == (0, {"undone"}, start)
    assert ("left-in-place" in result.findings) == (name == "soft-roce")


def test_with_no_terminal_and_no_yes_nothing_is_changed(lab, roce):
    start = state(lab)
    result = roce("apply", lab.path, "--allow", "all")
    assert (result.code, state(lab)) == (2, start)
    assert "--yes" in result.errors
    assert roce("runs").data["runs"] == []


@pytest.mark.parametrize(
    "words",
    [("--steps", "nic-qso"), ("--steps", "traffic"), ("--limit", "node9"), ("--allow", "anything"), ("--nonsense",)],
)
def test_bad_usage_gives_2_and_a_whole_object(lab, roce, words):
    result = roce("apply", lab.path, "--yes", *words)
    assert (result.code, result.data["format"], len(result.data["errors"])) == (2, 1, 1)
    assert [result.data[key] for key in ("devices", "changes", "findings")] == [[], [], []]


def test_a_fault_in_the_program_still_gives_an_object(lab, roce, monkeypatch):
    monkeypatch.setattr(Apply, "_end", lambda *_: 1 / 0)
    result = roce("apply", lab.path, "--yes", "--steps", "ip")
    assert (result.code, result.statuses) == (1, {"verified"})
    assert "ZeroDivisionError" in result.errors


def test_the_plan_as_text_shows_the_commands(lab, capsys):
    assert main(["plan", str(lab.path), "--steps", "ip"]) == 0
    printed = capsys.readouterr().out
    assert printed.startswith("SIMULATED")
    assert "$ ip link set dev ens1np0 mtu 9000" in printed


def test_limit_and_steps_leave_the_rest_alone(lab, node1, roce):
    start, others = state(lab), record(lab.fabric.hosts["node2"])
    result = roce("apply", lab.path, "--yes", "--limit", "NODE1", "--steps", "nic_qos")
    assert (result.code, result.data["devices"], others) == (0, [{"name": "node1", "reached": True}], [])
    assert (node1.ports[0].state.pfc, node1.ports[0].netdev.mtu, state(lab)["sw1"]) == ({3}, 1500, start["sw1"])


def test_keep_is_never_changed(make_lab, roce):
    lab = make_lab(site(network={"mtu": "keep"}, qos="keep"))
    start = state(lab)
    assert roce("apply", lab.path, "--yes").code == 0
    port = lab.fabric.hosts["node1"].ports[0]
    assert (state(lab)["node1"]["ports"], port.netdev.mtu) == (start["node1"]["ports"], 1500)
    assert state(lab)["sw1"]["bindings"] == start["sw1"]["bindings"]
    assert port.netdev.addresses == ["10.0.0.11/24"]


def test_a_tagged_network_gets_a_vlan_interface(make_lab, roce):
    lab = make_lab(site(network={"tagged": True}))
    start = state(lab)
    result = roce("apply", lab.path, "--yes")
    netdevs = lab.fabric.hosts["node1"].netdevs
    vlan = netdevs["ens1np0.100"]
    assert (result.code, vlan.vlan, vlan.mtu, vlan.up, vlan.addresses) == (0, 100, 9000, True, ["10.0.0.11/24"])
    assert netdevs["ens1np0"].addresses == []
    assert any("tagged VLAN" in finding["summary"] for finding in result.data["findings"])
    assert (roce("rollback", "--yes").code, state(lab)) == (0, start)


@pytest.mark.parametrize(("text", "setting"), [(" -f ", "pfc"), ("-t 106", "cm-tos"), ("mtu 9000", "mtu")])
def test_a_write_that_exits_0_and_does_not_take_fails(lab, node1, roce, text, setting):
    swallow(node1, text)
    result = roce("apply", lab.path, "--yes", "--allow", "all", "--limit", "node1")
    assert (result.code, [change["setting"] for change in result.changes(status="failed")]) == (1, [setting])
    assert result.changes(setting="boot-script")[0]["status"] == "skipped"
    assert not node1.enabled_units


def test_a_setting_that_cannot_be_read_is_left_alone(lab, node1, roce):
    refuse(node1, "ethtool -a")
    start = state(lab)
    result = roce("apply", lab.path, "--yes", "--limit", "node1")
    assert (result.code, result.changes(setting="global-pause")[0]["status"], state(lab)) == (1, "failed", start)


def test_a_later_change_that_spoils_an_earlier_one_fails(lab, node1, roce):
    on(node1, "systemctl enable", lambda: node1.ports[0].state.pfc.clear())
    result = roce("apply", lab.path, "--yes", "--limit", "node1")
    assert (result.code, result.changes(setting="pfc")[0]["status"]) == (1, "failed")


def test_a_link_that_does_not_come_back_fails(lab, node1, roce):
    edit(lab, link_wait=1)
    on(node1, "mlnx_qos -i ens1np0 -f", lambda: setattr(node1.ports[0], "cabled", False))
    result = roce("apply", lab.path, "--yes", "--steps", "nic-qos")
    assert (result.code, result.findings) == (1, {"link-down"})


def test_a_port_that_does_not_exist_fails(lab, roce):
    edit(lab, lambda data: data["hosts"][0]["ports"][0].update(interface="eth7"))
    result = roce("apply", lab.path, "--yes", "--steps", "ip")
    assert (result.code, result.findings) == (1, {"port-unusable"})


def test_an_unreachable_host_gives_3_and_is_never_achieved(lab, node1, roce):
    node1.is_reachable = lambda: False
    for command in (("plan",), ("check",), ("apply", "--yes", "--steps", "ip")):
        result = roce(*command, lab.path)
        assert (result.code, result.data["devices"][0]) == (3, {"name": "node1", "reached": False})
    assert lab.fabric.hosts["node2"].ports[0].netdev.mtu == 9000
    with engine_for(lab.profile) as engine:
        assert not apply(engine, "ip").achieved


def test_finishing_one_step_does_not_finish_the_run(lab, node1, roce):
    refuse(node1, "mtu 9000")
    assert roce("apply", lab.path, "--yes", "--steps", "ip,nic-qos").code == 1
    behave(node1)
    assert roce("apply", lab.path, "--yes", "--steps", "ip").code == 0
    assert not node1.ports[0].state.pfc
    assert (roce("resume", "--yes").code, node1.ports[0].state.pfc, node1.ports[0].state.cm_tos) == (0, {3}, 0)
    (run,) = roce("runs").data["runs"]
    assert (run["state"], roce("resume", "--yes").code, roce("resume", run["id"], "--yes").code) == ("done", 2, 2)


def test_lab_serves_a_profile_until_it_is_interrupted(tmp_path, roce):
    words = [sys.executable, "-m", "roce_tui", "lab", "--dir", tmp_path / "served", "--hosts", "3", "--stack", "inbox"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            result = roce("apply", tmp_path / "served/profile.yaml", "--yes")
            assert (result.code, result.data["simulated"], len(result.data["devices"])) == (0, True, 4)
            assert "dcb pfc set" in json.dumps(result.data)
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_lab_does_not_replace_a_profile_that_it_did_not_write(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    (tmp_path / "profile.yaml").write_text("mine")
    assert (main(["lab", "--dir", str(tmp_path)]), (tmp_path / "profile.yaml").read_text()) == (2, "mine")


def test_the_address_from_before_a_corrected_typo_is_reported(lab, roce):
    assert roce("apply", lab.path, "--yes", "--steps", "ip").code == 0
    lab.path.write_text(lab.path.read_text().replace("10.0.0.11", "10.0.0.21"))
    result = roce("apply", lab.path, "--yes", "--steps", "ip")
    (finding,) = result.data["findings"]
    assert (finding["id"], "ip addr del 10.0.0.11/24 dev ens1np0" in finding["fix"]) == ("other-address", True)


def test_dcb_s_false_alarm_passes_no_write_that_did_not_take(make_lab, roce):
    lab = make_lab(stack="inbox")
    on(lab.fabric.hosts["node1"], "dcb pfc set", Refused("Attribute write: Protocol error"))
    result = roce("apply", lab.path, "--yes")
    assert (result.code, result.changes(device="node1", setting="pfc")[0]["status"]) == (1, "failed")


def test_a_site_that_is_too_large_to_keep_twice_is_applied_and_rolled_back_alike(lab, monkeypatch):
    monkeypatch.setattr("roce_tui.engine.engine.MANY_PORTS", 1)
    start = state(lab)
    with engine_for(lab.profile) as engine:
        assert apply(engine).achieved and not engine.plan(catalog.SAFE_ORDER).changes
        assert roll_back(engine).achieved
    assert state(lab) == start


def test_a_plan_keeps_no_reading_alive(lab):
    with engine_for(lab.profile) as engine:
        plan = engine.plan(catalog.SAFE_ORDER)
        readings = [weakref.ref(each) for each in (engine.site, *engine.site.switches.values())]
        engine.read_site(catalog.SAFE_ORDER)
        gc.collect()
        assert plan.to_send and [each() for each in readings] == [None] * len(readings)
