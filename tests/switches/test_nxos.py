"""The driver against the simulated switch: directly, and over SSH where the session matters."""

import json
import math
import time
from ipaddress import IPv4Network
from itertools import groupby

import pytest

from roce_tui.model.command import Reply
from roce_tui.profile.schema import Network, Qos, Switch
from roce_tui.simulator.lab import standard_site
from roce_tui.simulator.model import Refused
from roce_tui.simulator.switches.nxos.switch import NxosSwitch
from roce_tui.switches.nxos import NXOS
from roce_tui.switches.wanted_config import PortConfig, SwitchConfig
from tests.engine.support import behave, on, refuse, state, swallow

ONE, TWO = "Ethernet1/1", "Ethernet1/2"
STEPS = ("--steps", "switch-qos,switch-vlan", "--yes", "--allow", "switch-wide")
IN, OUT = "service-policy type qos input", "service-policy type queuing output"
Q2, Q3, Q0 = (f"class type queuing c-out-8q-q{n}" for n in (2, 3, "-default"))
NQ3, NQ5 = (f"class type network-qos c-8q-nq{n}" for n in (3, 5))


def read(switch, rewrite=lambda _line, output: output, **keys):
    def ask(command):
        try:
            return Reply(command, 0, rewrite(str(command), switch.cli().run(str(command))))
        except Refused as refusal:
            return Reply(command, 1, refusal.errors)

    return NXOS.read(Switch(name="sw1", address="sw1.example", **keys), [ONE, TWO], ask)


def intent(ports=(1, 2), wish=None, gateways=(), **qos):
    names = [f"Ethernet1/{n}" for n in ports]
    return SwitchConfig(
        dict.fromkeys(names, Qos(**qos)), dict.fromkeys(names, wish or PortConfig(100, mtu=9000)), list(gateways)
    )


def settings(switch, wanted):
    reading = read(switch)
    return {setting.key: setting for setting in reading.qos_settings(wanted) + reading.vlan_settings(wanted)}


def unmet(switch, wanted):
    return [setting for setting in settings(switch, wanted).values() if not setting.met]


def blocks(switch, wanted):
    return " ".join(setting.blocked for setting in unmet(switch, wanted))


def conflicts(switch, wanted):
    return " ".join(setting.risk.needs.get("conflict", "") for setting in unmet(switch, wanted)).strip()


def commission(switch, wanted):
    """Wave by stage, as the engine does. Returns each key with its earlier value, as a journal would hold it."""
    done = []
    for stage in sorted({setting.stage for setting in unmet(switch, wanted)}):
        for setting in (setting for setting in unmet(switch, wanted) if setting.stage == stage):
            assert not setting.blocked
            switch.configure(*map(str, setting.move(setting.before, setting.wanted)))
            done.append((setting.key, json.loads(json.dumps(setting.before))))
    assert unmet(switch, wanted) == []
    return done


def undo(switch, wanted, done):
    found = settings(switch, wanted)
    for _, stage in groupby(reversed(done), lambda entry: found[entry[0]].stage):
        fresh = settings(switch, wanted)
        for key, before in (entry for entry in stage if not found[entry[0]].undo.impossible_reason):
            switch.configure(*map(str, fresh[key].move(fresh[key].before, before)))
    now = settings(switch, wanted)
    assert all(now[key].before == before or found[key].undo.impossible_reason for key, before in done)


def lines(switch, *path):
    return switch.running.peek(*path).render("")


@pytest.fixture
def switch():
    return NxosSwitch("sw1", 24)


@pytest.fixture
def shared(switch):
    switch.load_brownfield_config()
    return switch


@pytest.fixture
def site(make_lab):
    lab = make_lab(standard_site(2, "nxos"))
    return lab, lab.fabric.switches["sw1"], lab.manners["sw1"]


def test_system_policies_are_copied_and_extended(shared):
    shared.configure("policy-map type network-qos SITE_NQ", NQ5, "pause pfc-cos 5")
    shared.configure("interface Ethernet1/20", "priority-flow-control mode on")
    start, theirs = shared.snapshot(), lines(shared, "policy-map type queuing SITE_OUT")
    system = [s for s in unmet(shared, intent()) if "switch-wide" in s.risk.needs]
    assert [s.name for s in system] == ["network-qos", "queuing", "pfc-watchdog"]
    done = commission(shared, intent())
    assert shared.lossless(20) == {3, 5} and read(shared).pfc(ONE).value == [3, 5]
    assert "mtu 4500" in lines(shared, "policy-map type network-qos ROCE_TUI_NQ")
    assert lines(shared, "policy-map type network-qos ROCE_TUI_NQ", NQ3) == ["mtu 9216", "pause pfc-cos 3"]
    assert "queue-limit dynamic 5" in lines(shared, "policy-map type queuing ROCE_TUI_OUT", Q2)
    assert lines(shared, "policy-map type queuing SITE_OUT") == theirs
    undo(shared, intent(), done)
    assert shared.snapshot() == start


def test_a_system_classification_is_copied_to_the_port(shared):
    shared.configure("system qos", f"{IN} SITE_IN")
    commission(shared, intent())
    assert [shared.queue_of(1, dscp) for dscp in (10, 26, 48)] == [2, 3, 6]
    assert [shared.queue_of(9, dscp) for dscp in (10, 26)] == [2, 0]


def test_someones_weights_stay_on_every_other_port(shared):
    share = "bandwidth remaining percent"
    shared.configure("policy-map type queuing SITE_OUT", Q0, f"{share} 60", Q2, f"{share} 40")
    start = shared.snapshot()
    assert f"`{share} 60`" in conflicts(shared, intent())
    assert conflicts(shared, intent(ets="keep")) == ""
    done = commission(shared, intent())
    assert f"{OUT} SITE_OUT" in lines(shared, "system qos")
    assert (shared.marks(1, 3), shared.is_strict(1, 6), shared.is_strict(20, 6)) == (True, True, False)
    undo(shared, intent(), done)
    assert shared.snapshot() == start


def test_a_dscp_is_taken_from_someones_class_only_with_consent(shared):
    assert "`set qos-group 2` from someone's `class STORAGE`" in conflicts(shared, intent([20], PortConfig(), dscp=10))
    commission(shared, intent([20], PortConfig(), dscp=10))
    assert (shared.queue_of(20, 10), shared.queue_of(21, 10)) == (3, 2)


def test_a_class_that_matches_on_more_than_dscp_leaves_the_queue_unread(shared):
    shared.running.open("class-map type qos match-any STORAGE").put("match access-group name", "NFS")
    assert not read(shared).queue_of("Ethernet1/20", 26).known
    assert "class STORAGE" in conflicts(shared, intent([20], PortConfig()))
    commission(shared, intent([20], PortConfig()))
    assert read(shared).queue_of("Ethernet1/20", 26).value == 3


def test_a_vlans_policy_is_hidden_only_with_consent(shared):
    shared.running.open("vlan configuration 100").put(IN, "SITE_IN")
    assert "SITE_IN, the policy of its VLAN" in conflicts(shared, intent())
    assert conflicts(shared, intent(wish=PortConfig(101))) == ""


def test_policies_that_already_serve_are_left_alone(switch):
    commission(switch, intent())
    renamed = read(switch, lambda _line, output: output.replace("ROCE_TUI_", "SITE_"))
    assert [setting.name for setting in renamed.qos_settings(intent()) if not setting.met] == []


def test_a_changed_profile_edits_our_policies_and_can_be_undone(switch):
    commission(switch, intent())
    start = switch.snapshot()
    later = intent(dscp=32, priority=4, ets=[20, 0, 0, 0, 80, "strict", "strict", "strict"], ecn={"probability": 7})
    assert "switch-wide" in next(s for s in unmet(switch, later) if s.name == "queuing-policy").risk.needs
    done = commission(switch, later)
    assert (switch.queue_of(1, 32), switch.marks(1, 4), switch.is_strict(1, 5)) == (4, True, True)
    assert sum(header.startswith("policy-map") for header in switch.running.children) == 3
    undo(switch, later, done)
    assert switch.snapshot() == start and switch.queue_of(1, 32) == 0


def test_a_shadowed_class_or_an_edited_class_map_is_mended(shared):
    commission(shared, intent([20, 21], PortConfig()))
    policy = shared.running.open("policy-map type qos ROCE_TUI_IN")
    policy.children = dict(reversed(policy.children.items()))
    shared.configure("class-map type qos match-any STORAGE", "match dscp 26")
    shared.configure("class-map type qos match-any ROCE_TUI_DSCP_48", "no match dscp 48", "match dscp 47")
    commission(shared, intent([20], PortConfig()))
    assert [shared.queue_of(20, dscp) for dscp in (26, 48, 10)] == [3, 6, 2]


def test_ports_may_differ_in_all_but_their_lossless_priorities(switch):
    start, wanted = switch.snapshot(), intent()
    wanted.qos[TWO] = Qos(pfc=[3, 4])
    assert "differ in `pfc`" in blocks(switch, wanted)
    wanted.qos[TWO] = Qos(dscp=24, ecn="keep")
    done = commission(switch, wanted)
    assert [(switch.queue_of(port, 24), switch.marks(port, 3)) for port in (1, 2)] == [(0, True), (3, False)]
    undo(switch, wanted, done)
    assert switch.snapshot() == start


def test_what_later_users_need_stays_at_rollback(switch):
    wanted = intent(gateways=[Network(name="a", vlan=100, subnet=IPv4Network("10.0.0.0/24"), gateway="10.0.0.1")])
    done = commission(switch, wanted)
    commission(switch, intent([9], PortConfig()))
    switch.configure("vlan 30", "interface Vlan30", "ip address 10.3.0.1/24", "no shutdown")
    reasons = {s.name: s.undo.needs.get("conflict") for s in settings(switch, wanted).values()}
    assert reasons["network-qos"] == "Ethernet1/9 also relies on it"
    undo(switch, wanted, done)
    assert (switch.queue_of(9, 26), switch.queue_of(1, 26), list(switch.gateways())) == (3, 0, [30])


def test_keep_changes_nothing(shared):
    kept = intent([1], PortConfig(), **dict.fromkeys(Qos.model_fields, "keep"))
    assert [setting.name for setting in read(shared).qos_settings(kept) if setting.managed] == []


def test_link_level_pause_goes_before_pfc_and_a_routed_mtu_comes_back(switch):
    switch.configure(f"interface {ONE}", "flowcontrol receive on", "mtu 9100")
    start = switch.snapshot()
    done = commission(switch, intent())
    assert (switch.lossless(1), switch.mtu(1)) == ({3}, 9216)
    undo(switch, intent(), done)
    assert switch.snapshot() == start


def test_a_model_whose_ports_start_switched():
    class Switched(NxosSwitch):
        ports_start_switched, ports_start_shut = True, False

    switch = Switched("sw1", 4)
    start, port = switch.snapshot(), read(switch).ports[ONE]
    assert (port.mode, port.untagged, port.enabled.value) == ("access", 1, True)
    wanted = intent(wish=PortConfig(tagged=(100,)))
    switch.configure("vlan 20")
    done = commission(switch, wanted)
    assert (switch.vlan_of(1, 100), switch.vlan_of(1, 20)) == (100, None)
    undo(switch, wanted, done)
    switch.configure("no vlan 20")
    assert switch.snapshot() == start


def test_pfc_without_a_no_drop_class_for_the_queue_is_not_pfc(switch):
    switch.configure("policy-map type network-qos ODD", NQ5, "pause pfc-cos 3")
    switch.configure("system qos", "service-policy type network-qos ODD")
    switch.configure(f"interface {ONE}", "priority-flow-control mode on")
    assert "(8)" in switch.cli().run("show interface priority-flow-control")
    assert read(switch).pfc(ONE).value == []
    assert "has `pause pfc-cos 3`" in blocks(switch, intent())


@pytest.mark.parametrize(
    ("prepare", "wanted", "reason"),
    [
        (lambda s: setattr(s, "model", "Nexus 5596"), intent(), "not a Nexus 9000"),
        (lambda s: s.inject_fault("staged", 1), intent(), "session acl-change"),
        (lambda s: [s.cli().run(f"checkpoint c{n}") for n in range(10)], intent(), "no room for a checkpoint"),
        (lambda s: s.interface(1).put("inherit port-profile", "P"), intent(), "port-profile P"),
        (lambda s: s.interface(1).put(IN, "GONE"), intent(), "not in the running configuration"),
        (
            lambda s: s.running.open("policy-map type queuing SITE_OUT").open(Q2).put("a", "; reload"),
            intent(),
            "copied",
        ),
        (lambda s: s.running.put("priority-flow-control override-interface mode", "off"), intent(), "every port"),
        (lambda s: s.configure("system jumbomtu 4000"), intent(), "`system jumbomtu` is 4000"),
        (lambda s: None, intent(wish=PortConfig(4000)), "reserves"),
        (lambda s: None, intent(cnp={"priority": 5}), "strict queues"),
    ],
)
def test_refusals(shared, prepare, wanted, reason):
    assert blocks(shared, intent()).strip() == ""
    prepare(shared)
    assert reason in blocks(shared, wanted)


def test_four_queues_refuse_qos_and_not_vlans(switch):
    switch.queues = 4
    reading = read(switch)
    assert all("four queues" in setting.blocked for setting in reading.qos_settings(intent()))
    assert not any(setting.blocked for setting in reading.vlan_settings(intent()))


def test_unknown_queues_are_not_assumed(switch):
    reading = read(switch, lambda line, output: "" if "policy-map" in line or "queuing" in line else output)
    assert all("could not be read" in setting.blocked for setting in reading.qos_settings(intent()))
    assert not reading.marks_ecn(ONE, 3).known


def test_lldp_is_left_off_and_said_to_be(switch):
    commission(switch, intent())
    assert [finding.id for finding in read(switch).vlan_findings(intent())] == ["lldp-off"]
    switch.configure("feature lldp")
    assert read(switch).vlan_findings(intent()) == []


@pytest.mark.parametrize("own_policy", [False, True])
def test_the_shaper_is_unseen_by_the_other_settings_and_leaves_nothing(shared, own_policy):
    if own_policy:
        shared.configure("policy-map type queuing SITE_OUT", Q3, "shape min 0 mbps max 80000 mbps")
        shared.configure(f"interface {ONE}", f"{OUT} SITE_OUT")
    commission(shared, intent())
    start, limit = shared.snapshot(), read(shared).shaper(ONE, 3, 25)
    assert limit.before == (80 if own_policy else None)
    shared.configure(*map(str, limit.move(limit.before, limit.wanted)))
    assert (shared.shaped(1, 3), shared.shaped(1, 2), shared.marks(1, 3)) == (25, math.inf, True)
    assert shared.shaped(2, 3) > 25 and unmet(shared, intent()) == []
    assert [finding.id for finding in read(shared).qos_findings(intent())] == ["rate-limited"]
    again = read(shared).shaper(ONE, 3, 25)
    assert again.met and again.key == limit.key
    shared.configure(*map(str, again.move(again.before, limit.before)))
    assert shared.snapshot() == start


@pytest.mark.parametrize(
    "typed",
    [
        ["interface Vlan100"],
        [f"interface {ONE}", "switchport access vlan 100"],
        [f"interface {ONE}", "switchport", "mtu 9000"],
        [f"interface {ONE}", "priority-flow-control on"],
        [f"interface {ONE}", f"{IN} MISSING"],
        [f"interface {ONE}", "service-policy type network-qos X"],
        ["policy-map type qos X", "class MISSING"],
        ["policy-map type queuing X", "class type queuing c-out-8q-q0"],
        ["policy-map type queuing X", Q3, "random-detect minimum-threshold 150 kbytes ecn"],
        ["policy-map type queuing X", Q3, "bandwidth remaining percent 60", Q2, "bandwidth remaining percent 60"],
        ["policy-map type queuing X", Q3, "priority level 1", "system qos", f"{OUT} X"],
        ["policy-map type queuing X", "system qos", f"{OUT} X", "no policy-map type queuing X"],
        ["policy-map type queuing default-8q-out-policy"],
        ["show lldp neighbors detail"],
    ],
)
def test_the_simulator_refuses_the_last_line(switch, typed):
    cli = switch.cli()
    for line in ("configure terminal", *typed[:-1]):
        cli.run(line)
    with pytest.raises(Refused):
        cli.run(typed[-1])


def test_system_changes_need_consent(site, roce):
    lab, _, _ = site
    start, refused = state(lab), roce("apply", lab.path, *STEPS[:3])
    assert refused.code == 2 and "switch-wide" in refused.errors
    assert state(lab) == start


def test_a_line_rejected_in_mid_block_rolls_back_to_the_checkpoint(site, roce):
    lab, switch, manners = site
    start = state(lab)
    refuse(manners, "random-detect")
    failed = roce("apply", lab.path, *STEPS)
    assert failed.code == 1 and "random-detect" in failed.changes(status="failed")[0]["detail"]
    assert state(lab) == start
    behave(manners)
    switch.cli().run("checkpoint roce-tui-0badc0de")
    switch.cli().run("checkpoint theirs")
    assert roce("apply", lab.path, *STEPS).code == 0
    assert list(switch.checkpoints) == ["theirs"]


def test_nothing_is_sent_without_a_checkpoint(site, roce):
    lab, _, manners = site
    start = state(lab)
    refuse(manners, "checkpoint roce-tui")
    assert roce("apply", lab.path, *STEPS).code == 1
    assert state(lab) == start


def test_a_copy_that_lacks_a_line_is_never_attached(site, roce):
    lab, switch, manners = site
    switch.load_brownfield_config()
    start = state(lab)
    swallow(manners, "queue-limit")
    assert roce("apply", lab.path, *STEPS).code == 1
    assert f"{OUT} SITE_OUT" in lines(switch, "system qos")
    behave(manners)
    assert roce("rollback", *STEPS[2:]).code == 0
    assert state(lab) == start


def test_paging_banners_log_lines_and_slow_replies(site, roce):
    lab, switch, manners = site
    logged = []

    def disturb(line, output):
        if line == "show running-config":
            output += "\nbanner motd #\nERROR: authorised use only\ninterface Ethernet1/99\n#"
        if line not in logged:
            logged.append(line)
            log = "2026 Jan  5 09:00:00 sw1 %$ VDC-1 %$ %ETHPORT-5-IF_UP: Interface Ethernet1/1 is up\n"
            return output[: len(output) // 2] + log + output[len(output) // 2 :]
        return output

    manners.page_lines, manners.banner, manners.rewrite = 60, "Authorised use only #\n% of the time\n", disturb
    on(manners, "checkpoint roce-tui", lambda: time.sleep(0.2))
    applied = roce("apply", lab.path, *STEPS)
    assert (applied.code, applied.statuses) == (0, {"verified"}), applied.data
    assert switch.lossless(1) == {3} and switch.checkpoints == {}


def test_an_unexpected_question_is_answered_no(site, roce):
    lab, switch, manners = site
    manners.questions["switchport"] = "This will remove the configuration. Continue? (y/n) [n] "
    failed = roce("apply", lab.path, *STEPS)
    assert failed.code == 1 and "answered no" in str(failed.changes(status="failed"))
    assert not switch.is_switched(1) and switch.lossless(1) == set() and switch.checkpoints == {}


def test_a_copy_for_our_ports_alone_is_applied_and_rolled_back(site, roce):
    lab, switch, _ = site
    switch.load_brownfield_config()
    switch.configure("policy-map type queuing SITE_OUT", Q0, "bandwidth remaining percent 60")
    switch.configure(f"interface {ONE}", "mtu 9100", f"{IN} SITE_IN")
    start = state(lab)
    assert roce("apply", lab.path, *STEPS).code == 2
    assert roce("apply", lab.path, *STEPS[:-1], "switch-wide,conflict").statuses == {"verified"}
    assert (switch.marks(1, 3), switch.marks(20, 3), switch.queue_of(1, 10), switch.mtu(1)) == (True, False, 2, 9216)
    undone = roce("rollback", *STEPS[2:])
    assert (undone.code, undone.findings) == (0, set()), undone.data
    assert state(lab) == start
