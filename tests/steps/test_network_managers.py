"""Hosts whose network manager lists the port, and removes the addresses that it did not add."""

import pytest

from roce_tui.simulator.model import Refused
from roce_tui.simulator.programs import managers, network, run
from roce_tui.simulator.programs.system import reboot
from tests.engine.support import edit, lone_host, on, record, state

MANAGERS = ["netplan", "systemd-networkd", "NetworkManager"]
ADDRESS = "10.0.0.11/24"
ROUTED = {"name": "roce", "subnet": "10.0.0.0/24", "gateway": "10.0.0.1", "routes": "10.7.0.0/16"}
TWO_PORTS = ({"interface": "ens1np0"}, {"interface": "ens2np0"})


@pytest.fixture
def managed(make_lab):
    def make(manager, profile=None):
        lab = make_lab(profile or lone_host())
        lab.as_found(["dhcp-on-port"])
        host = lab.fabric.hosts["node1"]
        if manager != "netplan":
            host.files, host.network_service, host.distribution = {}, manager, "rocky"
        return lab, host

    return make


def flap(host):
    for port in host.ports:
        port.dark_until -= 1
    managers.react(host)


def addressing(host):
    return {name: (list(dev.addresses), dict(dev.via)) for name, dev in host.netdevs.items()}, set(host.rules)


@pytest.mark.parametrize("manager", MANAGERS)
def test_the_simulated_manager_removes_what_it_did_not_add(managed, manager):
    _, host = managed(manager)
    run(host, ["ip", "addr", "add", ADDRESS, "dev", "ens1np0"])
    flap(host)
    assert host.netdevs["ens1np0"].addresses == []


@pytest.mark.parametrize("persist", [True, False])
@pytest.mark.parametrize("manager", MANAGERS)
def test_the_manager_holds_the_address_from_the_ip_step_until_the_rollback(managed, roce, manager, persist):
    lab, host = managed(manager, lone_host(TWO_PORTS, networks=[ROUTED], persist=persist))
    start = state(lab)
    assert roce("apply", lab.path, "--yes").code == 0
    applied = addressing(host)
    assert (applied[0]["ens1np0"][0], len(applied[0]["ens2np0"][1]), len(applied[1])) == ([ADDRESS], 3, 2)
    flap(host)
    checked = roce("check", lab.path)
    assert (addressing(host), checked.code, checked.findings, checked.changes()) == (applied, 0, set(), [])
    assert any("roce-tui" in path and path.startswith("/etc/") for path in host.files) == persist

    assert (roce("rollback", "--yes").code, state(lab)) == (0, start)
    assert [managers.in_charge(host, port.name).dhcp for port in host.ports] == [True, True]
    assert "eno1" not in host.services.manager.reconfigured
    assert not host.services.manager.links_kept


@pytest.mark.parametrize("manager", MANAGERS)
def test_the_address_outlasts_pfc_in_the_wizards_order(managed, roce, manager):
    lab, host = managed(manager)
    assert roce("apply", lab.path, "--yes", "--steps", "ip").code == 0
    sent = record(host)
    assert roce("apply", lab.path, "--yes", "--steps", "nic-qos").code == 0
    assert host.netdevs["ens1np0"].addresses == [ADDRESS]
    assert not [line for line in sent if line.startswith("ip addr")]


def test_the_address_outlasts_the_dhcp_timeout(managed, roce, monkeypatch):
    lab, host = managed("NetworkManager")
    assert roce("apply", lab.path, "--yes", "--steps", "ip").code == 0
    monkeypatch.setattr(managers, "DHCP_SECONDS", -1)
    host.services.manager.dhcp_ends.clear()
    assert roce("plan", lab.path, "--steps", "ip").changes() == []


def test_a_headless_run_sets_pfc_before_it_adds_the_address(managed, roce):
    lab, host = managed("netplan")
    sent = record(host)
    assert roce("apply", lab.path, "--yes").code == 0
    order = [line.split()[0] for line in sent if line.startswith(("mlnx_qos -i ens1np0 -f", "ip addr add"))]
    assert order == ["mlnx_qos", "ip"]


def test_networkd_is_not_reloaded_where_that_would_reconfigure_the_management_port(managed, roce):
    lab, host = managed("netplan", lone_host(TWO_PORTS, networks=[ROUTED]))
    run(host, ["systemctl", "daemon-reload"])
    assert roce("apply", lab.path, "--yes", "--steps", "ip").code == 0
    applied = addressing(host)
    result = roce("apply", lab.path, "--yes")
    assert (result.code, result.findings, addressing(host)) == (0, {"address-unmanaged"}, applied)
    assert host.services.manager.reconfigured == []

    reboot(host)
    host.back_at = 0
    run(host, ["systemctl", "daemon-reload"])
    checked = roce("check", lab.path)
    assert (checked.code, checked.findings) == (0, set())


def test_the_address_is_put_back_after_a_change_on_the_switch_bounced_the_link(lab, node1, roce):
    lab.as_found(["dhcp-on-port"])
    run(node1, ["systemctl", "daemon-reload"])
    assert roce("apply", lab.path, "--yes", "--steps", "ip").code == 0
    on(lab.manners["sw1"], "switchport access", lambda: flap(node1))
    sent = record(node1)
    assert roce("apply", lab.path, "--yes", "--steps", "switch-vlan").code == 0
    assert f"ip addr replace {ADDRESS} dev ens1np0" in sent
    assert node1.netdevs["ens1np0"].addresses == [ADDRESS]


@pytest.mark.parametrize("manager", MANAGERS)
def test_a_port_with_someone_elses_address_keeps_its_profile(managed, roce, manager):
    lab, host = managed(manager)
    host.netdevs["ens1np0"].addresses.append("172.16.0.5/24")
    result = roce("apply", lab.path, "--yes", "--steps", "ip")
    assert (result.code, result.findings) == (0, {"address-unmanaged"})
    assert host.netdevs["ens1np0"].addresses == ["172.16.0.5/24", ADDRESS]


@pytest.mark.parametrize("dynamic", [True, False])
def test_only_an_ipv6_address_that_someone_set_keeps_our_files_away(managed, roce, monkeypatch, dynamic):
    lab, host = managed("NetworkManager")
    describe = network._describe

    def with_ipv6(*arguments):
        link = describe(*arguments)
        link["addr_info"].append({"family": "inet6", "local": "fd00::5", "prefixlen": 64, "dynamic": dynamic})
        return link

    monkeypatch.setattr(network, "_describe", with_ipv6)
    assert roce("apply", lab.path, "--yes").code == 0
    assert sum(path.endswith(".nmconnection") for path in host.files) == (2 if dynamic else 0)
    dynamic = True  # an address that the boot script adds is left there
    assert (roce("check", lab.path).changes(), roce("rollback", "--yes").code) == ([], 0)


@pytest.mark.parametrize("manager", MANAGERS)
def test_the_undo_does_not_take_an_address_that_was_added_since(managed, roce, manager):
    lab, host = managed(manager)
    roce("apply", lab.path, "--yes", "--steps", "ip")
    host.netdevs["ens1np0"].addresses.append("172.16.0.5/24")
    assert roce("rollback", "--yes", "--allow", "all").code == 1
    assert "172.16.0.5/24" in host.netdevs["ens1np0"].addresses


@pytest.mark.parametrize("manager", MANAGERS)
def test_an_address_that_is_in_place_is_left_alone(managed, roce, manager):
    lab, host = managed(manager)
    host.netdevs["ens1np0"].addresses, host.netdevs["ens1np0"].mtu = [ADDRESS], lab.profile.networks[0].mtu
    assert roce("plan", lab.path, "--steps", "ip").changes() == []


@pytest.mark.parametrize("manager", MANAGERS)
def test_a_route_that_is_added_later_reaches_the_manager_too(managed, roce, manager):
    lab, host = managed(manager)
    roce("apply", lab.path, "--yes")
    edit(lab, networks=[ROUTED])
    assert roce("apply", lab.path, "--yes").code == 0
    flap(host)
    assert list(host.netdevs["ens1np0"].via) == [("10.7.0.0/16", "main")]
    assert roce("rollback", "--yes").code == 0
    flap(host)
    assert (host.netdevs["ens1np0"].addresses, host.netdevs["ens1np0"].via) == ([ADDRESS], {})
    assert "eno1" not in host.services.manager.reconfigured


def test_a_rollback_after_a_reboot_does_not_reconfigure_netplans_management_port(managed, roce):
    lab, host = managed("netplan")
    roce("apply", lab.path, "--yes")
    reboot(host)
    host.back_at = 0
    assert roce("rollback", "--yes").code == 0
    assert (host.netdevs["ens1np0"].addresses, host.services.manager.reconfigured) == ([], [])


@pytest.mark.parametrize("manager", ["systemd-networkd", "NetworkManager"])
def test_a_rollback_after_a_reboot_gives_the_port_back_to_dhcp(managed, roce, manager):
    lab, host = managed(manager)
    roce("apply", lab.path, "--yes")
    reboot(host)
    host.back_at = 0
    assert roce("rollback", "--yes").code == 0
    flap(host)
    assert (host.netdevs["ens1np0"].addresses, managers.in_charge(host, "ens1np0").dhcp) == ([], True)


@pytest.mark.parametrize("manager", MANAGERS)
def test_an_address_that_was_there_outlasts_the_undo_of_a_route(managed, roce, manager):
    lab, host = managed(manager, lone_host(networks=[ROUTED], persist=False))
    host.netdevs["ens1np0"].addresses = [ADDRESS]
    assert (roce("apply", lab.path, "--yes", "--steps", "ip").code, roce("rollback", "--yes").code) == (0, 0)
    assert (host.netdevs["ens1np0"].addresses, host.netdevs["ens1np0"].via) == ([ADDRESS], {})


def test_someone_elses_address_and_route_are_put_back_after_our_bounce(managed, roce):
    lab, host = managed("systemd-networkd")
    netdev = host.netdevs["ens1np0"]
    netdev.addresses, netdev.via = ["172.16.0.5/24", ADDRESS], {("172.17.0.0/16", "main"): ("172.16.0.1", 0)}
    start = addressing(host)
    assert (roce("apply", lab.path, "--yes", "--steps", "nic-qos").code, addressing(host)) == (0, start)


def test_an_mtu_that_is_kept_goes_into_the_profile_that_takes_over(managed, roce):
    lab, host = managed("NetworkManager", lone_host(networks=[{"name": "a", "subnet": "10.0.0.0/24", "mtu": "keep"}]))
    host.netdevs["ens1np0"].mtu = 4200
    assert roce("apply", lab.path, "--yes", "--steps", "ip").code == 0
    assert any("mtu=4200" in text for path, text in host.files.items() if path.startswith("/run/NetworkManager"))


@pytest.mark.parametrize(("functions", "taken_over"), [("0", True), ("8", False)])
def test_a_profile_that_made_virtual_functions_is_not_displaced(managed, roce, functions, taken_over):
    lab, host = managed("NetworkManager")
    host.ports[0].add_function("0000:3b:00.2", "ens1v0", True)
    on(host, "sriov.total-vfs", Refused("", 0, f"{functions}\n"))
    result = roce("apply", lab.path, "--yes", "--steps", "ip")
    assert (result.code, bool(result.changes(setting="manager"))) == (0, taken_over)
    assert ("address-unmanaged" in result.findings) != taken_over


def test_undoing_another_step_leaves_the_memory_limit(managed, roce):
    lab, host = managed("netplan")
    lab.as_found(["low-memlock"])
    assert (roce("apply", lab.path, "--yes").code, roce("rollback", "--yes", "--steps", "roce-mode").code) == (0, 0)
    assert any("limits.d" in path for path in host.files)
