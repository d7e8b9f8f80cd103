"""Reboots, timed undo, sudo passwords and installs, on the real guests."""

import subprocess

import pytest
import yaml

from roce_tui.nics.nvidia.drivers import Mlx5
from roce_tui.nics.soft_roce import SoftRoce
from tests.lab.guests import IMAGE, Guest, on_both
from tests.lab.readings import STATE, assert_commissioned, dcb, trouble, wait_for_address, wait_for_boot_script

pytestmark = pytest.mark.lab


def cable_and_buffers(guest):
    return dcb(guest, "pfc")["delay"], dcb(guest, "buffer")["buffer_size"][:2]


def assert_restored(guest):
    wait_for_boot_script(guest)
    wait_for_address(guest, "ens4.100")
    assert_commissioned(guest, "ens4.100")
    assert cable_and_buffers(guest) == (100, [32 * 1024, 220 * 1024])


def test_settings_survive_a_reboot_and_a_driver_reload(guests, write_profile, roce, monkeypatch):
    """One guest is netplan's and the other systemd-networkd's."""
    guests[0].run("echo 'network: {version: 2}' > /etc/netplan/00-installer.yaml; chmod 600 /etc/netplan/*")
    # Soft-RoCE has no buffers of its own, but the guests' module has a ConnectX's.
    monkeypatch.setattr(SoftRoce, "buffers", Mlx5.buffers)
    buffers = {"cable_length": "100m", "sizes": ["32KiB", "220KiB"]}
    profile = write_profile(network={"vlan": 100, "tagged": True}, qos={"trust": "pcp"}, nic_buffers=buffers)
    applied = roce("apply", profile, "--yes")
    assert applied.code == 0, trouble(applied)
    assert "192.0.2.1/24" in guests[0].run("cat /etc/netplan/90-roce-tui-ens4.yaml")
    assert "192.0.2.2/24" in guests[1].run("cat /etc/systemd/network/*roce-tui*")

    on_both(guests, Guest.reboot)
    on_both(guests, assert_restored)

    guests[1].run("cd /sys/bus/pci/drivers/virtio-pci; echo 0000:00:04.0 > unbind; echo 0000:00:04.0 > bind")
    assert_restored(guests[1])
    checked = roce("check", profile)
    assert (checked.code, checked.data["changes"]) == (0, []), trouble(checked)

    undone = roce("rollback", "--yes")
    assert undone.code == 0, trouble(undone)
    for guest in guests:
        assert guest.run("find /etc -name '*roce-tui*'; ip -br link | grep ens4.100; rdma link") == ""
        assert cable_and_buffers(guest)[0] == 7


def through_the_data_link(guests, write_profile, mtu):
    """g2 is reached through g1, over the very link that the profile changes."""
    for number, guest in enumerate(guests, 1):
        guest.run(f"ip link set ens4 up; ip addr add 198.51.100.{number}/24 dev ens4")
    with (guests[0].folder / "known_hosts").open("a") as known_hosts:
        known_hosts.write(f"198.51.100.2 {(IMAGE / 'host_key.pub').read_text()}")
    path = write_profile(network={"mtu": mtu}, undo_after="60s", persist=False)
    profile = yaml.safe_load(path.read_text())
    profile["hosts"][1] |= {"address": "198.51.100.2", "login": {"jump": f"lab@127.0.0.1:{guests[0].ssh_port}"}}
    path.write_text(yaml.safe_dump(profile))
    return path


def test_a_timed_undo_is_cancelled_after_a_new_login(guests, write_profile, roce):
    result = roce(
        "apply", through_the_data_link(guests, write_profile, 1400), "--yes", "--limit", "g2", "--steps", "ip"
    )
    assert result.code == 0, trouble(result)
    assert result.changes(setting="mtu", timed_undo=True, status="verified")
    assert guests[1].run("cat /sys/class/net/ens4/mtu; systemctl list-timers --all 'roce*' --no-legend") == "1400\n"


def test_a_host_that_is_cut_off_undoes_the_change_itself(guests, write_profile, roce):
    profile = through_the_data_link(guests, write_profile, 4200)
    # Stands for a switch that drops the port's traffic once its MTU is wrong.
    trap = (
        "m() { [ $(cat /sys/class/net/ens4/mtu) = $1 ]; }; until m 4200; do sleep 0.1; done;"
        "tc qdisc add dev ens4 root netem loss 100%; until m 1500; do sleep 0.5; done; tc qdisc del dev ens4 root"
    )
    before = guests[1].run(STATE)
    with subprocess.Popen(guests[1].ssh_argv(trap), stdin=subprocess.DEVNULL) as watcher:
        result = roce("apply", profile, "--yes", "--limit", "g2", "--steps", "ip")
        watcher.kill()
    assert result.code == 1, trouble(result)
    assert result.changes(setting="mtu", status="undone"), trouble(result)
    assert guests[1].run(STATE) == before


def test_passwords_for_login_and_sudo_and_a_package_from_the_laptop(guests, write_profile, roce, monkeypatch, tmp_path):
    on_both(guests, lambda guest: guest.run("rm /home/asks/.ssh/authorized_keys"))
    guests[0].run("dpkg -r perftest")  # the package is Debian 12's
    profile = write_profile(user="asks", driver={"files": [str(IMAGE / "perftest.deb")]})

    monkeypatch.setenv("LAB_PASSWORD", "a typo")
    assert roce("plan", profile).code == 3
    failures = "journalctl -t sshd | grep -c 'Failed password'; true"
    assert sum(int(guest.run(failures)) for guest in guests) == 1

    monkeypatch.setenv("LAB_PASSWORD", "lab password")
    assert "driver-missing" in roce("plan", profile).findings
    assert roce("apply", profile, "--yes", "--steps", "driver").code == 2
    installed = roce("apply", profile, "--yes", "--steps", "driver", "--allow", "irreversible")
    assert installed.code == 0, trouble(installed)
    on_both(guests, lambda guest: guest.run("type ib_send_bw && ! test -e /var/cache/roce-tui"))
    stored = [path.read_text() for path in (tmp_path / "data").rglob("*") if path.is_file()]
    assert stored
    assert "lab password" not in "".join(stored) + installed.stderr
