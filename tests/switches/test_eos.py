"""The EOS driver against the simulated switch object, and its parsers against published output."""

import json

import pytest

from roce_tui.model.command import Reply
from roce_tui.profile.load import validate_profile
from roce_tui.simulator.lab import standard_site
from roce_tui.simulator.model import Refused
from roce_tui.simulator.switches.eos.switch import EosSwitch
from roce_tui.switches.common.ios_like.config import allowed_vlans, parse_config
from roce_tui.switches.eos import EOS, counters, parsers
from roce_tui.switches.eos.speeds import forced_gbps
from roce_tui.switches.eos.vlan import EosVlans
from roce_tui.switches.ports import Neighbour
from roce_tui.switches.wanted_config import switch_config
from roce_tui.text.redaction import without_secrets
from tests.linux.captures import raw

PORT, INTERFACE = "Ethernet1/1", "interface Ethernet1/1"


class Bench:
    def __init__(self, *lines, network=None, port=None, **qos):
        data = standard_site(2, "eos").as_data()
        data["qos"] |= qos
        data["networks"][0] |= network or {}
        data["hosts"][0]["ports"][0] |= port or {}
        self.profile, self.switch = validate_profile(data), EosSwitch("sw1", 24)
        self.rewrite = lambda _line, text: text
        self.switch.configure(*lines)

    def ask(self, command):
        try:
            return Reply(command, 0, without_secrets(self.rewrite(str(command), self.switch.cli().run(str(command)))))
        except Refused as refusal:
            return Reply(command, 1, refusal.errors, refusal.errors)

    def read(self):
        return EOS.read(self.profile.switches[0], [], self.ask)

    def settings(self):
        state = self.read()
        intent = switch_config(self.profile, state.spec, state.find, state.on_panel)
        return {(s.name, s.subject): s for s in state.qos_settings(intent) + state.vlan_settings(intent)}

    def unmet(self):
        return {key: setting for key, setting in self.settings().items() if not setting.met}

    def send(self, commands):
        cli = self.switch.cli()
        for line in self.read().as_script(commands):
            cli.run(line)
        self.switch.sessions.clear()

    def apply(self):
        before = {key: setting.before for key, setting in self.unmet().items()}
        assert not [setting.blocked for setting in self.unmet().values() if setting.blocked]
        self.send([line for s in self.unmet().values() for line in s.move(s.before, s.wanted)])
        assert self.unmet() == {}
        return before

    def undo(self, before):
        now = self.settings()
        self.send([line for key in reversed(before) for line in now[key].move(now[key].before, before[key])])


def capture(name):
    return raw(f"switches/arista_eos/{name}")


def test_the_published_output_is_read():
    version = capture("show_version")
    assert parsers.description(version) == "Arista CCS-720XP-24ZY4-F, EOS 4.27.6M"
    assert EOS.signature.search(version) and not EOS.signature.search(raw("switches/cisco_nxos/show_version"))
    assert parsers.neighbours(capture("show_lldp_neighbors_json"))["Ethernet2"] == Neighbour(
        "precise64", "0800.27ca.c5be"
    )
    assert parsers.macs(capture("show_mac_address-table_json"))["00:0f:53:2b:cf:e1"] == "Ethernet46"
    pauses = counters.pauses(capture("show_priority-flow-control_counters_json"))
    assert pauses["Ethernet3/2/1"] == {"pauses_sent": 2, "pauses_received": 0}
    marks = counters.marks(capture("show_qos_interfaces_ecn_counters_queue_json"))
    assert marks["Ethernet10/28/1"] == {"ecn_marks.1": 0, "ecn_marks.2": 0}
    assert marks["Ethernet10/20/1"]["ecn_marks.1"] == 2
    drops = counters.queue_classes(capture("show_interfaces_counters_queue_drops_json"))
    assert drops["Ethernet1"] == {"discards.0": 0, "discards.1": 0}


def test_drops_in_an_ingress_queue_count_and_a_range_of_classes_does_not():
    def counted(dropped):
        return {"countersSum": {"enqueuedBytes": 900, "droppedPackets": dropped}}

    one = {"ingressVoqCounters": counted(5), "egressQueueCounters": counted(1)}
    answer = json.dumps({"interfaces": {PORT: {"trafficClasses": {"TC3": one, "TC0-2": one}}}})

    def ask(command):
        return Reply(command, 0, answer if str(command) == f"{counters.QUEUES} | json" else "Another layout")

    assert counters.read([PORT], ask) == {PORT: {"tx_bytes.3": 900, "discards.3": 6}}


def test_pauses_are_given_a_priority_only_where_one_is_lossless():
    bench = Bench(pfc=[3, 4])
    bench.apply()
    bench.switch.counters[1].update(pauses_sent4=9, marks3=5)
    counted = bench.read().read_counters([PORT], bench.ask)[PORT]
    assert (counted["pauses_sent"], counted["ecn_marks.3"], "pauses_sent.3" in counted) == (9, 5, False)


def test_a_configuration_is_read_past_banners_and_long_vlan_lists():
    text = (
        "banner motd\n% Keep out\ninterface Ethernet9\nEOF\n!\ninterface Ethernet1\n"
        "   switchport trunk allowed vlan 5-7\n   switchport trunk allowed vlan add 9\n"
    )
    config = parse_config(text)
    assert list(config) == ["interface Ethernet1"]
    assert allowed_vlans(config.under("interface Ethernet1")) == {5, 6, 7, 9}
    assert not EOS.dialect.rejection.search(text) and EOS.dialect.rejection.search("! A warning\n% Invalid input")


def test_speeds_are_read_in_each_notation():
    stated = ["forced 100gfull", "forced 10000full", "400g-8", "25g", "auto 100gfull", None]
    assert [forced_gbps(speed) for speed in stated] == [100, 10, 400, 25, None, None]


def test_a_description_that_looks_like_a_secret_does_not_spoil_the_json():
    assert Bench(INTERFACE, "description key server").read().ports[PORT].link.known
    assert parsers.load(without_secrets('{\n "a": "auth host"\n}')) == {"a": "auth <hidden>"}


@pytest.mark.parametrize(
    "lines",
    [
        ["no qos trust", "priority-flow-control priority 4 no-drop", "no priority-flow-control pause watchdog"],
        ["uc-tx-queue 6", "no priority", "bandwidth percent 5", "uc-tx-queue 3", "bandwidth percent 70"],
        ["uc-tx-queue 3", "random-detect ecn minimum-threshold 20 segments maximum-threshold 90 segments"],
        ["no switchport", "mtu 4000", "shutdown", "l2 mru 2000", "speed forced 25gfull"],
        ["error-correction encoding fire-code", "error-correction encoding reed-solomon"],
        ["switchport access vlan 7", "switchport trunk allowed vlan 7-9"],
        ["exit", "qos map dscp 26 to traffic-class 5", "priority-flow-control pause watchdog action drop"],
    ],
)
@pytest.mark.parametrize("tagged", [False, True])
def test_what_was_there_is_replaced_and_comes_back_exactly(lines, tagged):
    bench = Bench(INTERFACE, *lines, network={"tagged": tagged}, port={"speed": 100, "fec": "rs"})
    switch, start = bench.switch, bench.switch.snapshot()
    before = bench.apply()
    assert (switch.lossless(1), switch.queue_of(1, 26), switch.is_strict(1, 6), switch.fec(1)) == ({3}, 3, True, "rs")
    assert switch.vlan_of(1, 100 if tagged else None) == 100 and switch.mtu(1) >= 9000
    bench.undo(before)
    assert switch.snapshot() == start


def test_replacing_what_someone_set_needs_consent_and_only_global_lines_are_switch_wide():
    unmet = Bench("qos map dscp 26 to traffic-class 5", INTERFACE, "priority-flow-control priority 4 no-drop").unmet()
    assert {key for key, s in unmet.items() if "conflict" in s.risk.needs} == {("dscp-map", "dscp 26"), ("pfc", PORT)}
    assert {key[0] for key, s in unmet.items() if "switch-wide" in s.risk.needs} == {
        "dscp-map",
        "pfc-watchdog",
        "routing",
    }


def test_a_running_watchdog_and_a_qos_profile_that_fits_are_left_alone():
    bench = Bench("priority-flow-control pause watchdog default timeout 5", ets="keep", ecn="keep")
    bench.switch.configure("qos profile RDMA", "qos trust dscp", "priority-flow-control on")
    bench.switch.configure("qos profile RDMA", "priority-flow-control priority 3 no-drop")
    bench.switch.configure(INTERFACE, "service-profile RDMA")
    assert [key for key in bench.unmet() if key[1] == PORT or key[0] == "pfc-watchdog"] == [("access", PORT)]
    assert bench.read().pfc(PORT).value == [3]
    bench.switch.interface(1).put("no priority-flow-control", "")
    assert bench.read().pfc(PORT).value == []


def test_a_new_trunk_keeps_its_untagged_vlan_and_gains_no_other():
    bench = Bench("vlan 20", "interface Ethernet2/1", "switchport mode trunk", network={"tagged": True})
    assert not [key for key in bench.unmet() if key[0].startswith("trunk") and key[1] == "Ethernet2/1"]
    bench.apply()
    assert [bench.switch.vlan_of(1, tag) for tag in (None, 20, 100)] == [1, None, 100]
    bench.switch.configure(INTERFACE, "switchport trunk allowed vlan add 20")
    assert bench.unmet() == {} and "VLAN 20" in bench.settings()["trunk", PORT].undo.needs["conflict"]


def test_a_trunk_list_that_became_complete_loses_only_our_vlan():
    lines = ("switchport mode trunk", "switchport trunk allowed vlan remove 100")
    bench = Bench(INTERFACE, *lines, network={"tagged": True})
    start = bench.switch.snapshot()
    bench.undo(bench.apply())
    assert bench.switch.snapshot() == start


@pytest.mark.parametrize(
    ("path", "line", "options", "reason"),
    [
        ([], "priority-flow-control all off", {}, "all off"),
        ([], "qos map traffic-class 3 to tx-queue 4", {}, "traffic class 3 to queue 4"),
        ([], "qos map dscp 8 26 to traffic-class 2 drop-precedence 1", {}, "drop-precedence"),
        ([INTERFACE], "service-profile OTHER", {}, "the profile OTHER"),
        ([INTERFACE], "switchport trunk native vlan 100", {"network": {"tagged": True}}, "native VLAN"),
        (["vlan 100"], "trunk group peers", {"network": {"tagged": True}}, "trunk group peers"),
        (["vlan 100"], "state suspend", {}, "suspended"),
        (["interface Vlan100"], "vrf red", {}, "VRF red"),
        ([], "", {"ets": [10, "strict", 10, 50, 10, 20, "strict", "strict"]}, "above the weighted"),
        ([], "", {"priority": 1, "pfc": [1]}, "priorities 0 and 1"),
        ([], "", {"network": {"mtu": 9500}}, "9214"),
    ],
)
def test_what_cannot_work_is_refused_by_name(path, line, options, reason):
    bench = Bench(**options)
    section = bench.switch.running
    for header in path:
        section = section.open(header)
    section.put(line, "")
    assert any(reason in setting.blocked for setting in bench.unmet().values())


def test_the_weights_of_priorities_0_and_1_go_to_their_swapped_queues():
    bench = Bench(ets=[30, 5, 5, 50, 5, 5, "strict", "strict"])
    bench.apply()
    assert [bench.switch.qos(1, queue)["bandwidth percent"] for queue in (0, 1)] == ["5", "30"]


def test_a_chip_with_other_queues_and_no_mark_counter_is_set_up():
    bench = Bench()
    bench.switch.queue_word, bench.switch.counts_marks = "tx-queue", False
    bench.apply()
    assert bench.switch.marks(1, 3) and not bench.switch.is_strict(1, 3)


def test_output_that_is_not_understood_is_not_guessed_at():
    bench = Bench()
    bench.rewrite = lambda line, text: text if line.endswith("-config") else "Something new"
    state, unmet = bench.read(), bench.unmet()
    assert not state.ports[PORT].link.known
    assert all("sessions could not be read" in setting.blocked for setting in unmet.values())
    assert state.read_counters([PORT], bench.ask) == {PORT: {}}
    bench.rewrite = lambda _line, _text: "Something new"
    assert bench.read().unreadable


@pytest.mark.parametrize(
    ("row", "operating"),
    [("Yes  3  Yes  DCBX disabled", [3]), ("Yes  3  No", []), ("E A W  3  drop", [3]), ("E   W  3  drop", [])],
)
def test_pfc_that_the_switch_calls_inactive_does_not_count(row, operating):
    bench = Bench()
    bench.apply()
    bench.rewrite = lambda line, text: (
        f"Et1/1  {row}" if line.endswith("control status") else text.replace("notconnect", "connected")
    )
    assert bench.read().pfc(PORT).value == operating


def test_a_policy_on_the_port_makes_its_queue_unknown():
    bench = Bench(INTERFACE, "qos trust dscp")
    assert bench.read().queue_of(PORT, 26).value == 3
    bench.switch.interface(1).put("service-policy type qos input", "REMARK")
    assert not bench.read().queue_of(PORT, 26).known


def test_inactive_lanes_are_not_ports_and_active_ones_guard_the_speed():
    bench = Bench(port={"speed": 100, "switch_port": PORT})
    bench.switch.running.open("interface Ethernet1/2")
    assert bench.read().find("1") == PORT and not bench.unmet()["speed", PORT].risk.needs
    with pytest.raises(LookupError, match="no port Ethernet1/2; did you mean Ethernet1/1"):
        bench.read().find("Ethernet1/2")
    bench.switch.names[25] = "Ethernet1/2"
    assert "Ethernet1/2" in bench.unmet()["speed", PORT].risk.needs["conflict"]


@pytest.mark.parametrize("earlier", [[], ["shape rate 70000000"]])
def test_the_shaper_disturbs_nothing_and_is_taken_back(earlier):
    bench = Bench(INTERFACE, "uc-tx-queue 3", *earlier)
    bench.apply()
    start, shaper = bench.switch.snapshot(), bench.read().shaper(PORT, 3, 25)
    bench.send(shaper.move(shaper.before, shaper.wanted))
    now = bench.read().shaper(PORT, 3, 25)
    assert (bench.switch.shaped(1, 3), now.met, bench.unmet()) == (25, True, {})
    bench.send(now.move(now.before, shaper.before))
    assert bench.switch.snapshot() == start


def test_a_script_saves_only_after_its_commit():
    state = Bench("vlan 5").read()
    (save,), vlan = state.save_settings(), next(EosVlans(state).vlan(6))
    script = state.as_script([*vlan.move(None, "active"), *save.move(False, True)])
    assert script == ["configure session", "vlan 6", "exit", "commit", "copy running-config startup-config"]


@pytest.mark.parametrize(
    "lines",
    [
        ["interface Ethernet99/1"],
        ["priority-flow-control on"],
        ["commit"],
        ["qos map dscp 64 to traffic-class 3"],
        [INTERFACE, "tx-queue 3"],
        [INTERFACE, "mtu 9216"],
        [INTERFACE, "priority-flow-control priority 3"],
        [INTERFACE, "bandwidth percent 50"],
        [INTERFACE, "uc-tx-queue 3", "random-detect ecn minimum-threshold 9 kbytes maximum-threshold 8 kbytes"],
    ],
)
def test_the_simulator_refuses_wrong_syntax(lines):
    switch = EosSwitch("sw1", 4)
    switch.configure(*lines[:-1])
    with pytest.raises(Refused):
        switch.configure(*lines)
