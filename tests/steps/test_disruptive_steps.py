import pytest

from roce_tui.simulator.model import DRIVER_MODULES
from tests.engine.support import behave, edit, lone_host, on, record, refuse, state

BOTH_PORTS = [{"pci": "3b:00.0"}, {"pci": "3b:00.1"}]
REBOOT = ("--yes", "--allow", "reboot")
INSTALL = ("--yes", "--steps", "driver", "--allow", "irreversible")


@pytest.fixture
def infiniband(make_lab):
    def make(*ports, activate="reset", **options):
        lab = make_lab(lone_host(*ports, link_mode={"activate": activate}), **options)
        host = lab.fabric.hosts["node1"]
        for port in host.ports:
            port.next_link_type = 1
            host.load_port(port)
        return lab, host

    return make


def restarts(commands):
    return [command for command in commands if command.endswith((" reset", " reboot"))]


@pytest.mark.parametrize(
    ("stack", "activate", "restart"),
    [
        ("ofed", "reset", "mlxfwreset -d 0000:3b:00.0 -y -l 3 reset"),
        ("inbox", "reset", "mstfwreset -d 0000:3b:00.0 -y -l 3 reset"),
        ("ofed", "reboot", "systemctl reboot"),
    ],
)
def test_two_ports_of_a_card_change_mode_with_one_restart_and_back(infiniband, roce, stack, activate, restart):
    lab, host = infiniband(BOTH_PORTS, activate=activate, stack=stack)
    start, sent = state(lab), record(host)
    assert (roce("apply", lab.path, "--yes").code, state(lab)) == (2, start)
    assert (roce("apply", lab.path, *REBOOT).code, restarts(sent)) == (0, [restart])
    assert [(port.link_type, port.state.pfc, port.netdev.mtu) for port in host.ports] == [(2, {3}, 9000)] * 2
    assert (roce("rollback", "--yes").code, host.ports[0].state.pfc) == (2, {3})
    assert (roce("rollback", *REBOOT).code, state(lab), restarts(sent), host.symlinks) == (0, start, [restart] * 2, {})


def test_a_port_is_found_by_pci_address_under_its_new_name(infiniband, roce):
    lab, host = infiniband()
    port = host.ports[0]
    edit(lab, lambda data: data["hosts"][0]["ports"][0].update(interface="ibs1"))

    def rename():
        del host.netdevs[port.name]
        port.ethernet_name = "eth5"

    on(host, "-l 3 reset", rename)
    assert (roce("apply", lab.path, *REBOOT).code, host.netdevs["eth5"].addresses) == (0, ["10.0.0.11/24"])
    result = roce("plan", lab.path)
    assert (result.changes(), result.findings) == ([], set())


def test_a_card_that_needs_a_power_cycle_is_rebooted_once(infiniband, roce):
    lab, host = infiniband(activate="reboot")
    port, sent = host.ports[0], record(host)
    port.needs_power_cycle = True
    for _ in range(3):
        result = roce("apply", lab.path, *REBOOT)
        assert (result.code, "power the host off" in result.changes(setting="link-type")[0]["detail"]) == (1, True)
    assert restarts(sent) == ["systemctl reboot"]
    port.needs_power_cycle = False
    host.load_port(port)
    assert (roce("resume", "--yes").code, port.state.pfc) == (0, {3})


def test_a_refused_reset_fails_and_is_undone_without_a_restart(infiniband, roce):
    lab, host = infiniband()
    start = state(lab)
    refuse(host, "-l 3 reset")
    result = roce("apply", lab.path, *REBOOT)
    assert (result.code, result.findings, host.ports[0].next_link_type) == (1, {"firmware-change-pending"}, 2)
    assert (roce("rollback", "--yes").code, state(lab)) == (0, start)


def test_a_host_that_does_not_come_back_gives_3(infiniband, roce):
    lab, host = infiniband(activate="reboot")
    boot = host.boot_id
    host.is_reachable = lambda: host.boot_id == boot
    result = roce("apply", lab.path, *REBOOT)
    assert (result.code, "console" in result.errors) == (3, True)


def test_a_reset_counts_what_uses_the_cards_other_port(infiniband, roce):
    lab, host = infiniband(BOTH_PORTS)
    edit(lab, lambda data: data["hosts"][0]["ports"].pop())
    host.ports[1].users.append((7, "mpirun"))
    host.ports[1].netdev.addresses.append("172.16.0.5/24")
    host.session = ("172.16.0.1", "172.16.0.5")
    assert set(roce("plan", lab.path).changes(setting="link-type")[0]["needs"]) == {"reboot", "busy", "lock-out"}


@pytest.fixture
def bare(make_lab):
    lab = make_lab(lone_host(), stack="inbox")
    host = lab.fabric.hosts["node1"]
    host.missing_tools = {"ib_send_bw", "ib_write_bw"}
    return lab, host


def carry_in(lab, *names):
    for name in names:
        lab.path.with_name(name).write_text(f"the bytes of {name}")
    edit(lab, driver={"files": list(names)})


@pytest.mark.parametrize(("distribution", "manager"), [("ubuntu", "apt-get"), ("rocky", "dnf")])
def test_a_missing_driver_and_tools_are_installed_and_the_run_goes_on(bare, roce, distribution, manager):
    lab, host = bare
    host.distribution, host.modules, host.modules_on_disk = distribution, set(), set()
    host.load_port(host.ports[0])
    refused = roce("apply", lab.path, "--yes")
    assert (refused.code, "driver-missing" in refused.findings, host.modules_on_disk) == (2, True, set())
    assert manager in refused.changes(setting="software")[0]["commands"][-1]
    assert roce("apply", lab.path, "--yes", "--allow", "irreversible").code == 0
    assert (host.modules >= DRIVER_MODULES, host.missing_tools, host.ports[0].state.pfc) == (True, set(), {3})
    result = roce("rollback", "--yes")
    assert (result.code, result.findings, host.ports[0].state.pfc) == (0, {"left-in-place"}, set())


def test_with_no_mirror_the_packages_are_carried_in(bare, roce):
    lab, host = bare
    host.has_mirror = False
    result = roce("apply", lab.path, *INSTALL)
    assert (result.code, "driver.files" in result.changes(setting="software")[0]["detail"]) == (1, True)
    carry_in(lab, "perftest_4.4_amd64.deb")
    uploaded = []
    on(host, "dpkg -i", lambda: uploaded.append(host.files["/var/cache/roce-tui/perftest_4.4_amd64.deb"]))
    assert (roce("apply", lab.path, *INSTALL).code, host.missing_tools) == (0, set())
    assert (uploaded, [path for path in host.files if "cache" in path]) == (["the bytes of perftest_4.4_amd64.deb"], [])


@pytest.mark.parametrize(
    ("distribution", "bundle"),
    [
        ("ubuntu", "doca-host_2.9.1-ubuntu2204_amd64.deb"),
        ("rocky", "doca-host-2.9.1-rhel94.x86_64.rpm"),
        ("ubuntu", "MLNX_OFED_LINUX-23.10-3.2.2.0-ubuntu22.04-x86_64.tgz"),
    ],
)
def test_a_bundle_is_installed_without_flashing_firmware(bare, roce, distribution, bundle):
    lab, host = bare
    host.distribution, host.has_mirror, host.missing_tools, boot = distribution, False, set(), host.boot_id
    carry_in(lab, bundle)
    assert (roce("apply", lab.path, *INSTALL).code, host.ofed) == (2, False)
    assert roce("apply", lab.path, "--yes", "--allow", "irreversible,reboot").code == 0
    assert (host.ofed, host.firmware_flashed, host.boot_id != boot) == (True, False, True)
    assert host.ports[0].state.forced_class == 106


def test_a_bundle_whose_reboot_did_not_happen_is_not_done(bare, roce):
    lab, host = bare
    host.missing_tools, boot = set(), host.boot_id
    carry_in(lab, "doca-host_2.9.1_amd64.deb")
    refuse(host, "systemctl reboot")
    assert (roce("apply", lab.path, *INSTALL, "--allow", "reboot").code, host.ofed) == (1, True)
    behave(host)
    assert (roce("resume", "--yes").code, host.boot_id) == (2, boot)
    assert (roce("resume", "--yes", "--allow", "reboot").code, host.boot_id != boot) == (0, True)
    assert roce("plan", lab.path, "--steps", "driver").changes() == []


@pytest.mark.parametrize("name", ["mlnx-fw-updater_23.10_amd64.deb", "perftest.zip"])
def test_files_that_flash_firmware_or_are_no_package_are_refused(bare, roce, name):
    lab, host = bare
    carry_in(lab, name)
    start = state(lab)
    assert (roce("apply", lab.path, *INSTALL).code, state(lab), host.firmware_flashed) == (1, start, False)
