"""Routes between networks, and several ports in one subnet."""

import pytest

from roce_tui.simulator.programs.system import reboot, reload_driver
from tests.engine.support import lone_host, state

ROUTED = {"name": "roce", "subnet": "10.0.0.0/24", "gateway": "10.0.0.1", "routes": "10.7.0.0/16"}
TWO_PORTS = ({"interface": "ens1np0"}, {"interface": "ens2np0"})


@pytest.mark.parametrize("tagged", [{}, {"vlan": 7, "tagged": True}])
@pytest.mark.parametrize("manager", ["netplan", "systemd-networkd", "NetworkManager", "none"])
def test_each_port_keeps_to_itself_also_after_a_reboot(make_lab, roce, manager, tagged):
    lab = make_lab(lone_host(TWO_PORTS, networks=[ROUTED | tagged]))
    host = lab.fabric.hosts["node1"]
    if manager != "netplan":
        host.files, host.network_service = {}, manager
    start = state(lab)
    assert roce("apply", lab.path, "--yes").code == 0
    second = host.netdevs["ens2np0" + ".7" * bool(tagged)]
    assert second.arp == {"arp_ignore": 1, "arp_announce": 2}
    assert second.via == {
        ("10.7.0.0/16", "main"): ("10.0.0.1", 4792),
        ("10.0.0.0/24", "4792"): (None, 4792),
        ("10.7.0.0/16", "4792"): ("10.0.0.1", 4792),
    }
    assert host.rules == {(4791, "10.0.0.11", "4791"), (4792, "10.0.0.12", "4792")}
    for restart in (reload_driver, reboot):
        restart(host)
        host.back_at = 0
        checked = roce("check", lab.path)
        assert (checked.code, checked.findings) == (0, set()), checked.data
    assert roce("rollback", "--yes").code == 0
    assert state(lab) == start


def test_ports_that_share_a_subnet_without_those_settings_are_reported(make_lab, roce):
    lab = make_lab(lone_host(TWO_PORTS))
    roce("apply", lab.path, "--yes")
    lab.fabric.hosts["node1"].netdevs["ens2np0"].arp["arp_ignore"] = 0
    findings = [found for found in roce("check", lab.path).data["findings"] if found["id"] == "shared-subnet"]
    assert [found["fix"] for found in findings] == ["Apply the ip step."] * 2


def test_someone_elses_route_is_never_replaced(make_lab, roce):
    lab = make_lab(lone_host(networks=[ROUTED]))
    lab.fabric.hosts["node1"].netdevs["eno1"].routes.append("10.7.0.0/16")
    start, applied = state(lab), roce("apply", lab.path, "--yes", "--steps", "ip")
    (refused,) = applied.changes(status="failed")
    assert ("already has a route to 10.7.0.0/16 on eno1" in refused["detail"], state(lab)) == (True, start)


def test_a_route_that_would_take_over_the_session_goes_under_a_timed_undo(make_lab, roce):
    lab = make_lab(lone_host(networks=[ROUTED]))
    lab.fabric.hosts["node1"].session = ("10.7.0.5", "192.0.2.3")
    assert [change["timed_undo"] for change in roce("plan", lab.path).changes(setting="route")] == [True]
