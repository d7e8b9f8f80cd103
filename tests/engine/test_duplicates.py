"""The lab's devices all have one host key."""

import pytest

from roce_tui.engine import engine
from tests.engine.support import edit, state
from tests.switches.sites import two_switches

ALL = ("--yes", "--allow", "all")


@pytest.fixture(autouse=True)
def localhost_is_ipv4(monkeypatch):
    monkeypatch.setattr(engine, "numeric", lambda address: address.replace("localhost", "127.0.0.1"))


def lead_to(lab, kind, first, second):
    def change(data):
        data[kind][second] |= {"address": "localhost", "login": data[kind][first]["login"]}

    known_hosts = lab.path.with_name("lab_known_hosts")
    known_hosts.write_text((known := known_hosts.read_text()) + known.replace("127.0.0.1", "localhost"))
    edit(lab, change)


def without_switch(data):
    del data["switches"]
    for host in data["hosts"]:
        host["ports"] = [{"interface": "ens1np0", "ip": host["ports"][0]["ip"]}]
    data["networks"] = [{"name": "roce", "subnet": "10.0.0.0/24"}]


@pytest.mark.parametrize("command", ["plan", "apply", "test"])
def test_two_names_for_one_host_are_refused(lab, roce, command):
    edit(lab, without_switch)
    lead_to(lab, "hosts", 0, 1)
    start, refused = state(lab), roce(command, lab.path, *(() if command == "plan" else ALL))
    assert (refused.code, state(lab)) == (2, start) and "node1 and node2 are the same host" in refused.errors


def test_a_run_that_was_made_under_two_names_can_still_be_undone(lab, roce):
    edit(lab, without_switch)
    lead_to(lab, "hosts", 0, 1)
    start = state(lab)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine, "require_distinct", lambda *_: None)
        assert roce("apply", lab.path, "--steps", "nic-qos", *ALL).data["changes"]
    assert (roce("rollback", *ALL).code, state(lab)) == (0, start)


def test_cloned_hosts_are_two_hosts(lab, roce):
    one, other = lab.fabric.hosts.values()
    other.machine_id, other.boot_id = one.machine_id, one.boot_id
    assert roce("apply", lab.path, "--steps", "ip", *ALL).statuses == {"verified"}


@pytest.mark.parametrize("platform", ["eos", "cumulus"])
def test_two_new_switches_are_two_until_both_names_lead_to_one(make_lab, roce, platform):
    lab = make_lab(two_switches(platform, platform))
    assert roce("plan", lab.path, "--steps", "switch-vlan").errors == ""
    lead_to(lab, "switches", 0, 1)
    refused = roce("apply", lab.path, *ALL)
    assert refused.code == 2 and "sw1 and sw2 are the same switch" in refused.errors


def test_a_switch_is_known_at_another_address_by_its_neighbours(make_lab, roce, monkeypatch):
    lab = make_lab(two_switches("eos", "eos"))
    lead_to(lab, "switches", 0, 1)
    monkeypatch.setattr(engine, "numeric", str)
    lab.fabric.hosts["node1"].speaks_lldp = lab.fabric.hosts["node1"].netdevs["ens1np0"].up = True
    lab.fabric.switches["sw1"].bridge(1)
    assert "sw1 and sw2 are the same switch" in roce("plan", lab.path, "--steps", "switch-vlan").errors
