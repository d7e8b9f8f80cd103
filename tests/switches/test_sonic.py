"""SONiC's own rules. Most drive the simulated switch directly, where SSH adds nothing."""

import math
from copy import deepcopy

import pytest

from roce_tui.model.command import Reply
from roce_tui.profile.schema import Network, Qos, Switch
from roce_tui.simulator.lab import standard_site
from roce_tui.simulator.model import Refused
from roce_tui.simulator.switches.sonic.switch import SonicSwitch
from roce_tui.switches.sonic.driver import SonicDriver
from roce_tui.switches.wanted_config import PortConfig, SwitchConfig
from tests.engine.support import behave, refuse, state, swallow

SPEC = Switch(name="sw1", address="sw1.example", platform="sonic")
APPLY = ("--steps", "switch-qos,switch-vlan", "--yes")
FIRST, SECOND = "Ethernet0", "Ethernet4"


@pytest.fixture
def switch():
    return SonicSwitch("sw1", 24)


def asking(switch, failing="\0"):
    def ask(command):
        try:
            if failing in str(command):
                raise Refused("failed")
            return Reply(command, 0, switch.execute(list(command.argv), ""))
        except Refused as refusal:
            return Reply(command, refusal.status, refusal.output, refusal.errors)

    return ask


def read(switch):
    return SonicDriver(SPEC, [], asking(switch))


def wanting(wish=None, **qos):
    return SwitchConfig({FIRST: Qos(**qos)}, {FIRST: wish or PortConfig(untagged=100, mtu=9000)})


def settings(switch, intent):
    reading = read(switch)
    return {setting.key: setting for setting in reading.qos_settings(intent) + reading.vlan_settings(intent)}


def unmet(switch, intent):
    return [setting for setting in settings(switch, intent).values() if not setting.met]


def send(switch, commands):
    for command in commands:
        switch.execute(list(command.argv), "")


def apply(switch, intent):
    """Returns the undo."""
    changes = unmet(switch, intent)
    for setting in changes:
        assert not setting.blocked
        send(switch, setting.move(setting.before, setting.wanted))
    assert (unmet(switch, intent), switch.syslog) == ([], [])

    def undo():
        for earlier in reversed(changes):
            now = settings(switch, intent)[earlier.key]
            send(switch, now.move(now.before, earlier.before) if now.before != earlier.before else [])

    return undo


def refusals(switch, intent):
    return "".join(setting.blocked for setting in unmet(switch, intent))


def test_shared_objects_and_other_ports_are_left_alone(switch):
    switch.load_brownfield_config()
    before = deepcopy(switch.db)
    apply(switch, SwitchConfig({"Ethernet8": Qos()}, {}))
    assert {key for key in before if switch.db[key] != before[key] and "|Ethernet8" not in key} == set()
    assert (switch.queue_of(3, 26), switch.queue_of(3, 10), switch.queue_of(20, 26)) == (3, 2, 1)
    assert switch.watched == {"Ethernet8": {3}}


def test_ports_can_have_different_qos(switch):
    start = switch.snapshot()
    undo = apply(
        switch,
        SwitchConfig({FIRST: Qos(), SECOND: Qos(dscp=40, priority=4)}, {FIRST: PortConfig(), SECOND: PortConfig()}),
    )
    assert [(switch.queue_of(n, 26), switch.queue_of(n, 40)) for n in (1, 2)] == [(3, 1), (1, 4)]
    assert (switch.lossless(1), switch.lossless(2)) == ({3}, {4})
    undo()
    assert switch.snapshot() == start


def test_what_is_kept_is_not_planned(switch):
    kept = dict.fromkeys(("trust", "dscp", "priority", "pfc", "cnp", "ets", "ecn"), "keep")
    assert unmet(switch, SwitchConfig({FIRST: Qos(**kept)})) == []


def test_a_port_without_maps_or_groups_gets_them(switch):
    for key in [key for key in switch.db if key.startswith(("PORT_QOS_MAP|Ethernet0", "QUEUE|Ethernet0|"))]:
        del switch.db[key]
    del switch.db["BUFFER_PG|Ethernet0|3-4"]
    start, undo = switch.snapshot(), apply(switch, wanting())
    assert (switch.lossless(1), switch.queue_of(1, 26), read(switch).pfc(FIRST).value) == ({3}, 3, [3])
    undo()
    assert switch.snapshot() == start


@pytest.mark.parametrize("had_pfc", [True, False])
def test_traditional_buffers_follow_pfc_without_overlapping(switch, had_pfc):
    if not had_pfc:
        del switch.db["PORT_QOS_MAP|Ethernet0"]["pfc_enable"]
    switch.use_traditional_buffers()
    start, undo = switch.snapshot(), apply(switch, wanting())
    assert [key[-3:] for key in switch.db if key.startswith("BUFFER_PG|Ethernet0|")] == ["0|0", "0|3"]
    assert read(switch).pfc(FIRST).value == [3]
    undo()
    switch.inject_fault("shutdown", 1)  # any change of the port makes the buffer manager act on what it remembers
    assert switch.snapshot() == start


def test_a_traditional_buffer_profile_that_someone_chose_is_not_replaced(switch):
    switch.use_traditional_buffers()
    switch.db["BUFFER_PROFILE|long_haul"] = {"xoff": "900000"}
    switch.db["BUFFER_PG|Ethernet0|3-4"] = {"profile": "long_haul"}
    assert "would replace the buffer profile long_haul" in refusals(switch, wanting())


def test_pfc_without_headroom_is_not_pfc(switch):
    switch.db["CABLE_LENGTH|AZURE"][FIRST] = "7m"
    apply(switch, wanting())
    reading = read(switch)
    assert (reading.pfc(FIRST).value, switch.lossless(1)) == ([], set())
    assert [(f.id, f.severity, f.port) for f in reading.qos_findings(wanting())] == [("switch-pfc-off", "error", FIRST)]


def test_pfc_on_a_lossy_group_is_not_pfc(switch):
    apply(switch, wanting())
    switch.db["TC_TO_PRIORITY_GROUP_MAP|AZURE"]["3"] = "0"
    assert (read(switch).pfc(FIRST).value, switch.lossless(1)) == ([], set())


def test_a_failed_read_is_never_a_value(switch):
    assert SonicDriver(SPEC, [], asking(switch, "APPL_DB")).pfc(FIRST).state == "unread"
    assert SonicDriver(SPEC, [], asking(switch, "jq")).saved()[0].state == "unread"
    assert "WRED_PROFILE" in SonicDriver(SPEC, [], asking(switch, "'WRED_PROFILE|*'")).unreadable
    assert "number of ASICs" in SonicDriver(SPEC, [], asking(switch, "platform summary")).facts.refusal


@pytest.mark.parametrize(
    ("key", "fields", "reason"),
    [
        ("BUFFER_POOL|ingress_lossless_pool", None, "no lossless buffer pool"),
        ("CABLE_LENGTH|AZURE", {FIRST: "0m"}, "no cable length"),
        ("BUFFER_QUEUE|Ethernet0|3-4", None, "no lossless buffer for priority 3"),
        ("BUFFER_PG|Ethernet0|3-4", {"profile": "ingress_lossy_profile"}, "no lossless buffer for priority 3"),
        ("QUEUE|Ethernet0|0-2", {"scheduler": "scheduler.0"}, "covers several"),
        ("PORT_QOS_MAP|Ethernet0", {"dot1p_to_tc_map": "AZURE"}, "802.1p"),
        ("DSCP_TO_TC_MAP|AZURE", None, "does not exist"),
        ("QUEUE|Ethernet0|3", {"scheduler": "[SCHEDULER|scheduler.1]"}, "[TABLE|name]"),
        ("DEVICE_METADATA|localhost", {"switch_type": "voq", "buffer_model": "dynamic"}, "type voq"),
        ("INTERFACE|Ethernet0", {"vrf_name": "Vrf1"}, "router interface"),
        ("INTERFACE|Ethernet0|10.1.0.0/31", {"NULL": "NULL"}, "has the address 10.1.0.0/31"),
        ("VLAN_SUB_INTERFACE|Eth0.10|10.2.0.1/24", {"NULL": "NULL"}, "has the address 10.2.0.1/24"),
    ],
)
def test_what_cannot_be_done_safely_is_refused(switch, key, fields, reason):
    assert refusals(switch, wanting()) == ""
    switch.write(key, fields)
    assert reason in refusals(switch, wanting())


@pytest.mark.parametrize(
    ("intent", "reason"),
    [
        (wanting(priority=5), "no lossless buffer for priority 5"),
        (wanting(ets=[0, 10, 10, 60, 10, 10, "strict", "strict"]), "weights start at 1"),
        (wanting(PortConfig(untagged=1)), "VLAN 1"),
        (wanting(PortConfig(mtu=9500)), "largest MTU is 9216"),
    ],
)
def test_what_sonic_cannot_do_is_refused(switch, intent, reason):
    assert reason in refusals(switch, intent)


def test_other_kinds_of_sonic_are_refused(switch):
    switch.version = "4.2.0-Enterprise_Base"
    assert "Enterprise" in refusals(switch, wanting())
    assert (read(switch).pfc(FIRST).state, read(switch).marks_ecn(FIRST, 3).state) == ("unread", "unread")
    switch.asic_count = 3
    assert "multi-ASIC" in read(switch).unreadable


def test_replacing_what_someone_chose_is_a_conflict(switch):
    assert not any(setting.risk.needs for setting in unmet(switch, wanting()))
    switch.db["SCHEDULER|scheduler.0"] |= {"cir": "1000", "pir": "1000"}
    switch.db["WRED_PROFILE|theirs"] = {"ecn": "ecn_none"}
    switch.db["QUEUE|Ethernet0|3"]["wred_profile"] = "theirs"
    switch.db["PORT_QOS_MAP|Ethernet0"]["pfc_enable"] = "2,3"
    assert {s.name for s in unmet(switch, wanting()) if "conflict" in s.risk.needs} == {"PFC", "ECN", "scheduling"}


def test_an_object_that_another_port_has_taken_up_stays_and_is_not_edited(switch):
    undo = apply(switch, wanting())
    name = switch.db["QUEUE|Ethernet4|3"]["wred_profile"] = switch.db["QUEUE|Ethernet0|3"]["wred_profile"]
    undo()
    assert [key for key in switch.db if "ROCE_TUI" in key] == [f"WRED_PROFILE|{name}"]
    switch.db[f"WRED_PROFILE|{name}"]["ecn"] = "ecn_none"
    assert "which other ports use" in refusals(switch, wanting())


@pytest.mark.parametrize("mode", ["routed", "access"])
def test_port_fields_come_back_as_they_were_also_where_absent(switch, mode):
    switch.db["PORT|Ethernet0"] = {"index": "1", "alias": "etp1", "lanes": "0", "speed": "100000", "mode": mode}
    intent = wanting(PortConfig(tagged=(100, 101), mtu=9200, speed=40))
    intent.gateways = [Network(name="n", subnet="10.0.0.0/24", vlan=100, mtu=9200, gateway="10.0.0.1")]
    start, undo = switch.snapshot(), apply(switch, intent)
    assert (switch.vlan_of(1, 101), switch.mtu(1), switch.forced_speed(1)) == (101, 9200, 40)
    assert switch.gateways() == {100: ("10.0.0.1/24", 9200)}
    undo()
    assert switch.snapshot() == start


@pytest.mark.parametrize(("queue", "before"), [(3, None), (7, None), (2, 50)])
def test_the_shaper_hides_from_the_plan_and_is_taken_back(switch, queue, before):
    switch.db["SCHEDULER|capped"] = {"type": "DWRR", "weight": "10", "cir": "1", "pir": "6250000000"}
    switch.db["QUEUE|Ethernet0|2"] = {"scheduler": "capped"}
    apply(switch, wanting(ets="keep" if queue == 7 else None))
    start, shaper = switch.snapshot(), read(switch).shaper(FIRST, queue, 10)
    send(switch, shaper.move(shaper.before, shaper.wanted))
    now = read(switch).shaper(FIRST, queue, 10)
    assert (shaper.before, now.met, switch.shaped(1, queue), switch.shaped(2, queue)) == (before, True, 10, math.inf)
    assert unmet(switch, wanting(ets="keep" if queue == 7 else None)) == []
    send(switch, now.move(now.before, before))
    assert switch.snapshot() == start


def test_ports_are_found_by_name_alias_or_panel(switch):
    switch.db["PORT|Ethernet8"]["alias"] = "hundredGigE1/9"
    assert read(switch).found(["4", "Ethernet4", "etp4", "3", "hundredGigE1/9", "Ethernet1"]) == [
        *("Ethernet12", "Ethernet4", "Ethernet12", "Ethernet8", "Ethernet8")
    ]
    switch.db["PORT|Ethernet0"]["index"] = "0"  # the panel may then count from 0 or from 1
    assert read(switch).found(["3", "4"]) == ["Ethernet12"]


def test_counters_lag_and_are_absent_while_they_are_not_polled(switch):
    switch.db["FLEX_COUNTER_TABLE|QUEUE"]["POLL_INTERVAL"] = "30000"
    reading = read(switch)
    assert reading.counter_delay > 30
    assert reading.read_counters([FIRST], asking(switch))[FIRST]["discards.3"] == 0
    switch.counters[1]["drops3"] = 5
    assert reading.read_counters([FIRST], asking(switch))[FIRST]["discards.3"] == 0
    switch.db["FLEX_COUNTER_TABLE|QUEUE"]["FLEX_COUNTER_STATUS"] = "disable"
    counted = read(switch).read_counters([FIRST], asking(switch))[FIRST]
    assert "discards.3" not in counted and "pauses_sent.3" in counted
    assert [finding.id for finding in read(switch).qos_findings(wanting())] == ["switch-polling-off"]


def test_no_table_with_secrets_is_read(switch):
    switch.db["MACSEC_PROFILE|PORT_TO_VLAN"] = {"primary_cak": "not-for-the-transcript"}
    switch.saved, printed = deepcopy(switch.db), []
    reading = SonicDriver(SPEC, [], lambda command: printed.append(asking(switch)(command)) or printed[-1])
    assert reading.saved()[0].value is True
    assert not [reply.command for reply in printed if "not-for-the-transcript" in reply.output]


def test_a_command_that_fails_with_status_0_fails_the_run(make_lab, roce):
    lab = make_lab(standard_site(2, "sonic"))
    swallow(lab.manners["sw1"], "pfc_enable")
    failed = roce("apply", lab.path, *APPLY)
    assert (failed.code, {change["setting"] for change in failed.changes(status="failed")}) == (1, {"PFC"})


def test_an_object_is_not_removed_while_its_port_still_refers_to_it(make_lab, roce):
    lab = make_lab(standard_site(2, "sonic"))
    start, switch = state(lab), lab.fabric.switches["sw1"]
    assert roce("apply", lab.path, *APPLY).code == 0
    refuse(lab.manners["sw1"], "wred_profile AZURE_LOSSLESS")
    assert (roce("rollback", "--yes").code, switch.syslog, switch.marks(1, 3)) == (1, [], True)
    behave(lab.manners["sw1"])
    assert (roce("rollback", "--yes").code, state(lab)) == (0, start)


@pytest.mark.parametrize(
    "line",
    [
        "config vlan add 1",
        "config vlan add 20",
        "config vlan del 20",
        "config vlan member add 30 Ethernet0",
        "config vlan member add 20 Ethernet1",
        "config interface mtu Ethernet0 9300",
        "config interface fec Ethernet0 off",
        "config interface ip add Vlan20 10.0.0.300/24",
        "config save",
        "sonic-db-cli CONFIG_DB HSET QUEUE|Ethernet0|3 scheduler",
        "show queue counters Ethernet1",
    ],
)
def test_the_simulator_refuses_what_sonic_refuses(switch, line):
    switch.load_brownfield_config()
    start = switch.snapshot()
    with pytest.raises(Refused):
        switch.execute(line.split(), "")
    assert switch.snapshot() == start


def test_the_simulator_takes_a_wrong_entry_and_does_not_act_on_it(switch):
    switch.execute(["sonic-db-cli", "CONFIG_DB", "HSET", "QUEUE|Ethernet0|3", "scheduler", "missing"], "")
    assert (switch.marks(1, 3), switch.marks(2, 3), len(switch.syslog)) == (False, True, 1)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_change_of_pfc_that_is_cut_short_gives_the_old_headroom_back(switch, count):
    def pfc():
        return next(setting for setting in settings(switch, wanting()).values() if setting.name == "PFC")

    switch.use_traditional_buffers()
    planned = pfc()
    send(switch, planned.move(planned.before, planned.wanted)[:count])
    if (left := pfc()).before != planned.before:  # as a rollback decides
        send(switch, left.move(left.before, planned.before))
    assert switch.lossless(1) == {3, 4}
