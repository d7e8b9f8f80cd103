"""Where Nexus models differ, or Cisco does not say: the driver must be right on each."""

import re

import pytest

from roce_tui.profile.schema import Qos
from roce_tui.simulator.lab import standard_site
from roce_tui.simulator.model import Refused
from roce_tui.simulator.switches.nxos.switch import NxosSwitch
from roce_tui.switches.nxos import qos
from roce_tui.switches.nxos.counters import parse_counters
from roce_tui.switches.nxos.vlan import NxosVlans
from roce_tui.switches.wanted_config import PortConfig
from roce_tui.traffic.counters import growth
from tests.engine.support import edit, engine_for, record, state
from tests.shared import shared_path
from tests.switches.test_nxos import IN, NQ3, ONE, OUT, Q0, STEPS, TWO, commission, intent, lines, read, undo

EVERYTHING = ("--yes", "--allow", "all")


@pytest.fixture
def switch():
    return NxosSwitch("sw1", 64)


@pytest.fixture
def site(make_lab):
    lab = make_lab(standard_site(2, "nxos"))
    return lab, lab.fabric.switches["sw1"]


def test_every_port_of_a_large_switch_is_classified_where_statistics_would_fill_the_tcam(switch):
    start, wanted = switch.snapshot(), intent(range(1, 65), PortConfig())
    done = commission(switch, wanted)
    assert switch.queue_of(64, 26) == 3
    for port in range(1, 42):
        switch.configure(f"interface Ethernet1/{port}", f"{IN} ROCE_TUI_IN")
    with pytest.raises(Refused):
        switch.configure("interface Ethernet1/42", f"{IN} ROCE_TUI_IN")
    undo(switch, wanted, done)
    assert switch.snapshot() == start


def test_a_policy_that_an_earlier_release_attached_with_statistics_is_in_place_and_rolls_back(site, roce):
    lab, switch = site
    start, attachment = state(lab), qos.NxosQos._attachment

    def with_statistics(plan, need):
        setting = attachment(plan, need)
        setting.wanted = setting.wanted and setting.wanted.removesuffix(" no-stats")
        return setting

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(qos.NxosQos, "_attachment", with_statistics)
        assert roce("apply", lab.path, *STEPS).code == 0
    assert f"{IN} ROCE_TUI_IN" in lines(switch, f"interface {ONE}")
    assert roce("plan", lab.path, *STEPS[:2]).data["changes"] == []
    assert roce("rollback", *STEPS[2:]).code == 0
    assert state(lab) == start


def test_a_port_changes_its_layer_before_it_gets_its_qos(site, roce):
    lab, _ = site
    sent = record(lab.manners["sw1"])
    assert roce("apply", lab.path, *STEPS).statuses == {"verified"}
    attaching = sent.index(f"{IN} ROCE_TUI_IN no-stats")
    assert sent[:attaching].count("switchport") == 2 and "switchport" not in sent[attaching:]


@pytest.mark.parametrize("drops", [True, False])
@pytest.mark.parametrize("wish", [PortConfig(100), PortConfig(tagged=(100,))])
def test_qos_that_a_port_already_has_outlasts_a_change_of_layer_both_ways(switch, drops, wish):
    switch.layer_change_drops_qos = drops
    commission(switch, intent(wish=PortConfig()))
    start, done = switch.snapshot(), commission(switch, intent(wish=wish))
    assert switch.is_switched(1) and (switch.queue_of(1, 26), switch.lossless(1)) == (3, {3})
    assert not {name for (_, _, name, _), _ in done} & {"classification", "pfc"}
    undo(switch, intent(wish=wish), done)
    assert switch.snapshot() == start


def test_a_jumbo_policy_is_copied_with_the_name_of_the_default_queue(switch):
    text = shared_path("cases/switches/nxos_jumbo_class_default.txt").read_text(encoding="utf-8")
    switch.configure(*text.splitlines()[1:])
    start, done = switch.snapshot(), commission(switch, intent())
    copy = switch.running.peek("policy-map type network-qos ROCE_TUI_NQ").children
    assert {header: actions.render("") for header, actions in copy.items()} == {
        "class type network-qos c-8q-nq-default": ["mtu 9216"],
        NQ3: ["mtu 9216", "pause pfc-cos 3"],
    }
    undo(switch, intent(), done)
    assert switch.snapshot() == start


def test_a_mixed_policy_that_the_switch_has_taken_is_left_alone(switch):
    commission(switch, intent())
    mixed = read(switch, lambda _line, output: output.replace("c-8q-nq-default", "class-default"))
    assert [setting.name for setting in mixed.qos_settings(intent()) if not setting.met] == []


@pytest.mark.parametrize(
    ("way", "is_strict"),
    [
        (lambda data: data["switches"][0].update(queuing="system"), True),
        (lambda data: data["qos"].update(ets="keep"), False),
    ],
)
def test_a_model_that_refuses_queuing_on_a_port_has_two_ways_forward(site, roce, way, is_strict):
    lab, switch = site
    switch.load_brownfield_config()
    switch.configure("policy-map type queuing SITE_OUT", Q0, "bandwidth remaining percent 60")
    switch.ports_take_queuing = False
    start, agreed = state(lab), (*STEPS[:-1], "switch-wide,conflict")
    (failed,) = roce("apply", lab.path, *agreed).changes(status="failed")
    assert "`queuing: system`" in failed["detail"] and "`ets: keep`" in failed["detail"]
    edit(lab, way)
    assert roce("apply", lab.path, *agreed).code == 0
    assert (switch.marks(1, 3), switch.is_strict(1, 6), switch.lossless(1)) == (True, is_strict, {3})
    assert roce("rollback", *agreed[2:]).code == 0
    assert state(lab) == start


def test_one_queuing_policy_for_all_needs_consent_and_ports_that_agree(switch):
    switch.load_brownfield_config()
    switch.configure("policy-map type queuing SITE_OUT", Q0, "bandwidth remaining percent 60")
    reading, wanted = read(switch, queuing="system"), intent()
    (attachment,) = (s for s in reading.qos_settings(wanted) if s.name == "queuing" and not s.met)
    assert "on every port" in attachment.risk.needs["conflict"] and "switch-wide" in attachment.risk.needs
    assert reading.shaper(ONE, 3, 25) is None
    wanted.qos[TWO] = Qos(ecn="keep")
    assert any("differ in `ets` or `ecn`" in setting.blocked for setting in reading.qos_settings(wanted))
    assert f"{OUT} SITE_OUT" in lines(switch, "system qos")


def test_a_port_that_got_no_pause_buffer_is_not_lossless(commissioned):
    switch = commissioned(standard_site(2, "nxos")).fabric.switches["sw1"]

    def seen(rewrite=lambda _line, output: output):
        reading = read(switch, rewrite)
        findings = [(found.id, found.severity, found.port) for found in reading.qos_findings(intent())]
        return reading.pfc(ONE).value, reading.pfc(TWO).value, findings

    assert seen() == ([3], [3], [])
    switch.out_of_buffer = {2}
    assert seen() == ([3], [], [("switch-no-pause-buffer", "error", TWO)])
    assert seen(lambda _line, output: output.replace("Buff Size", "Size")) == ([3], [3], [])
    switch.out_of_buffer = {1, 2}  # as a model that fills the table for no port would look
    assert seen() == ([3], [3], [("switch-no-pause-buffer", "warning", None)])


@pytest.mark.parametrize(("queues", "refused"), [(8, False), (4, True)])
def test_the_queues_are_counted_on_a_port_where_the_systems_policies_are_not_understood(switch, queues, refused):
    switch.queues = queues
    reading = read(switch, lambda line, output: "" if "policy-map" in line else output)
    assert {"four queues" in s.blocked if refused else not s.blocked for s in reading.qos_settings(intent())} == {True}


@pytest.mark.parametrize(("old", "new"), [("wred_drops3", "watchdog_drops3"), ("watchdog_drops3", "wred_drops3")])
def test_neither_row_of_drops_hides_the_other_and_tail_drops_count_once(switch, old, new):
    def counted():
        return parse_counters(switch.cli().run(f"show queuing interface {ONE}"))

    switch.counters[1][old] = 1_000_000
    before = counted()
    switch.counters[1].update({new: 50, "drops3": 7})
    assert growth(before, counted())["discards.3"] == 57


@pytest.mark.parametrize(
    ("hosts", "takes_queuing", "queuing", "verdict"),
    [(2, False, "auto", "unproven"), (3, False, "auto", "lossless"), (2, True, "system", "unproven")],
)
def test_without_a_shaper_congestion_takes_three_hosts(make_lab, roce, hosts, takes_queuing, queuing, verdict):
    lab = make_lab(standard_site(hosts, "nxos"))
    lab.fabric.switches["sw1"].ports_take_queuing = takes_queuing
    edit(lab, lambda data: data["switches"][0].update(queuing=queuing))
    start, done = state(lab), roce("replay", lab.path, *EVERYTHING)
    assert (done.data["verdict"], done.findings) == (verdict, set()), done.data["proof"]
    assert verdict == "lossless" or "three hosts" in str(done.data["proof"]["missing"])
    assert roce("rollback", *EVERYTHING).code == 0 and state(lab) == start


def test_counters_that_lag_by_seconds_neither_fail_a_healthy_site_nor_hide_drops(site, roce):
    """Cisco publishes no interval, so the lab does not offer this condition."""
    lab, switch = site
    switch.counter_seconds, switch.conditions = 5, {"slow-counters", "stray-discards"}
    assert roce("replay", lab.path, *EVERYTHING).data["verdict"] == "lossless"
    lab.fabric.inert_pfc.update((switch, number) for number in switch.plugs)
    assert "switch-drops" in roce("test", lab.path, *EVERYTHING).findings


def test_a_description_that_looks_like_a_secret_does_not_hide_the_link(commissioned):
    lab = commissioned(standard_site(2, "nxos"))
    lab.fabric.switches["sw1"].configure(f"interface {ONE}", "description rac01 priv net")
    with engine_for(lab.profile) as engine:
        port = engine.read_switch("sw1").ports[ONE]
    assert (port.link.value, port.speed.value) == (True, 100)


def test_a_vlan_on_a_wrapped_line_is_not_taken_for_ours(switch):
    switch.configure(*(f"vlan {number}" for number in range(1001, 1300, 2)))

    def wrapped(_line, output):
        return re.sub(r"(?m)^(.{511})(?=.)", "\\1\n", output)

    running = switch.cli().run("show running-config")
    assert wrapped("", running) != running
    (vlan,) = NxosVlans(read(switch, wrapped)).vlan(1299)
    assert vlan.met
