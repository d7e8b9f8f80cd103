"""What others have on a switch, in forms that the simulators' own commands do not offer."""

from dataclasses import replace

import pytest

from roce_tui.linux import iproute
from roce_tui.simulator.lab import standard_site
from roce_tui.steps import catalog
from tests.engine.support import edit, engine_for, state
from tests.switches.sites import AGREED

VLAN = ("--steps", "switch-vlan")


@pytest.fixture
def site(make_lab, platform):
    lab = make_lab(standard_site(2, platform))
    return lab, lab.fabric.switches["sw1"]


@pytest.mark.parametrize("platform", ["nxos", "eos"])
@pytest.mark.parametrize(
    ("suffix", "keyword", "value"),
    [
        ("", "ip unnumbered", "loopback0"),
        ("", "ipv6", "enable"),
        ("", "vrf member", "red"),
        (".5", "encapsulation", "5"),
    ],
)
def test_a_port_that_routes_without_an_address_is_not_put_in_a_vlan(site, roce, suffix, keyword, value):
    lab, switch = site
    switch.configure(f"interface {switch.names[1]}", "no switchport")
    switch.running.open(f"interface {switch.names[1]}{suffix}").put(keyword, value)
    start, refused = state(lab), roce("apply", lab.path, *VLAN, "--yes", "--allow", "all")
    assert (refused.code, state(lab)) == (1, start)
    assert "routes, with" in str(refused.changes(status="failed"))


def read(lab):
    with engine_for(lab.profile) as engine:
        site = engine.read_site(catalog.select(["switch-vlan"]))
    return site.switches["sw1"], site.switch_configs["sw1"]


@pytest.mark.parametrize("platform", ["nxos", "eos", "cumulus", "sonic"])
def test_a_session_to_a_loopback_is_in_band_whatever_the_management_port_holds(site, platform):
    lab, switch = site
    switch.load_brownfield_config()
    if platform == "cumulus":
        switch.nvue.force("interface lo ip address 10.255.0.1/32")
    elif platform == "sonic":
        switch.db["LOOPBACK_INTERFACE|Loopback0|10.255.0.1/32"] = {"NULL": "NULL"}
    else:
        switch.running.open("interface Loopback0").put("ip address", "10.255.0.1/32")
        management = "mgmt0" if platform == "nxos" else "Management1"
        switch.running.open(f"interface {management}").put("ip address", "192.0.2.254/24")
    reading, ports = read(lab)[0], [switch.names[1], switch.names[3]]
    assert reading.facts.management_addresses
    assert reading.management_ports(ports, "10.255.0.1") == {switch.names[3]}
    assert reading.management_ports(ports, "198.51.100.1") == set()


@pytest.mark.parametrize("platform", ["nxos", "sonic"])
def test_removing_a_gateway_minds_a_session_that_uses_it(site, roce):
    lab, switch = site
    assert roce("apply", lab.path, *VLAN, *AGREED).code == 0
    reading, intent = read(lab)
    (gateway,) = [setting for setting in reading.vlan_settings(intent) if setting.name == "gateway"]
    assert switch.names[1] in reading.management_ports(gateway.risk.switch_ports(gateway.before, None), "10.0.0.1")


@pytest.mark.parametrize("platform", ["eos"])
@pytest.mark.parametrize(
    ("interface", "keyword", "value", "code"),
    [
        ("Ethernet9/1", "switchport trunk allowed vlan", "20,100", 2),
        ("Port-Channel5", "switchport access vlan", "100", 2),
        ("Vlan100", "ip address", "10.0.0.254/24", 2),
        ("Ethernet9/1", "switchport trunk allowed vlan", "2-4094", 0),
    ],
)
def test_a_vlan_that_others_have_come_to_use_is_not_removed_unasked(site, roce, interface, keyword, value, code):
    lab, switch = site
    edit(lab, lambda data: data["networks"][0].pop("gateway_on"))
    assert roce("apply", lab.path, *VLAN, *AGREED).code == 0
    switch.running.open(f"interface {interface}").put(keyword, value)
    assert (roce("rollback", *AGREED).code, switch.has_vlan(100)) == (code, bool(code))


@pytest.mark.parametrize("platform", ["eos"])
def test_the_switch_port_of_a_bonded_nic_is_not_moved_ahead_of_the_refusal(site, roce, monkeypatch):
    lab, _ = site
    parse, mac = iproute.parse_links, lab.fabric.hosts["node2"].ports[0].mac

    def bonded(output):
        return {
            name: replace(link, master="bond0") if link.mac == mac else link for name, link in parse(output).items()
        }

    monkeypatch.setattr(iproute, "parse_links", bonded)
    start, refused = state(lab), roce("apply", lab.path, *AGREED)
    assert (refused.code, state(lab)) == (1, start)
    assert "node2 ens1np0 belongs to bond0" in str(refused.changes(device="sw1", status="failed"))
    edit(lab, lambda data: data["hosts"][1]["ports"][0].update(ip="keep"))
    assert roce("apply", lab.path, "--steps", "switch-qos", *AGREED).code == 0


@pytest.mark.parametrize("platform", ["nxos", "eos", "cumulus", "sonic"])
def test_a_port_that_has_since_joined_a_port_channel_is_not_called_right(site, roce):
    lab, switch = site
    assert roce("apply", lab.path, *VLAN, *AGREED).code == 0
    switch.inject_fault("bundle", 2)
    again = roce("apply", lab.path, *VLAN, *AGREED)
    assert again.code == 1 and "belongs to" in str(again.changes(status="failed"))


@pytest.mark.parametrize("platform", ["nxos"])
def test_pfc_that_has_since_been_overridden_is_not_called_right(site, roce):
    lab, switch = site
    assert roce("apply", lab.path, "--steps", "switch-qos", *AGREED).code == 0
    switch.running.put("priority-flow-control override-interface mode", "off")
    again = roce("apply", lab.path, "--steps", "switch-qos", *AGREED)
    assert again.code == 1 and "turned PFC off" in str(again.changes(status="failed"))
