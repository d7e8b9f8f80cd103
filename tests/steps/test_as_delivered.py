"""Hosts with a low limit on locked memory, the other arping, or a driver that makes its RDMA device anew."""

import re

import pytest

from roce_tui.linux import ping, systemd
from roce_tui.simulator.programs import run_script
from roce_tui.simulator.programs.system import login_limit, recover_firmware
from roce_tui.steps import persist_memlock
from tests.engine.support import edit, host_state, lone_host, record, state


@pytest.mark.parametrize("persist", [True, False])
def test_a_low_limit_on_locked_memory_is_lifted_and_the_undo_brings_it_back(make_lab, roce, persist):
    lab = make_lab(lone_host(locked_memory="unlimited", persist=persist))
    lab.as_found(["low-memlock"])
    host, start = lab.fabric.hosts["node1"], state(lab)
    assert roce("plan", lab.path).findings >= {"memlock-low"}
    result = roce("apply", lab.path, "--yes")
    assert (result.code, result.findings, login_limit(host)) == (0, set(), "unlimited")
    assert roce("check", lab.path).changes() == []
    assert (roce("rollback", "--yes").code, state(lab), login_limit(host)) == (0, start, "64")


def test_a_limit_that_another_file_lowers_again_is_still_reported(make_lab, roce):
    lab = make_lab(lone_host(locked_memory="unlimited"))
    lab.fabric.hosts["node1"].files["/etc/security/limits.d/zz-site.conf"] = "* - memlock 64\n"
    result = roce("apply", lab.path, "--yes")
    assert (result.code, result.findings) == (0, {"memlock-low"})


@pytest.mark.parametrize(("key", "limit"), [("keep", "64"), ("unlimited", "unlimited"), ("unlimited", "16777216")])
def test_the_limit_is_otherwise_left_alone(make_lab, roce, key, limit):
    lab = make_lab(lone_host(locked_memory=key))
    host = lab.fabric.hosts["node1"]
    host.locked_memory = limit
    assert (roce("apply", lab.path, "--yes").code, persist_memlock.FILE in host.files) == (0, False)


@pytest.mark.parametrize("iputils", [True, False])
@pytest.mark.parametrize("taken", [True, False])
def test_either_arping_tells_a_taken_address_from_a_free_one(lab, node1, roce, iputils, taken):
    node1.services.iputils_arping = iputils
    assert roce("apply", lab.path, "--yes", "--steps", "switch-vlan").code == 0
    lab.fabric.hosts["node2"].ports[0].netdev.addresses = ["10.0.0.11/24" if taken else "10.0.0.99/24"]
    edit(lab, lambda data: data["hosts"].pop())
    sent = record(node1)
    result = roce("apply", lab.path, "--yes", "--steps", "ip")
    assert (result.code, node1.ports[0].netdev.addresses) == ((1, []) if taken else (0, ["10.0.0.11/24"]))
    assert [line for line in sent if line.startswith("arping -q")]


def test_an_arping_of_a_third_kind_is_not_used():
    tools = ping.with_arping_identified({"arping", "ping"}, "BusyBox v1.35.0 multi-call binary.\n")
    assert ping.address_is_free("ens1", "10.0.0.11", tools).argv[0] == "ping"


def test_the_marking_is_back_after_a_firmware_recovery(lab, node1, roce):
    roce("apply", lab.path, "--yes")
    goal = host_state(node1)
    assert node1.ports[0].state.cm_tos
    recover_firmware(node1.ports[0])
    assert host_state(node1) == goal


def test_boot_files_without_the_udev_rule_count_as_in_place(lab, node1, roce):
    roce("apply", lab.path, "--yes")
    del node1.files[systemd.udev_file("ens1np0")]
    result = roce("check", lab.path)
    assert (result.code, result.findings, result.changes()) == (0, set(), [])
    recover_firmware(node1.ports[0])
    assert roce("check", lab.path).code == 1


def test_the_boot_script_makes_a_vlan_that_networkd_has_forgotten(make_lab, roce):
    lab = make_lab(lone_host(networks=[{"name": "roce", "subnet": "10.0.0.0/24", "vlan": 7, "tagged": True}]))
    host, script = lab.fabric.hosts["node1"], "/etc/roce-tui/ens1np0.sh"
    roce("apply", lab.path, "--yes")
    made = host.netdevs.pop("ens1np0.7")
    run_script(host, host.files[script], True)
    assert (host.netdevs["ens1np0.7"].mtu, host.netdevs["ens1np0.7"].up) == (9000, True)

    host.netdevs["ens1np0.7"] = made
    host.files[script] = re.sub(r"(?m)^(test -e |ip link set dev \S+ (mtu|up)).*\n", "", host.files[script])
    del host.files[systemd.udev_file("ens1np0")]
    assert roce("check", lab.path).changes() == [], "as the first release wrote it"
