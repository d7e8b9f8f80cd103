import pytest

from roce_tui.simulator.programs.system import reboot, reload_driver
from tests.engine.support import behave, host_state, lone_host, refuse, site, state

NETPLAN = "/etc/netplan/00-installer-config.yaml"


@pytest.mark.parametrize("tagged", [False, True])
@pytest.mark.parametrize(
    ("stack", "service", "folder"),
    [
        ("ofed", "netplan", "/etc/netplan/90"),
        ("inbox", "systemd-networkd", "/etc/systemd/network/"),
        ("ofed", "NetworkManager", "/etc/NetworkManager/"),
        ("inbox", "ifupdown", None),
    ],
)
def test_settings_survive_a_reboot_and_a_driver_reload(make_lab, roce, stack, service, folder, tagged):
    network = {"name": "roce", "subnet": "10.0.0.0/24", "vlan": 7, "tagged": tagged}
    lab = make_lab(lone_host(networks=[network]), stack=stack)
    host = lab.fabric.hosts["node1"]
    if service != "netplan":
        host.network_service = service
        del host.files[NETPLAN]
    start = state(lab)
    assert roce("apply", lab.path, "--yes").code == 0
    (holder,) = [path for path, text in host.files.items() if "10.0.0.11" in text and path.startswith("/etc/")]
    assert holder.startswith(folder or "/etc/roce-tui/")
    goal = host_state(host)
    goal["files"] = {path: text for path, text in goal["files"].items() if not path.startswith("/run/")}
    for restart in (reboot, reload_driver):
        host.first_rdma_number += 3
        restart(host)
        host.back_at = 0
        assert host_state(host) == goal
    assert roce("check", lab.path).code == 0
    assert (roce("rollback", "--yes").code, state(lab)) == (0, start)


def test_soft_roce_survives_a_reboot(make_lab, roce):
    lab = make_lab(lone_host([{"interface": "ens4", "adapter": "rxe"}]))
    host = lab.fabric.hosts["node1"]
    assert roce("apply", lab.path, "--yes").code == 0
    goal = host_state(host)
    reboot(host)
    assert (host_state(host), host.ports[0].soft_roce) == (goal, "rxe_ens4")


def test_check_reports_drift_and_changes_nothing(lab, node1, switch, roce):
    roce("apply", lab.path, "--yes")
    node1.ports[0].state.pfc, switch.ports[2].pfc = {4}, set()
    drifted = state(lab)
    result = roce("check", lab.path)
    assert (result.code, state(lab)) == (1, drifted)
    assert {"pfc-mismatch", "switch-pfc-off"} <= result.findings
    assert [change["device"] for change in result.changes(setting="pfc")] == ["sw1", "node1"]


@pytest.mark.parametrize("device", ["node1", "sw1"])
def test_check_reports_what_a_reboot_would_lose(lab, node1, switch, roce, device):
    factory = switch.startup
    roce("apply", lab.path, "--yes")
    if device == "sw1":
        switch.startup = factory
    else:
        node1.enabled_units.clear()
    result = roce("check", lab.path)
    found = [finding["device"] for finding in result.data["findings"] if finding["id"] == "not-persistent"]
    assert (result.code, found) == (1, [device])
    assert (roce("apply", lab.path, "--yes").code, roce("check", lab.path).code) == (0, 0)


def test_a_switch_with_no_save_command_is_not_saved_and_says_so(make_lab, roce):
    lab = make_lab(site(switch={"save_command": None}))
    switch = lab.fabric.switches["sw1"]
    factory = switch.startup
    result = roce("apply", lab.path, "--yes")
    assert (result.code, result.findings, switch.startup) == (0, {"not-persistent"}, factory)


def test_what_was_not_applied_does_not_arrive_at_the_next_boot(lab, node1, roce):
    assert roce("apply", lab.path, "--yes", "--steps", "ip,persist").code == 0
    reboot(node1)
    port = node1.ports[0]
    assert (port.netdev.addresses, port.state.pfc, port.state.cm_tos) == (["10.0.0.11/24"], set(), 0)


def test_a_file_that_netplan_refuses_is_taken_away_and_fails_each_time(lab, node1, roce):
    refuse(node1, "netplan generate")
    for _ in range(2):
        assert roce("apply", lab.path, "--yes", "--limit", "node1").code == 1
        assert [path for path in node1.files if "netplan" in path] == [NETPLAN]
    behave(node1)
    assert roce("resume", "--yes").code == 0
