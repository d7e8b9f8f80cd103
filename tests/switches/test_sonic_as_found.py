"""Real SKUs' tables, hand-made buffers, other distributions, and an ASIC that refuses."""

import json
import re
import shlex
from copy import deepcopy
from pathlib import Path

import pytest

from roce_tui.profile.schema import Qos
from roce_tui.simulator.lab import standard_site
from roce_tui.simulator.model import Refused
from roce_tui.simulator.switches.sonic.model import CLEARED
from roce_tui.simulator.switches.sonic.switch import SonicSwitch
from roce_tui.switches.sonic import parsers
from roce_tui.switches.wanted_config import SwitchConfig
from roce_tui.traffic.verdict.marking import unlisted_bytes
from tests.engine.support import on
from tests.shared import shared_path
from tests.switches.test_sonic import APPLY, FIRST, apply, asking, read, refusals, unmet, wanting


def case(name):
    return shared_path(f"cases/switches/sonic_{name}").read_text()


def holding(name):
    """A simulated switch with these tables, which are also what its SKU's templates give."""
    tables = json.loads(case(f"{name}.json"))
    entries = {f"{t}|{key}": row or {"NULL": "NULL"} for t, rows in tables.items() for key, row in rows.items()}
    switch = SonicSwitch("sw1", len(tables["PORT"]))
    switch.names = dict(enumerate(tables["PORT"], 1))
    switch.db = {key: row for key, row in switch.db.items() if key.startswith("FLEX")} | entries
    switch.buffer_manager = tables["DEVICE_METADATA"]["localhost"]["buffer_model"]
    switch.asic = "mellanox" if "nvidia" in name else "broadcom"
    given = deepcopy({key: row for key, row in entries.items() if key.partition("|")[0] in CLEARED})
    switch.templates = {"buffers.json.j2": given, "buffers_dynamic.json.j2": given, "qos.json.j2": {}}
    for port in tables["PORT"]:  # the traditional buffer manager now adds the headroom
        switch.write(f"PORT|{port}", switch.db[f"PORT|{port}"])
    return switch


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("arista_7060x6_64pe_no_pool", "the switch has no lossless buffer pool"),
        ("dell_s5248f_shared_keys", "Ethernet0 has no lossless buffer for priority 3"),
        ("dell_z9432f_bracketed_refs", "the switch has no lossless buffer pool"),
        ("dell_z9664f_bracketed_pool", "BUFFER_PROFILE|egress_lossless_profile names its pool as [BUFFER_POOL|"),
        ("nvidia_sn5600_c256s1_zero_cable", "Ethernet0 has no cable length, or 0m"),
    ],
)
def test_a_sku_whose_own_templates_are_lossy_is_said_to_be_so(name, cause):
    switch = holding(name)
    (reason,) = {setting.blocked for setting in unmet(switch, wanting())} - {""}
    assert reason.startswith(cause) and "are like that, so loading them does not help" in reason
    assert "qos reload" not in reason and "upgrade" not in reason
    assert read(switch).pfc(FIRST).value == []


def test_objects_of_the_skus_templates_are_nobodys():
    switch = holding("arista_7060x6_o128s2_template_names")
    assert not any(setting.risk.needs for setting in unmet(switch, wanting()))
    switch.db["SCHEDULER|vendors"] = switch.templates["qos.json.j2"]["SCHEDULER|vendors"] = {"type": "DWRR"}
    switch.db["QUEUE|Ethernet0|1"] = {"scheduler": "vendors"}
    assert not any(setting.risk.needs for setting in unmet(switch, wanting()))
    apply(switch, wanting())


def test_the_factory_preset_is_prepared():
    switch = holding("factory_t1")
    switch.templates = SonicSwitch("sw1", 8).templates
    needs = {setting.name: set(setting.risk.needs) for setting in unmet(switch, wanting()) if setting.risk.needs}
    assert needs == {"QoS templates": {"switch-wide"}, "factory address": {"conflict"}}
    start, undo = switch.snapshot(), apply(switch, wanting())
    assert (switch.lossless(1), switch.vlan_of(1, None)) == ({3}, 100)
    undo()
    assert switch.snapshot() == start


@pytest.mark.parametrize("pfc", [[3], [3, 4], [4]])
def test_hand_made_headroom_needs_no_cable_length_and_is_left_alone(pfc):
    switch = holding("static_headroom_no_cable")
    buffers = {key: dict(row) for key, row in switch.db.items() if key.startswith("BUFFER_")}
    assert read(switch).pfc(FIRST).value == [3]
    apply(switch, wanting(priority=pfc[0], pfc=pfc))
    assert read(switch).pfc(FIRST).value == pfc
    assert {key: row for key, row in switch.db.items() if key.startswith("BUFFER_")} == buffers


def test_hand_made_qos_is_read_whatever_its_names_groups_and_keys():
    switch, ports = SonicSwitch("sw1", 2), "Ethernet0,Ethernet4"
    switch.clear_qos()
    switch.db |= {
        "BUFFER_POOL|in": {"type": "ingress"},
        "BUFFER_POOL|out": {"type": "egress"},
        "BUFFER_PROFILE|headroom": {"pool": "in", "xoff": "90000"},
        "BUFFER_PROFILE|roce": {"pool": "out"},
        "BUFFER_PG|Ethernet0|1": {"profile": "headroom"},
        f"BUFFER_QUEUE|{ports}|3": {"profile": "roce"},
        "DSCP_TO_TC_MAP|m": {"26": "3"},
        "TC_TO_QUEUE_MAP|m": {"3": "3"},
        "TC_TO_PRIORITY_GROUP_MAP|m": {"3": "1"},
        "PFC_PRIORITY_TO_PRIORITY_GROUP_MAP|m": {"3": "1"},
        "WRED_PROFILE|w": {"ecn": "ecn_green", "wred_green_enable": "true"},
        f"QUEUE|{ports}|3": {"wred_profile": "w"},
        "PORT_QOS_MAP|Ethernet0": {"pfc_enable": "3"},
        f"PORT_QOS_MAP|{ports}": dict.fromkeys(
            ("dscp_to_tc_map", "tc_to_queue_map", "tc_to_pg_map", "pfc_to_pg_map"), "m"
        ),
    }
    switch.db["PORT|Ethernet0"]["admin_status"] = "up"
    reading = read(switch)
    seen = reading.pfc(FIRST).value, reading.marks_ecn(FIRST, 3).value, reading.queue_of(FIRST, 26).value
    assert (seen, reading.qos_findings(wanting())) == (([3], True, 3), [])
    switch.counters[1].update(group_drops1=4, group_drops0=9)
    assert reading.read_counters([FIRST], asking(switch))[FIRST]["rx_discards.3"] == 4
    for key in ("BUFFER_POOL|in", "BUFFER_POOL|out", "BUFFER_PROFILE|roce", "PFC_PRIORITY_TO_PRIORITY_GROUP_MAP|m"):
        row = switch.db.pop(key)
        assert read(switch).pfc(FIRST).value == [], key
        switch.db[key] = row


def test_the_buffers_that_the_manual_shows_are_enough():
    switch = SonicSwitch("sw1", 1)
    switch.as_found("factory-l3")
    switch.templates.clear()
    page = (Path(__file__).parents[2] / "docs/switches/sonic.md").read_text()
    for line in re.findall(r"(?m)^sudo (sonic-db-cli .*)", page):
        switch.execute(shlex.split(re.sub("SIZE|XON|XOFF", "90000", line)), "")
    apply(switch, wanting())
    assert read(switch).pfc(FIRST).value == [3]


def test_enterprise_builds_are_refused():
    switch = SonicSwitch("sw1", 1)
    for switch.version in [*case("enterprise_build_versions.txt").split(), "SONiC-OS-4.1.1-Enterprise_Premium"]:
        assert "Enterprise SONiC" in read(switch).facts.refusal, switch.version


@pytest.mark.parametrize(
    ("version", "refusal", "consent"),
    [
        ("202505.912345-1a2b3c4d5", "", ""),
        ("master.0-dirty-20250101.101010", "", ""),
        ("20220531.27", "", ""),
        ("202311_RC.59-1a2b3c4d5_Internal", "", ""),
        ("202012.1234-1a2b3c4d5", "upgrade to 202111", ""),
        ("Edgecore-SONiC_20230420_055428_ec202111_370", "", "Edgecore's fork"),
        ("mybranch.0-1a2b3c4d5", "", "not a known community build"),
    ],
)
def test_builds_are_told_apart(version, refusal, consent):
    switch = SonicSwitch("sw1", 1)
    switch.version = version
    planned = unmet(switch, SwitchConfig({FIRST: Qos()}))
    assert all(refusal in s.blocked and bool(refusal) == bool(s.blocked) for s in planned)
    assert all(consent in s.risk.needs.get("conflict", "") and bool(consent) == bool(s.risk.needs) for s in planned)


def test_seven_queues_are_all_that_some_switches_list():
    counted = parsers.queue_counters(case("show_queue_counters_no_uc7.txt"), parsers.QUEUE_COLUMNS)["Ethernet248"]
    assert [name for name in counted if name.startswith("tx_bytes")] == [f"tx_bytes.{queue}" for queue in range(7)]
    switch = SonicSwitch("sw1", 1)
    switch.as_found("seven-queues")
    switch.counters[1].update(packets3=1000, packets7=2)
    assert unlisted_bytes(read(switch).read_counters([FIRST], asking(switch))[FIRST]) == 2 * 9216
    assert unlisted_bytes({"tx_packets_listed": 1000}) is None


def test_traffic_in_the_unlisted_queue_and_drops_in_the_lossless_group_are_not_passed(commissioned, roce):
    lab = commissioned(standard_site(2, "sonic"))
    lab.as_found(["seven-queues"])
    counters = lab.fabric.switches["sw1"].counters
    for host in lab.fabric.hosts.values():
        on(host, "ib_", lambda: [counters[port].update(packets7=10**7, group_drops3=1) for port in (1, 2)])
    result = roce("test", lab.path, "--yes")
    assert "not every other one could be read" in str(result.data["proof"]["missing"])
    assert "dropped as they entered" in str([f for f in result.data["findings"] if f["id"] == "switch-drops"])


@pytest.mark.parametrize(
    ("version", "refused", "failed"),
    [
        ("202411.1-a", "WRED_PROFILE|ROCE_TUI", {"own WRED_PROFILE", "orchagent"}),
        ("202505.1-a", "DSCP_TO_TC_MAP|ROCE_TUI", {"own DSCP_TO_TC_MAP"}),
    ],
)
def test_an_object_that_the_asic_refuses_is_not_verified_or_bound(make_lab, roce, version, refused, failed):
    lab = make_lab(standard_site(2, "sonic"))
    switch = lab.fabric.switches["sw1"]
    start, switch.version, switch.asic_refuses = deepcopy(switch.db), version, lambda key, _: key.startswith(refused)
    result = roce("apply", lab.path, *APPLY)
    assert (result.code, {change["setting"] for change in result.changes(status="failed")}) == (1, failed)
    assert switch.db["PORT_QOS_MAP|Ethernet0"] == start["PORT_QOS_MAP|Ethernet0"]
    assert (roce("rollback", "--yes").code, switch.db) == (0, start)


@pytest.mark.parametrize("refused", ["SCHEDULER|ROCE_TUI", "PORT_QOS_MAP|Ethernet0"])
def test_what_is_in_config_db_and_not_in_the_asic_is_not_met(refused):
    switch = SonicSwitch("sw1", 1)
    apply(switch, wanting())
    switch.version, switch.asic_refuses = "202505.1-a", lambda key, _: key.startswith(refused)
    assert "the ASIC has" in refusals(switch, wanting())
    assert read(switch).pfc(FIRST).value == sorted(switch.lossless(1))


def test_each_config_line_that_is_sent_has_a_help_that_changes_nothing():
    switch = SonicSwitch("sw1", 2)
    switch.as_found("factory-l3")
    start, planned = switch.snapshot(), unmet(switch, wanting())
    lines = [line for s in planned if s.move for line in (*s.move(s.before, s.wanted), *s.move(s.wanted, s.before))]
    sent = [list(line.argv) for line in lines if line.argv[0] == "config"]
    assert {argv[1] for argv in sent} >= {"qos", "vlan", "interface"}
    for argv in sent:
        assert switch.execute([*argv, "--help"], "").startswith(f"Usage: {' '.join(argv[:3])} ")
    assert switch.snapshot() == start


def test_a_group_lists_its_commands_as_click_does_and_refuses_another():
    switch = SonicSwitch("sw1", 1)
    assert switch.execute(["config", "vlan", "member", "--help"], "") == (
        "Usage: config vlan member [OPTIONS] COMMAND [ARGS]...\n\n"
        "Options:\n  -?, -h, --help  Show this message and exit.\n\n"
        "Commands:\n  add  Add VLAN member\n  del  Delete VLAN member\n"
    )
    with pytest.raises(Refused, match='No such command "jumbo"'):
        switch.execute(["config", "interface", "jumbo", FIRST, "--help"], "")
