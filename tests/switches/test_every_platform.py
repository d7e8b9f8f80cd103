"""What holds on every platform whose output is known. The simulator is asked directly, not through the driver."""

import pytest

from roce_tui.engine import collect
from roce_tui.profile.load import validate_profile
from roce_tui.simulator.lab import standard_site
from roce_tui.simulator.model import Refused
from roce_tui.steps import catalog
from roce_tui.switches.registry import DRIVEN, PLATFORMS
from tests.engine.support import apply, behave, edit, engine_for, state

pytestmark = pytest.mark.parametrize("platform", [name for name in DRIVEN if PLATFORMS[name].signature])
SWITCH_STEPS = ("--steps", "switch-qos,switch-vlan")
AGREED = ("--yes", "--allow", "switch-wide")


@pytest.fixture
def site(make_lab, platform):
    def make(hosts=2, furnished=True, change=lambda data: None):
        data = standard_site(hosts, platform).as_data()
        change(data)
        lab = make_lab(validate_profile(data))
        if furnished:
            lab.fabric.switches["sw1"].load_brownfield_config()
        return lab, lab.fabric.switches["sw1"]

    return make


def tagged(data):
    data["networks"][0]["tagged"] = True


def read(lab):
    with engine_for(lab.profile) as engine:
        return engine.read_site(catalog.select(["switch-qos"])).switches["sw1"]


def test_replay_reaches_lossless_and_rollback_restores_a_shared_switch(site, roce):
    lab, switch = site(hosts=3, change=tagged)
    start = state(lab)
    replayed = roce("replay", lab.path, *AGREED)
    assert (replayed.code, replayed.data["verdict"], replayed.findings) == (0, "lossless", set()), replayed.data
    assert replayed.statuses == {"verified"}
    assert (switch.vlan_of(3, 20), switch.vlan_of(3, 100), switch.vlan_of(3, 30)) == (20, 100, None)
    assert (switch.vlan_of(1, 100), switch.vlan_of(1, 20)) == (100, None)
    assert (switch.vlan_of(20, None), switch.queue_of(20, 10), switch.queue_of(3, 10)) == (20, 2, 2)
    assert switch.gateways()[20][0] == "172.20.0.1/24"
    assert roce("plan", lab.path).data["changes"] == []
    undone = roce("rollback", *AGREED)
    assert (undone.code, undone.findings) == (0, set()), undone.data
    assert state(lab) == start


def test_a_new_switch_is_set_up_one_step_at_a_time_and_back(site, roce):
    lab, switch = site(furnished=False)
    start = state(lab)
    for step in ("switch-qos", "switch-vlan"):
        applied = roce("apply", lab.path, "--steps", step, *AGREED)
        assert (applied.code, applied.statuses) == (0, {"verified"}), applied.data
    assert (switch.queue_of(1, 26), switch.queue_of(1, 48), switch.lossless(1)) == (3, 6, {3})
    assert switch.marks(1, 3) and switch.is_strict(1, 6) and not switch.is_strict(1, 3)
    assert switch.is_enabled(1) and switch.mtu(1) >= 9000 and switch.vlan_of(1, None) == 100
    assert switch.gateways()[100][0] == "10.0.0.1/24" and switch.gateways()[100][1] >= 9000
    assert [roce("rollback", *AGREED).code for _ in range(2)] == [0, 0]
    assert state(lab) == start


def test_another_dscp_is_classified(site, roce):
    lab, switch = site(change=lambda data: data["qos"].update(dscp=40))
    assert roce("apply", lab.path, *SWITCH_STEPS, *AGREED).code == 0
    assert (switch.queue_of(1, 40), switch.queue_of(20, 10)) == (3, 2)
    assert read(lab).queue_of(switch.names[1], 40).value == 3


def test_planning_changes_nothing_and_detects_the_platform(site, roce, platform):
    lab, _ = site()
    start, stated = state(lab), roce("plan", lab.path)
    edit(lab, lambda data: data["switches"][0].update(platform="auto"))
    assert roce("plan", lab.path).changes(device="sw1") == stated.changes(device="sw1") != []
    edit(lab, lambda data: data["switches"][0].update(platform="eos" if platform == "nxos" else "nxos"))
    assert f"set `platform: {platform}`" in roce("apply", lab.path, *SWITCH_STEPS, *AGREED).errors
    assert state(lab) == start


def test_ports_are_described(site, roce):
    lab, switch = site()
    assert roce("apply", lab.path, "--steps", "switch-qos,switch-vlan,ip", *AGREED).code == 0
    reading, nic = read(lab), lab.fabric.hosts["node1"].ports[0]
    port, trunk = reading.ports[reading.find("1")], reading.ports[reading.find("3")]
    assert (port.name, port.mode, port.untagged, port.group) == (switch.names[1], "access", 100, None)
    assert (port.enabled.value, port.link.value, port.speed.value) == (True, True, 100)
    assert port.optic.value and reading.macs[nic.mac] == port.name
    assert (trunk.mode, 20 in trunk.tagged, trunk.link.value) == ("trunk", True, False)
    assert reading.description.known and reading.facts.vlan_addresses[20] == ["172.20.0.1/24"]
    nic.host.speaks_lldp = True
    assert read(lab).ports[port.name].neighbour.system == "node1"


@pytest.mark.parametrize("what", ["no-pfc", "no-ecn", "no-trust", "mtu-1500", "shutdown"])
def test_drift_is_seen_and_mended(site, roce, what):
    lab, switch = site(furnished=False)
    assert roce("apply", lab.path, *SWITCH_STEPS, *AGREED).code == 0
    switch.inject_fault(what, 2)
    reading, name = read(lab), switch.names[2]
    assert reading.pfc(name).value == sorted(switch.lossless(2))
    assert reading.marks_ecn(name, 3).value == switch.marks(2, 3)
    assert reading.queue_of(name, 26).value == switch.queue_of(2, 26)
    mended = roce("apply", lab.path, *SWITCH_STEPS, "--yes", "--allow", "switch-wide,conflict")
    assert (mended.code, mended.statuses) == (0, {"verified"}), mended.data
    assert (switch.lossless(2), switch.marks(2, 3), switch.queue_of(2, 26)) == ({3}, True, 3)
    assert switch.is_enabled(2) and switch.mtu(2) >= 9000


def test_speed_and_fec_are_set_and_restored(site, roce):
    lab, switch = site(change=lambda data: data["hosts"][0]["ports"][0].update(speed=100, fec="rs"))
    switch.inject_fault("speed-40", 1)
    switch.inject_fault("fec-off", 1)
    start, port = state(lab), read(lab).ports[switch.names[1]]
    assert (port.forced_speed.value, port.fec.value) == (40, "off")
    assert roce("apply", lab.path, "--steps", "switch-vlan", *AGREED).statuses == {"verified"}
    assert (switch.forced_speed(1), switch.fec(1)) == (100, "rs")
    assert roce("rollback", *AGREED).code == 0
    assert state(lab) == start


def test_a_member_of_a_port_channel_is_refused_before_any_change(site, roce):
    lab, switch = site()
    switch.inject_fault("bundle", 2)
    start, refused = state(lab), roce("apply", lab.path, *SWITCH_STEPS, *AGREED)
    assert refused.code == 1 and "belongs to" in str(refused.changes(status="failed"))
    assert state(lab) == start


def test_a_line_refused_in_mid_batch_leaves_nothing_after_rollback(site, roce):
    lab, _ = site()
    start, manners = state(lab), lab.manners["sw1"]

    def refuse_the_address(line):
        if "10.0.0.1/24" in line:
            raise Refused("% Invalid input")

    manners.interfere = refuse_the_address
    failed = roce("apply", lab.path, *SWITCH_STEPS, *AGREED)
    assert failed.code == 1 and "failed" in failed.statuses
    behave(manners)
    roce("rollback", *AGREED)
    assert state(lab) == start


def test_counters_are_read_for_each_queue(site):
    lab, switch = site()
    switch.counters[2].update(bytes3=4096000, packets3=1000, drops3=7, pauses_sent3=11, pauses_received3=13)
    with engine_for(lab.profile, "switch-wide") as engine:
        apply(engine, "switch-qos", "switch-vlan")
        reading, name = engine.site.switches["sw1"], switch.names[2]
        counted = collect.read(engine.sessions, "sw1", lambda ask: reading.read_counters([name], ask))[name]
    wanted = {"tx_bytes.3": 4096000, "discards.3": 7, "pauses_sent.3": 11, "pauses_received.3": 13, "rx_discards": 0}
    assert wanted.items() <= counted.items()
    assert all(counted[f"tx_bytes.{queue}"] == 0 for queue in (0, 1, 2, 4, 5, 6, 7))
