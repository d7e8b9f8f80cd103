"""A SONiC switch as it leaves the factory, and what must never be erased on the way."""

from copy import deepcopy

import pytest

from roce_tui.profile.schema import Network
from roce_tui.screens.app import Wizard
from roce_tui.simulator.lab import standard_site
from roce_tui.simulator.switches.sonic.switch import SonicSwitch
from roce_tui.switches.sonic.driver import SonicDriver
from tests.engine.support import state
from tests.screens.driving import driving
from tests.switches.test_sonic import APPLY, FIRST, SPEC, apply, asking, read, refusals, send, settings, unmet, wanting

ALLOW = ("--allow", "switch-wide,conflict")


@pytest.fixture
def switch():
    new = SonicSwitch("sw1", 8)
    new.as_found("factory-l3")
    return new


def with_gateway(subnet="10.0.0.0/29", gateway="10.0.0.1"):
    intent = wanting()
    intent.gateways = [Network(name="n", subnet=subnet, vlan=100, gateway=gateway)]
    return intent


def templates(switch):
    return next(setting for setting in settings(switch, wanting()).values() if setting.name == "QoS templates")


def sent(switch, intent):
    return [str(line) for s in unmet(switch, intent) if not s.blocked for line in s.move(s.before, s.wanted)]


def addressed(switch):
    return [key.split("|")[1] for key in switch.db if key.startswith("INTERFACE|") and key.count("|") == 2]


@pytest.mark.parametrize(
    ("asic", "model", "reload"),
    [
        ("mellanox", "traditional", "config qos reload --no-dynamic-buffer"),
        ("mellanox", "dynamic", "config qos reload"),
        ("broadcom", "traditional", "config qos reload"),
    ],
)
def test_it_is_commissioned_with_no_restart_and_restored(switch, asic, model, reload):
    switch.asic, switch.buffer_manager = asic, model
    switch.db["DEVICE_METADATA|localhost"]["buffer_model"] = model
    switch.templates["qos.json.j2"]["TC_TO_DSCP_MAP|AZURE"] = {"3": "26"}  # `config qos clear` leaves this table
    assert sent(switch, with_gateway())[0] == reload
    start, undo = switch.snapshot(), apply(switch, with_gateway())
    assert (switch.lossless(1), switch.queue_of(1, 26), switch.vlan_of(1, None)) == ({3}, 3, 100)
    assert addressed(switch) == ["Ethernet16", "Ethernet20", "Ethernet24", "Ethernet28"]
    assert templates(switch).undo.impossible_reason == ""
    undo()
    assert switch.snapshot() == start


def test_a_watchdog_that_is_undone_after_the_qos_was_cleared_leaves_no_entry(switch):
    start, undo = switch.snapshot(), apply(switch, wanting())
    switch.clear_qos()
    undo()
    assert switch.snapshot() == start


def test_a_router_interface_with_no_address_is_taken_off_and_restored(switch):
    del switch.db["INTERFACE|Ethernet0|10.0.0.0/31"]
    start, undo = switch.snapshot(), apply(switch, wanting())
    assert switch.vlan_of(1, None) == 100
    undo()
    assert switch.snapshot() == start


@pytest.mark.parametrize("key", ["SCHEDULER|video", "CABLE_LENGTH|AZURE", "LOSSLESS_TRAFFIC_PATTERN|AZURE"])
def test_the_templates_are_not_loaded_over_any_qos_of_the_owner(switch, key):
    switch.db[key] = {"type": "STRICT"}
    assert f"would erase the switch's own QoS, such as {key}" in refusals(switch, wanting())
    assert not [line for line in sent(switch, wanting()) if "config qos" in line]


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda files: files.pop("qos.json.j2"), "has no QoS templates, so `config qos reload` would only erase"),
        (lambda files: files["buffers.json.j2"].pop("BUFFER_POOL|ingress_lossless_pool"), "does not help"),
        (lambda files: files["buffers.json.j2"].pop("BUFFER_QUEUE|Ethernet0|3-4"), "do not help, since with them"),
        (lambda files: files["qos.json.j2"].update({"ACL_TABLE|X": {"type": "L3"}}), "rollback could not restore"),
    ],
)
def test_templates_that_would_not_do_are_not_loaded(switch, spoil, reason):
    spoil(switch.templates)
    assert reason in refusals(switch, wanting())
    assert not [line for line in sent(switch, wanting()) if "config qos" in line]


def test_a_priority_that_the_templates_lack_names_those_that_they_have(switch):
    assert "use priority 3 or 4" in refusals(switch, wanting(priority=5))


def test_a_port_that_the_templates_had_left_out_is_told_how_to_get_them():
    switch = SonicSwitch("sw1", 2)
    del switch.db["BUFFER_QUEUE|Ethernet0|3-4"]
    assert "`sudo config qos reload --ports Ethernet0` replaces all QoS of that one port" in refusals(switch, wanting())


def test_a_changed_buffer_model_asks_for_the_restart(switch):
    switch.execute(["config", "qos", "reload"], "")
    assert "config save -y` and then `sudo config reload -y" in refusals(switch, wanting())
    switch.db["PORT_QOS_MAP|Ethernet0"]["pfc_enable"] = "3"
    assert read(switch).qos_findings(wanting()) == []  # the speed and the cable are not to blame
    switch.asic_refuses = lambda key, _: key.startswith("SCHEDULER")
    assert "orchagent" in refusals(switch, wanting()) and "config save" not in refusals(switch, wanting())
    switch.buffer_manager, switch.asic_refuses = "dynamic", lambda *_: False
    assert refusals(switch, wanting()) == ""


@pytest.mark.parametrize(
    ("key", "fields"),
    [
        ("SCHEDULER|video", {"type": "STRICT"}),
        ("WRED_PROFILE|AZURE_LOSSLESS", {"green_min_threshold": "1"}),
        ("PORT_QOS_MAP|Ethernet4", {"pfc_enable": "3"}),
        ("CABLE_LENGTH|AZURE", {FIRST: "40m"}),
    ],
)
def test_the_undo_does_not_clear_what_the_owner_has_added_since(switch, key, fields):
    apply(switch, wanting())
    switch.db[key] = switch.db.get(key, {}) | fields
    assert key in templates(switch).undo.impossible_reason


@pytest.mark.parametrize(
    ("use", "reason"),
    [
        (lambda s: s.tcp_sessions.append(("10.0.0.0:22", "192.0.2.9:4000")), "session uses 10.0.0.0"),
        (lambda s: s.tcp_sessions.append(("[::ffff:10.1.0.1]:22", "[::ffff:10.0.0.3]:4000")), "session uses 10.0.0.3"),
        (lambda s: s.arp_table.append({"dst": "10.0.0.3", "dev": "Ethernet4", "lladdr": "02:0:0:0:0:1"}), "answers"),
        (lambda s: s.tcp_sessions.clear(), "not known whether it is in use"),
    ],
)
def test_an_address_that_may_carry_management_is_not_removed(switch, use, reason):
    switch.arp_table.append({"dst": "10.0.0.5", "dev": "Ethernet8", "state": ["FAILED"]})
    assert refusals(switch, with_gateway()) == ""
    use(switch)
    assert reason in refusals(switch, with_gateway())


@pytest.mark.parametrize(
    ("key", "reason"),
    [
        ("INTERFACE|Ethernet0|172.16.0.0/31", "Ethernet0 has the address"),
        ("INTERFACE|Ethernet28|10.0.0.6/31", "run `sudo config interface ip remove Ethernet28 10.0.0.6/31`"),
        ("LOOPBACK_INTERFACE|Loopback1|10.0.0.5/32", "overlaps 10.0.0.5/32 on Loopback1"),
        ("VLAN_INTERFACE|Vlan20|10.0.9.1/16", "overlaps 10.0.9.1/16 on Vlan20"),
        ("PORTCHANNEL_INTERFACE|PortChannel1|10.0.0.6/31", "on PortChannel1"),
    ],
)
def test_an_address_of_the_owner_is_named_and_not_removed(switch, key, reason):
    switch.db[key] = {"NULL": "NULL"}
    assert reason in refusals(switch, with_gateway())
    assert not [line for line in sent(switch, with_gateway()) if f"remove {key.split('|')[1]} " in line]


def test_an_overlap_in_another_vrf_is_none_and_one_with_management_is_refused(switch):
    switch.db |= {"VLAN_INTERFACE|Vlan20": {"vrf_name": "Vrf1"}, "VLAN_INTERFACE|Vlan20|10.0.9.1/16": {"NULL": "NULL"}}
    assert refusals(switch, with_gateway()) == ""
    reading = SonicDriver(SPEC, [], asking(switch))
    reading.facts.management_in_default_vrf = ["10.0.3.3/16"]
    assert any("overlaps the management address" in s.blocked for s in reading.vlan_settings(with_gateway()))


def test_beside_a_gateway_that_is_in_place_an_overlap_is_only_a_warning(switch):
    before = deepcopy(switch.db)
    apply(switch, with_gateway())
    switch.db |= {key: row for key, row in before.items() if key.startswith("INTERFACE|Ethernet4")}
    assert unmet(switch, with_gateway()) == []
    assert [(f.id, f.severity) for f in read(switch).vlan_findings(with_gateway())] == [("shared-subnet", "warning")]


def test_class_4_leaves_the_group_that_loses_its_buffer(switch):
    send(switch, templates(switch).move(False, True))
    apply(switch, wanting())
    bound = switch.db["PORT_QOS_MAP|Ethernet0"]
    groups = switch.db[f"TC_TO_PRIORITY_GROUP_MAP|{bound['tc_to_pg_map']}"]
    assert (groups["3"], groups["4"], "BUFFER_PG|Ethernet0|3-4" in switch.db) == ("3", "0", False)
    bound["tc_to_pg_map"] = "AZURE"  # as an earlier release left it
    assert unmet(switch, wanting()) == []


def test_it_needs_consent_and_rollback_leaves_qos_that_the_owner_has_added(make_lab, roce):
    lab = make_lab(standard_site(2, "sonic"))
    lab.as_found(["factory-l3"])
    start, switch = state(lab), lab.fabric.switches["sw1"]
    refused = roce("apply", lab.path, *APPLY)
    assert ("switch-wide" in refused.errors, "conflict" in refused.errors, state(lab)) == (True, True, start)
    assert roce("apply", lab.path, *APPLY, *ALLOW).statuses == {"verified"}
    switch.db["SCHEDULER|video"] = {"type": "STRICT"}
    undone = roce("rollback", "--yes", "--allow", "all")
    assert (undone.code, "left-in-place" in undone.findings, "SCHEDULER|video" in switch.db) == (0, True, True)
    assert (len(addressed(switch)), switch.lossless(1)) == (32, {3, 4})


async def test_the_wizard_commissions_it_a_step_at_a_time(make_lab):
    lab = make_lab(standard_site(2, "sonic"))
    lab.as_found(["factory-l3"])
    switch = lab.fabric.switches["sw1"]
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.skip_to("switch-qos")
        await wizard.press("enter")
        assert "QoS templates of Simulated-32" in wizard.words
        await wizard.press("y")
        assert (wizard.page.status, switch.lossless(1), len(addressed(switch))) == ("verified", {3}, 32)
        await wizard.press("enter", "enter")
        assert "at the factory are removed" in wizard.words
        await wizard.press("y")
        assert (wizard.page.status, switch.vlan_of(1, None), addressed(switch)) == ("verified", 100, [])
