"""A switch that is already lossless in its own way is kept, or that is offered, and it is then proven."""

from pathlib import Path

import pytest

from roce_tui.screens.app import Wizard
from roce_tui.simulator.lab import standard_site
from roce_tui.simulator.switches.sonic.switch import SonicSwitch
from roce_tui.switches.common import own_qos
from roce_tui.switches.wanted_config import switch_config
from tests.engine.support import edit, state
from tests.screens.driving import driving
from tests.switches import test_cumulus, test_sonic
from tests.switches.test_eos import INTERFACE, PORT, Bench
from tests.switches.test_eos_as_found import case, reading

ALL = ("--yes", "--allow", "all")
QOS = ("--steps", "switch-qos")
THEIR_ECN = {"min": "300KB", "max": "900KB", "probability": 30}


def planned(bench):
    switch = bench.read()
    return own_qos.plan(switch, switch_config(bench.profile, switch.spec, switch.find, switch.on_panel))


def ids(plan):
    return [found.id for found in plan.findings]


def unmet(plan):
    return {(setting.name, setting.port) for setting in plan.settings if not setting.met}


def noted(result, id):
    return [found for found in result.data["findings"] if found["id"] == id]


def with_profile(**qos):
    bench = Bench(**qos)
    bench.switch.as_found("service-profile")
    return bench


@pytest.mark.parametrize(
    ("name", "port", "unit"),
    [("amd_7388_service_profile", "Ethernet2/5/1", "2000 segments"), ("jericho_ai_profile", PORT, "320 microseconds")],
)
def test_published_roce_configurations_are_kept(name, port, unit):
    switch, intent = reading(case(name), port, {"vlan": "keep", "gateway": "keep"})
    assert (switch.queue_of(port, 26).value, switch.pfc(port).value, switch.marks_ecn(port, 3).value) == (3, [3], True)
    plan = own_qos.plan(switch, intent)
    assert (unmet(plan), ids(plan)) == (set(), ["switch-qos-kept"])
    assert any(line.startswith(f"ecn {port}") and unit in line for line in plan.findings[0].evidence)


@pytest.mark.parametrize(
    "lines",
    [["no priority-flow-control"], ["qos trust cos"], ["uc-tx-queue 3", "no random-detect ecn minimum-threshold"]],
)
def test_a_profile_that_is_not_lossless_is_still_refused(lines):
    bench = with_profile()
    bench.switch.configure("qos profile LOSSLESS", *lines)
    plan = planned(bench)
    assert ids(plan) == [] and any("the profile LOSSLESS" in s.blocked for s in plan.settings if not s.met)


@pytest.mark.parametrize("qos", [{"dscp": 40}, {"priority": 4, "pfc": [4], "dscp": 32}, {"pfc": [3, 4]}])
def test_lossless_for_other_traffic_is_not_enough(qos):
    assert ids(planned(with_profile(**qos))) == []


def test_a_port_without_the_profile_is_set_up_beside_one_that_keeps_it():
    bench = with_profile()
    bench.switch.interface(2).put("service-profile", None)
    plan = planned(bench)
    assert {port for _, port in unmet(plan)} == {"Ethernet2/1", None} and ("pfc", "Ethernet2/1") in unmet(plan)
    assert ids(plan) == ["switch-qos-kept"] and PORT in plan.findings[0].summary


def test_a_queue_that_cannot_be_read_is_offered_and_not_kept_unasked():
    bench = with_profile()
    for port in (1, 2):
        bench.switch.interface(port).put("traffic-policy input", "TP")
    assert ids(planned(bench)) == ["switch-already-lossless"]


def test_a_pending_session_neither_keeps_a_switch_nor_stops_it_being_kept():
    theirs, profiled = Bench(ecn=THEIR_ECN), with_profile()
    theirs.apply()
    theirs.profile = profiled.profile
    for bench in (theirs, profiled):
        bench.switch.inject_fault("staged", 1)
    assert (ids(planned(theirs)), ids(planned(profiled))) == (["switch-already-lossless"], ["switch-qos-kept"])


@pytest.mark.parametrize("conditions", [["service-profile", "voq"], ["voq", "service-profile"]])
def test_a_jericho_switch_can_have_the_profile_too(conditions):
    bench = Bench()
    for condition in conditions:
        bench.switch.as_found(condition)
    assert "400 microseconds" in str(planned(bench).findings[0].evidence)


def test_hand_made_buffers_on_sonic_are_kept():
    switch = SonicSwitch("sw1", 24)
    switch.use_traditional_buffers()
    switch.write("BUFFER_PROFILE|long_haul", {"pool": "ingress_lossless_pool", "size": "900000", "xoff": "880000"})
    switch.write("BUFFER_PG|Ethernet0|3-4", {"profile": "long_haul"})
    plan = own_qos.plan(test_sonic.read(switch), test_sonic.wanting(dscp=3))
    assert (unmet(plan), ids(plan)) == (set(), ["switch-qos-kept"])


def test_a_hand_made_pool_on_cumulus_is_offered_only_with_pfc():
    lines = ["qos traffic-pool mine memory-percent 50", "qos mapping default-global trust l3"]
    pfc = [f"qos pfc default-global {line}" for line in ("switch-priority 3", "rx enable", "tx enable")]
    assert ids(planned(test_cumulus.Bench(*lines, ecn="keep"))) == []
    assert ids(planned(test_cumulus.Bench(*lines, *pfc, ecn="keep"))) == ["switch-already-lossless"]


def test_a_service_profile_replays_to_lossless_and_is_left_as_it_was(make_lab, roce):
    lab = make_lab(standard_site(2, "eos"))
    lab.as_found(["service-profile"])
    start, done = state(lab), roce("replay", lab.path, *ALL)
    assert (done.code, done.data["verdict"], done.findings) == (0, "lossless", set())
    assert not done.changes(step="switch-qos") and "400 segments" in str(noted(done, "switch-qos-kept"))
    report = Path(done.data["report"]["html"]).read_text()
    assert "The QoS of sw1 was kept as it was found" in report and "400 segments" in report
    assert roce("check", lab.path).code == 0
    assert roce("rollback", *ALL).code == 0
    assert state(lab) == start


def set_up_by_its_owner(make_lab, roce, platform, monkeypatch, tmp_path):
    """With other ECN thresholds, and with no run on record."""
    lab = make_lab(standard_site(2, platform))
    ours = lab.profile.as_data()["qos"]
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("ROCE_TUI_HOME", str(tmp_path / "another-laptop"))
        edit(lab, qos=ours | {"ecn": THEIR_ECN})
        assert roce("apply", lab.path, "--steps", "switch-qos,switch-vlan", *ALL).code == 0
    edit(lab, qos=ours)
    return lab


@pytest.mark.parametrize("platform", ["eos", "nxos", "cumulus", "sonic", "inspur"])
def test_other_thresholds_differ_until_the_profile_keeps_them(make_lab, roce, platform, monkeypatch, tmp_path):
    lab = set_up_by_its_owner(make_lab, roce, platform, monkeypatch, tmp_path)
    differs = roce("check", lab.path, *QOS)
    assert differs.code == 1 and "`qos: keep`" in noted(differs, "switch-already-lossless")[0]["fix"]
    edit(lab, lambda data: data["switches"][0].update(qos="keep"))
    kept = roce("check", lab.path, *QOS)
    assert (kept.code, kept.changes()) == (0, []) and noted(kept, "switch-qos-kept")[0]["evidence"]
    lab.fabric.switches["sw1"].inject_fault("no-pfc", 1)
    broken = roce("apply", lab.path, *QOS, *ALL)
    assert (broken.code, broken.changes()) == (1, []) and "`qos: keep`" in noted(broken, "switch-pfc-off")[0]["fix"]


def test_the_refusal_names_the_key_and_our_own_values_are_never_offered(make_lab, roce, monkeypatch, tmp_path):
    lab = set_up_by_its_owner(make_lab, roce, "eos", monkeypatch, tmp_path)
    refused = roce("apply", lab.path, *QOS, "--yes")
    assert refused.code == 2 and "`qos: keep`" in refused.errors
    assert roce("apply", lab.path, *QOS, "--yes", "--allow", "conflict").statuses == {"verified"}
    edit(lab, lambda data: data["qos"].update(ecn=THEIR_ECN))
    changed = roce("plan", lab.path, *QOS)
    assert changed.changes(setting="ecn") and changed.data["findings"] == []
    edit(lab, lambda data: data["qos"].update(ets=[10, "strict", 10, 50, 10, 20, "strict", "strict"]))
    assert roce("plan", lab.path, *QOS).changes(setting="scheduling", status="failed")


async def test_one_key_keeps_it_in_the_wizard(make_lab):
    lab = make_lab(standard_site(2, "eos"))
    switch = lab.fabric.switches["sw1"]
    ecn = "random-detect ecn minimum-threshold 20 segments maximum-threshold 90 segments"
    pfc = ("priority-flow-control on", "priority-flow-control priority 3 no-drop")
    for interface in (INTERFACE, "interface Ethernet2/1"):
        switch.configure(interface, "qos trust dscp", *pfc, "uc-tx-queue 3", ecn)
    start = switch.snapshot()
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.open("switch-qos")
        assert wizard.page.status == "planned" and "Keep the switch's own QoS" in wizard.words
        await wizard.press("k")
        assert (wizard.page.status, wizard.page.headline) == ("verified", "Nothing to change")
        assert wizard.app.steps.state.data["switches"][0]["qos"] == "keep"
    assert switch.snapshot() == start
