"""EOS as real switches have it: other chips, profiles, policies, lanes and questions."""

import json
import re

import pytest

from roce_tui.model.command import Reply
from roce_tui.profile.load import validate_profile
from roce_tui.simulator.lab import standard_site
from roce_tui.simulator.model import Refused
from roce_tui.switches.common.ios_like.config import parse_config, vlans_in
from roce_tui.switches.eos import EOS, counters, lines, parsers
from roce_tui.switches.eos.vlan import EosVlans
from roce_tui.switches.wanted_config import switch_config
from tests.engine.support import edit, state
from tests.shared import shared_path
from tests.switches.test_eos import INTERFACE, PORT, Bench


def case(name):
    return shared_path(f"cases/switches/eos_{name}.txt").read_text()


def reading(config, port=PORT, network=None, **switch):
    """A switch that shows this configuration and no session, and its intent for one cabled port."""
    data = standard_site(2, "eos").as_data()
    data["hosts"] = data["hosts"][:1]
    data["hosts"][0]["ports"][0]["switch_port"] = port
    data["networks"][0] |= network or {}
    data["switches"][0] |= switch
    profile = validate_profile(data)
    answers = {"show running-config": config, "show configuration sessions detail | json": '{"sessions": {}}'}

    def ask(command):
        return Reply(command, 0, answers[str(command)]) if str(command) in answers else Reply(command, 1, "% Invalid")

    found = EOS.read(profile.switches[0], [], ask)
    assert not found.unreadable
    return found, switch_config(profile, found.spec, found.find, found.on_panel)


def counters_from(data, command="show interfaces counters queue | json"):
    def ask(asked):
        return Reply(asked, 0, data if str(asked) == command else "Another layout")

    return counters.read([PORT], ask)[PORT]


@pytest.mark.parametrize("detail", ["", " detail"])
def test_the_drops_in_jerichos_ingress_queues_count(detail):
    counted = counters_from(case("jericho_queue_counters_json"), f"show interfaces counters queue{detail} | json")
    assert (counted["discards.3"], counted["discards.7"], counted["tx_bytes.7"]) == (5000, 0, 31845)


def test_an_ingress_queue_that_is_not_listed_leaves_the_drops_unread():
    def queues(dropped):
        return {
            "trafficClasses": {"TC3": {"dropPrecedences": {"DP0": {"enqueuedBytes": 9, "droppedPackets": dropped}}}}
        }

    def read(voqs):
        egress = {"interfaces": {PORT: {"ucastQueues": queues(1)}}}
        return counters_from(json.dumps({"ingressVoqCounters": {"interfaces": voqs}, "egressQueueCounters": egress}))

    assert read({PORT: queues(4)}) == {"tx_bytes.3": 9, "discards.3": 5}
    assert read({"Ethernet2/1": queues(4)}) == {"tx_bytes.3": 9}
    assert read({}) == {"tx_bytes.3": 9, "discards.3": 1}  # a chip that has no VOQs


def test_each_undo_line_is_one_that_a_real_switch_prints():
    printed = {line.strip() for line in case("run_all_negations").splitlines()}
    sent = [
        "priority-flow-control on",
        "priority-flow-control priority 3 no-drop",
        "priority-flow-control priority 2 drop",
        "no priority-flow-control pause watchdog",
        "no priority",
        "bandwidth percent 50",
        "shape rate 25000000",
        "random-detect ecn minimum-threshold 150 kbytes maximum-threshold 1500 kbytes max-mark-probability 80",
        "random-detect ecn count",
        "random-detect drop minimum-threshold 1 kbytes maximum-threshold 2 kbytes drop-probability 5",
    ]
    assert set(map(lines.removal, sent)) <= printed
    assert parsers.queue_word(case("run_all_negations")) == "tx-queue"


def test_the_simulator_takes_the_forms_that_switches_print():
    bench = Bench(INTERFACE, "priority-flow-control on", "priority-flow-control priority 3 drop")
    start = bench.switch.snapshot()
    assert bench.switch.lossless(1) == set() and "priority 3 drop" in start["running"]
    bench.undo(bench.apply())
    assert bench.switch.snapshot() == start
    with pytest.raises(Refused, match="Incomplete"):
        bench.switch.configure(INTERFACE, "uc-tx-queue 3", "no random-detect ecn")


def test_a_port_that_inherits_a_trunk_is_read_as_one_and_refused():
    switch, intent = reading(case("interface_profile"))
    assert switch.ports[PORT].mode == "trunk" and EosVlans(switch).users_of(205) == [PORT]
    unmet = [s for s in switch.vlan_settings(intent) + switch.qos_settings(intent) if s.port == PORT and not s.met]
    assert {"access", "trust", "pfc"} <= {setting.name for setting in unmet}
    assert all("interface profile GPU" in setting.blocked for setting in unmet)


@pytest.mark.parametrize(
    ("profile", "refused"),
    [
        ("interface profile P\n   command description GPU\n   command spanning-tree portfast", set()),
        ("interface profile P\n   command qos trust cos", {"trust"}),
        ("interface profile P\n   command no switchport", {"access"}),
        ("", {"trust", "access"}),
    ],
)
def test_an_interface_profile_stops_only_the_kind_of_setting_that_it_has(profile, refused):
    switch, intent = reading(f"{INTERFACE}\n   profile P\n{profile}\nend")
    settings = switch.vlan_settings(intent) + switch.qos_settings(intent)
    assert {setting.name for setting in settings if setting.blocked} & {"trust", "access"} == refused


def test_a_traffic_policy_makes_the_queue_unknown():
    assert not reading(case("traffic_policy"))[0].queue_of(PORT, 26).known


@pytest.mark.parametrize(
    ("more", "queue"),
    [
        ("interface Vlan7\n   traffic-policy input TP", None),
        ("interface Vlan7\n   service-policy type qos input REMARK", None),
        ("traffic-policies\n   vrf default\n      traffic-policy input TP physical", None),
        ("interface Vlan8\n   traffic-policy input TP", 3),
        ("   traffic-policy output TP", 3),
    ],
)
def test_a_policy_counts_wherever_it_meets_the_ports_packets(more, queue):
    switch, _ = reading(f"{INTERFACE}\n   switchport access vlan 7\n   qos trust dscp\n{more}\nend")
    assert switch.queue_of(PORT, 26).value == queue


def test_ecn_by_delay_is_ecn():
    assert reading(case("j3_ecn_delay"), "Ethernet17/1")[0].marks_ecn("Ethernet17/1", 3).value is True


@pytest.mark.parametrize(
    ("more", "marks"),
    [
        ("   tx-queue 3\n      random-detect ecn delay threshold 90 microseconds", True),
        ("   tx-queue 3\n      random-detect ecn of-a-later-release", None),
        ("qos random-detect ecn global-buffer minimum-threshold 1 mbytes maximum-threshold 2 mbytes", None),
        ("   tx-queue 4\n      random-detect ecn delay threshold 90 microseconds", False),
        ("   tx-queue 3\n      random-detect ecn count", False),
    ],
)
def test_ecn_is_called_off_only_where_no_line_could_mark(more, marks):
    assert reading(f"{INTERFACE}\n{more}\nend")[0].marks_ecn(PORT, 3).value is marks


@pytest.mark.parametrize(
    ("model", "word", "shows_defaults"),
    [
        ("DCS-9999", "tx-queue", True),
        ("DCS-7280CR3-32P4", "tx-queue", False),
        ("DCS-7060DX5-64S", "uc-tx-queue", False),
    ],
)
def test_the_queue_keyword_comes_from_the_ports_defaults_or_else_the_model(model, word, shows_defaults):
    bench = Bench()
    bench.switch.model, bench.switch.queue_word = model, word
    bench.rewrite = lambda line, text: text if shows_defaults or " all " not in line else "Something new"
    bench.apply()
    assert bench.switch.marks(1, 3)


def with_speeds(speeds, default="", link=None, *port_lines):
    bench = Bench(INTERFACE, *port_lines, port={"speed": 400})
    bench.switch.speeds, bench.switch.default_speed = speeds, default

    def rewrite(line, text):
        if link and line == "show interfaces status | json":
            return text.replace("notconnect", "connected").replace('"bandwidth": 0', f'"bandwidth": {link * 10**9}')
        return text

    bench.rewrite = rewrite
    return bench


@pytest.mark.parametrize(("default", "link"), [("", 400), ("400G-4", None)])
def test_a_port_that_has_the_speed_with_no_line_is_left_alone(default, link):
    assert ("speed", PORT) not in with_speeds(("400G-4", "400G-8"), default, link).unmet()


@pytest.mark.parametrize(
    ("speeds", "default", "line"),
    [(("100G-1", "400G-4"), "", "400g-4"), (("400G-8",), "", "400g-8"), (("400G-4", "400G-8"), "400G-4", "400g-4")],
)
def test_the_lanes_are_those_that_the_port_supports(speeds, default, line):
    bench = with_speeds(speeds, default, 100, "speed forced 100gfull")
    start, before = bench.switch.snapshot(), bench.apply()
    assert bench.switch.interface(1).values["speed"] == line
    bench.undo(before)
    assert bench.switch.snapshot() == start


@pytest.mark.parametrize(
    ("speeds", "advice"), [(("400G-4", "400G-8"), "`speed 400g-4` or `speed 400g-8`"), ((), "its `speed` line")]
)
def test_lanes_are_never_guessed(speeds, advice):
    assert advice in with_speeds(speeds, link=100).unmet()["speed", PORT].blocked


def test_a_port_with_100g_lanes_does_not_get_the_word_for_four_lanes():
    bench = Bench(port={"speed": 100})
    bench.switch.speeds = ("100G-1", "400G-4")
    assert bench.unmet()["speed", PORT].wanted == "100g-1"


def test_sfp_ports_need_consent_for_their_speed_group():
    switch, _ = reading("".join(f"interface Ethernet{n}\n" for n in range(1, 10)) + "end", "Ethernet6")
    (setting,) = EosVlans(switch).speed("Ethernet6", 25)
    assert (
        setting.risk.needs["conflict"].endswith("Ethernet5, Ethernet7, Ethernet8") and "conflict" in setting.undo.needs
    )


def test_without_consent_the_question_is_agreed_to_only_for_the_ports_own_cage():
    speed = Bench(port={"speed": 100}).unmet()["speed", PORT]
    pattern, question = speed.move(None, speed.wanted)[1].agrees, case("speed_question").strip()
    assert not speed.risk.needs
    assert re.search(pattern, question) and re.search(pattern, f"   Ethernet1/2\n\n{question}")
    assert not any(re.search(pattern, f"   {other}\n\n{question}") for other in ("Ethernet2/1", "Et12/1"))


def test_the_question_of_a_split_cage_is_answered_under_consent(make_lab, roce):
    lab = make_lab(standard_site(2, "eos"))
    switch, steps = lab.fabric.switches["sw1"], ("--steps", "switch-vlan", "--yes", "--allow")
    switch.names[32] = "Ethernet1/2"
    switch.configure("interface Ethernet1/2", "description spare")
    switch.inject_fault("speed-40", 1)
    assert switch.question("(config-if-Et1/1)", "speed forced 100gfull")
    edit(lab, lambda data: data["hosts"][0]["ports"][0].update(speed=100, switch_port=PORT))
    start = state(lab)
    assert roce("apply", lab.path, *steps, "switch-wide").code == 2
    assert roce("apply", lab.path, *steps, "switch-wide,conflict").statuses == {"verified"}
    assert switch.forced_speed(1) == 100
    assert roce("rollback", "--yes", "--allow", "switch-wide,conflict").code == 0
    assert state(lab) == start


def wrapped(line):
    return "\n".join(line[at : at + 511] for at in range(0, len(line), 511))


@pytest.mark.parametrize("first", range(2, 14, 3))
def test_a_list_that_the_terminal_has_wrapped_is_read_whole(first):
    listed = ",".join(map(str, [first, *range(1001, 1600, 2)]))
    allowed, text = f"switchport trunk allowed vlan {listed}", "description " + "two words " * 60
    config = parse_config("\n".join(map(wrapped, [f"vlan {listed}", INTERFACE, f"  {text}", f"  {allowed}"])))
    assert list(config) == [f"vlan {listed}", INTERFACE] and 1599 in vlans_in(config.value("vlan"))
    assert list(config.under(INTERFACE)) == [text.strip(), allowed]


def test_a_line_that_just_fills_the_terminal_does_not_swallow_the_next():
    full = "  description ".ljust(511, "x")
    config = parse_config(
        f"{'vlan 1'.ljust(511, '1')}\nvlan 20\n{INTERFACE}\n{full}\n  mtu 9216\n{full}\ninterface Vlan5"
    )
    assert {"vlan 20", "interface Vlan5"} <= {*config} and "mtu 9216" in config.under(INTERFACE)


def test_on_jericho_a_pfc_fault_shows_as_switch_drops(make_lab, roce):
    lab = make_lab(standard_site(2, "eos"))
    lab.as_found(["voq"])
    start = state(lab)
    done = roce("replay", lab.path, "--yes", "--allow", "all")
    assert (done.code, done.data["verdict"]) == (0, "lossless")
    switch = lab.fabric.switches["sw1"]
    healthy = switch.running.children[INTERFACE].values.copy()
    switch.inject_fault("no-pfc", 1)
    broken = roce("test", lab.path, "--yes", "--allow", "all")
    assert broken.code == 1 and "switch-drops" in broken.findings
    switch.running.children[INTERFACE].values = healthy
    assert roce("rollback", done.data["run"], "--yes", "--allow", "all").code == 0
    assert state(lab) == start
