"""What each adapter is asked to run, and what is refused."""

from dataclasses import replace
from pathlib import Path

import pytest

from roce_tui.cli.lab import commission
from roce_tui.diagnose.diagnosis import examine
from roce_tui.profile.congestion import TUNABLES
from roce_tui.profile.load import InvalidProfile
from roce_tui.simulator.lab import standard_site
from roce_tui.simulator.model import ADAPTERS
from roce_tui.simulator.programs.system import reboot
from roce_tui.steps import congestion
from tests.engine.support import apply, edit, engine_for, lone_host, record, roll_back, site, state, swallow

PCP = {"network": {"tagged": True}, "qos": {"trust": "pcp"}}


def port_of(lab, host="node1"):
    return lab.fabric.hosts[host].ports[0]


def refit(lab, host, adapter):
    port = port_of(lab, host)
    port.adapter, port.next_flags = adapter, {}
    port.__post_init__()
    reboot(port.host)
    port.host.back_at = 0


@pytest.mark.parametrize("shape", [PCP, {}], ids=["tagged", "untagged"])
@pytest.mark.parametrize("asked", [{"algorithm": "dcqcn"}, {"dcqcn": {"rpg_gd": 10}}])
def test_dcqcn_on_a_connectx3_is_refused_before_any_change(make_lab, roce, shape, asked):
    lab = make_lab(site(congestion=asked, **shape))
    refit(lab, "node2", ADAPTERS["cx3pro"])
    before = state(lab)
    result = roce("apply", lab.path, "--yes", "--allow", "all")
    (finding,) = (found for found in result.data["findings"] if found["id"] == "dcqcn-unsupported")
    assert (result.code, finding["device"]) == (1, "node2")
    assert "trust: pcp" in finding["fix"]
    assert state(lab) == before
    assert "planned" not in result.statuses


@pytest.mark.parametrize(
    "adapter", [ADAPTERS["cx6"], replace(ADAPTERS["cx6dx"], firmware="22.36.1010")], ids=["model", "firmware"]
)
def test_ztr_needs_both_ends(make_lab, roce, adapter):
    lab = make_lab(site(congestion={"algorithm": "ztr"}))
    refit(lab, "node2", adapter)
    before = state(lab)
    result = roce("apply", lab.path, "--yes", "--allow", "all")
    assert (result.code, state(lab)) == (1, before)
    assert [f["device"] for f in result.data["findings"] if f["id"] == "ztr-unsupported"] == ["node2"]


def test_the_firmware_is_reset_only_by_consent_and_once_for_a_card(make_lab, roce):
    ports = [{"pci": "0000:3b:00.0"}, {"pci": "0000:3b:00.1"}]
    lab = make_lab(lone_host(ports, congestion={"algorithm": "ztr"}))
    host, before = lab.fabric.hosts["node1"], state(lab)
    refused = roce("apply", lab.path, "--yes")
    assert (refused.code, state(lab)) == (2, before)
    assert "no rollback restores" in refused.errors
    sent = record(host)
    assert roce("apply", lab.path, "--yes", "--allow", "reboot").code == 0
    assert sum("fwreset" in line and line.endswith(" reset") for line in sent) == 1
    assert [port.congestion_control for port in host.ports] == ["ztr", "ztr"]


@pytest.mark.parametrize("via", ["direct", "dms"])
def test_no_card_is_reset_for_an_algorithm_that_nothing_can_select(make_lab, roce, via):
    lab = make_lab(lone_host(congestion={"algorithm": "ztr", "via": via}))
    host = lab.fabric.hosts["node1"]
    host.missing_tools.add("mlxreg")
    host.dmsd, before = None, state(lab)
    result = roce("apply", lab.path, "--yes", "--allow", "reboot", "--steps", "congestion")
    assert (result.code, result.changes(setting="cc-firmware")[0]["status"]) == (1, "failed")
    assert state(lab) == before


def test_a_register_write_that_does_not_take_fails(make_lab, roce):
    lab = make_lab(lone_host(congestion={"algorithm": "ztr"}), nic="cx7")
    swallow(lab.fabric.hosts["node1"], "cmd_type=2")
    result = roce("apply", lab.path, "--yes")
    assert (result.code, result.changes(setting="algorithm")[0]["status"]) == (1, "failed")
    assert "ztr-off" in result.findings


@pytest.mark.parametrize("obstacle", ["no mlxreg", "another algorithm"])
def test_ztr_is_never_claimed_unseen(make_lab, roce, obstacle):
    lab = make_lab(lone_host(congestion={"algorithm": "ztr"}), nic="cx7")
    if obstacle == "no mlxreg":
        lab.fabric.hosts["node1"].missing_tools.add("mlxreg")
    else:
        port_of(lab).flags["USER_PROGRAMMABLE_CC"], port_of(lab).state.slots[15] = True, False
    result = roce("apply", lab.path, "--yes", "--steps", "congestion")
    assert (result.code, result.changes(setting="algorithm")[0]["status"]) == (1, "failed")


def test_auto_takes_what_every_port_has(make_lab, roce):
    lab = make_lab(site(**PCP), stack="ofed")
    refit(lab, "node2", ADAPTERS["cx3pro"])
    assert roce("apply", lab.path, "--yes", "--allow", "reboot").code == 0
    assert port_of(lab).state.dcqcn == {"rp": set(), "np": set()}
    alone = roce("apply", lab.path, "--yes", "--limit", "node1", "--steps", "congestion")
    assert alone.statuses == {"deferred"}
    assert 3 not in port_of(lab).state.dcqcn["rp"]


def test_auto_resets_no_firmware_and_leaves_ztr_where_every_port_runs_it(make_lab, roce):
    assert roce("plan", make_lab(nic="cx6dx").path, "--steps", "congestion").data["changes"] == []
    lab = make_lab(nic="cx7")
    port_of(lab).state.slots[15] = False
    assert [c["device"] for c in roce("plan", lab.path, "--steps", "congestion").data["changes"]] == ["node1"]
    port_of(lab, "node2").state.slots[15] = False
    assert roce("plan", lab.path, "--steps", "congestion").data["changes"] == []


@pytest.mark.parametrize(("stack", "folder"), [("ofed", "/ecn/roce_"), ("inbox", "/cc_params/")])
def test_only_what_is_named_changes(make_lab, roce, stack, folder):
    tuning = {"rpg_gd": 10, "clamp_tgt_rate_after_time_inc": 0, "min_time_between_cnps": 0}
    lab = make_lab(lone_host(congestion={"dcqcn": tuning}, qos={"cnp": {"dscp": 56, "priority": 7}}), stack=stack)
    port = port_of(lab)
    port.state.tuning["rp_ai_rate"], port.state.dcqcn["rp"] = 77, {3, 5}
    before = dict(port.state.tuning)
    result = roce("apply", lab.path, "--yes", "--steps", "congestion")
    assert result.code == 0
    assert all(folder in line for change in result.data["changes"] for line in change["commands"])
    changed = {"rp_gd": 10, "rp_clamp_tgt_rate_ati": 0, "np_min_time_between_cnps": 0}
    assert port.state.tuning == before | changed | {"np_cnp_dscp": 56, "np_cnp_prio": 7}
    assert port.state.dcqcn["rp"] == {3, 5}


def test_cnps_that_follow_the_marked_packet_are_put_right_and_back(make_lab, roce):
    lab = make_lab(lone_host(), stack="inbox")
    tuning = port_of(lab).state.tuning
    tuning["np_cnp_prio_mode"] = 1
    assert (roce("apply", lab.path, "--yes", "--steps", "congestion").code, tuning["np_cnp_prio_mode"]) == (0, 0)
    assert (roce("rollback", "--yes").code, tuning["np_cnp_prio_mode"]) == (0, 1)


@pytest.mark.parametrize(("stack", "code"), [("ofed", 0), ("inbox", 1)])
def test_roles_are_set_by_priority_where_the_driver_has_them(make_lab, roce, stack, code):
    lab = make_lab(lone_host(congestion={"dcqcn": {"sender": [3, 4], "receiver": "3"}}), stack=stack)
    assert roce("apply", lab.path, "--yes", "--steps", "congestion").code == code
    assert (port_of(lab).state.dcqcn == {"rp": {3, 4}, "np": {3}}) == (stack == "ofed")


def test_locked_debugfs_stops_only_what_is_named(make_lab, roce):
    lab = make_lab(lone_host(), stack="inbox")
    lab.fabric.hosts["node1"].debugfs = False
    result = roce("apply", lab.path, "--yes")
    assert result.code == 0
    assert "congestion-unchecked" in {found["id"] for found in result.data["findings"]}
    edit(lab, congestion={"dcqcn": {"rpg_gd": 10}})
    assert roce("apply", lab.path, "--yes").changes(setting="rpg_gd")[0]["status"] == "failed"


@pytest.mark.parametrize(
    ("top", "message"),
    [
        ({"congestion": {"dcqcn": {"rpg_gd": 12}}}, "rpg_gd: 12 is outside 10–11"),
        ({"congestion": {"dcqcn": {"rpg_time_reset": 131072}}}, "outside 0–131071 µs"),
        ({"congestion": {"dcqcn": {"rpg_ai_rat": 5}}}, "did you mean rpg_ai_rate"),
        ({"congestion": {"dcqcn": {"sender": [4]}}}, "leaves out priority 3"),
        ({"congestion": {"algorithm": "none", "dcqcn": {"receiver": [3]}}}, "lists priority 3"),
        ({"qos": {"trust": "pcp"}}, "an untagged packet has no PCP"),
        ({"congestion": {"dms": {"address": "node1:9339"}}}, "needs TLS"),
        ({"congestion": {"dms": {"password": "x"}}}, "dms.password_env"),
        ({"congestion": {"dms": {"paths": [{"path": "a", "type": "int", "value": 1}]}}}, "needs `via: dms`"),
        ({"congestion": {"via": "dms", "dms": {"paths": [{"path": "a", "type": "int", "value": "x"}]}}}, "type int"),
        ({"congestion": {"via": "dms", "dms": {"paths": [{"path": "a{{x}}", "type": "int", "value": 1}]}}}, "a path"),
    ],
)
def test_bad_values_are_refused_offline(top, message):
    with pytest.raises(InvalidProfile, match=message):
        lone_host(**top)


@pytest.mark.parametrize("stack", ["ofed", "inbox"])
def test_pcp_carries_verbs_and_rdma_cm_on_a_newer_adapter(make_lab, roce, stack):
    lab = make_lab(standard_site(2, nic="cx3pro"), nic="cx6", stack=stack)
    port = port_of(lab)
    port.state.dscp = {0: 0}
    result = roce("replay", lab.path, "--yes")
    assert (result.code, result.data["proof"]["reached"], result.findings) == (0, "priority", set())
    assert (port.state.dscp, port.host.netdevs["ens1np0.100"].egress) == ({}, {2: 3})
    port.host.netdevs["ens1np0.100"].egress = {}
    assert "traffic-unmarked" in roce("check", lab.path).findings


def test_mlx4_pfc_options_spare_a_port_that_the_profile_does_not_list(make_lab, roce):
    lab = make_lab(standard_site(2, nic="cx3pro"), nic="cx3pro", stack="inbox")
    commission(lab)
    host = lab.fabric.hosts["node1"]
    (path,) = (path for path in host.files if "modprobe.d" in path)
    assert "options mlx4_en pfctx=0x08 pfcrx=0x08\n" in host.files[path]
    host.ports.append(other := replace(host.ports[0], pci="0000:5e:00.0", ethernet_name="ens2", switch=None))
    host.load_port(other)
    assert roce("apply", lab.path, "--yes").code == 0
    assert path not in host.files


@pytest.mark.parametrize(
    "text",
    [
        "How do I enable DCQCN on a ConnectX-3 Pro?\nThe path /sys/class/net/eth2/ecn does not exist.\n",
        "# ibdev2netdev\nmlx4_0 port 1 ==> eth2 (Up)\n# ls /sys/class/net/eth2/ecn\n"
        "ls: cannot access '/sys/class/net/eth2/ecn': No such file or directory\n",
    ],
)
def test_a_paste_gives_the_same_answer(text):
    (finding,) = examine([("paste", text)]).findings
    assert (finding.id, finding.severity) == ("dcqcn-unsupported", "error")
    assert "trust: pcp" in finding.fix


def test_a_missing_folder_alone_may_only_be_the_distributions_driver():
    text = "mlx5_0 port 1 ==> eth2 (Up)\nls: cannot access '/sys/class/net/eth2/ecn': No such file or directory\n"
    assert examine([("paste", text)]).findings == []


def test_the_manual_lists_every_parameter():
    manual = (Path(__file__).parents[2] / "docs/congestion.md").read_text(encoding="utf-8")
    assert [name for name, t in TUNABLES.items() if f"| `{name}` | {t.limits} | {t.meaning} |" not in manual] == []


def test_what_a_reboot_brings_back_by_itself_is_persistent(make_lab, roce):
    lab = make_lab(lone_host(), nic="cx7", stack="inbox")
    result = roce("apply", lab.path, "--yes")
    assert (result.code, result.findings) == (0, set())


def shown(lab):
    with engine_for(lab.profile) as engine:
        return next(s.observed_text for s in engine.plan([congestion.STEP]).settings if s.name == "algorithm")


@pytest.mark.parametrize("top", [{"congestion": "keep"}, {"qos": {"priority": "keep"}}], ids=["algorithm", "priority"])
def test_roles_that_are_kept_are_still_shown(make_lab, roce, top):
    lab = make_lab(lone_host(**top))
    port_of(lab).state.dcqcn = {"rp": set(), "np": set()}
    assert shown(lab) == "PFC alone"
    assert ("dcqcn-off" in roce("check", lab.path, "--steps", "congestion").findings) == ("qos" in top)


@pytest.mark.parametrize(
    "then",
    [{"qos": {"priority": 4, "dscp": 34}}, {"congestion": {"algorithm": "ztr", "dcqcn": {"sender": list(range(8))}}}],
    ids=["priority", "algorithm"],
)
def test_roles_set_under_two_profiles_in_one_run_are_all_undone(make_lab, then):
    lab = make_lab(lone_host(congestion={"algorithm": "none"}), nic="cx7")
    before = state(lab)
    with engine_for(lab.profile) as engine:
        assert apply(engine, "congestion").achieved
        engine.sessions.use(edit(lab, **then))
        assert apply(engine, "congestion").achieved
        assert (roll_back(engine).achieved, state(lab)) == (True, before)


def with_own_algorithm(lab, host="node1"):
    port = port_of(lab, host)
    port.flags["USER_PROGRAMMABLE_CC"] = port.next_flags["USER_PROGRAMMABLE_CC"] = True
    return port


@pytest.mark.parametrize("algorithm", ["auto", "keep", "dcqcn"])
def test_a_programmed_algorithm_is_not_called_ztr(make_lab, roce, algorithm):
    lab = make_lab(lone_host(congestion={"algorithm": algorithm}), nic="cx7")
    port = with_own_algorithm(lab)
    port.state.slots[15] = False
    assert shown(lab).startswith("a programmed algorithm")
    assert (roce("apply", lab.path, "--yes").code, port.state.slots[15]) == (0, algorithm == "dcqcn")
    assert "PPCC" not in port.host.files["/etc/roce-tui/ens1np0.sh"]


def test_a_programmed_algorithm_at_one_end_stops_ztr_before_any_reset(make_lab, roce):
    lab = make_lab(site(congestion={"algorithm": "ztr"}), nic="cx6dx")
    with_own_algorithm(lab, "node2")
    before = state(lab)
    result = roce("apply", lab.path, "--yes", "--allow", "all")
    assert (result.code, state(lab)) == (1, before)
    assert [f["device"] for f in result.data["findings"] if f["id"] == "ztr-unsupported"] == ["node2"]


def test_slots_that_cannot_be_read_are_not_passed_over(make_lab, roce):
    lab = make_lab(lone_host(congestion={"algorithm": "dcqcn"}), nic="cx7")
    lab.fabric.hosts["node1"].missing_tools.add("mlxreg")
    assert "congestion-unchecked" in {found["id"] for found in roce("plan", lab.path).data["findings"]}


@pytest.mark.parametrize("own", [None, "options mlx4_core roce_mode=4\n"], ids=["lost", "stored elsewhere"])
def test_roce_v2_that_is_loaded_must_also_be_stored(make_lab, roce, own):
    lab = make_lab(standard_site(2, nic="cx3pro"), nic="cx3pro")
    host = lab.fabric.hosts["node1"]
    host.options["roce_mode"] = "4"
    host.files["/etc/modprobe.d/mlx4.conf"] = own or "# options mlx4_core roce_mode=2\n"
    host.files["/etc/modprobe.d/mlx4.conf.old"] = "options mlx4_core roce_mode=2\n"
    before, only = state(lab), ("--limit", "node1", "--steps", "driver")
    result = roce("apply", lab.path, "--yes", *only)
    assert (result.code, len(result.data["changes"])) == (0, 0 if own else 1)
    assert roce("plan", lab.path, *only).data["changes"] == []
    reboot(host)
    host.back_at = 0
    assert host.options["roce_mode"] == "4"
    assert own or (roce("rollback", "--yes").code, state(lab)["node1"]["files"]) == (0, before["node1"]["files"])


@pytest.mark.parametrize("via", ["direct", "dms"])
def test_the_other_port_of_a_card_is_undone_though_its_slots_go_with_the_firmware(make_lab, roce, via):
    networks = [
        {"name": "a", "subnet": "10.0.0.0/24", "congestion": {"algorithm": "ztr"}},
        {"name": "b", "subnet": "10.0.1.0/24", "congestion": {"algorithm": "none", "via": via}},
    ]
    ports = [{"pci": "0000:3b:00.0", "network": "a"}, {"pci": "0000:3b:00.1", "network": "b", "ip": "10.0.1.5"}]
    lab = make_lab(lone_host(ports, networks=networks), nic="cx6dx")
    before = state(lab)
    assert roce("apply", lab.path, "--yes", "--allow", "reboot", "--steps", "congestion").code == 0
    assert (roce("rollback", "--yes", "--allow", "reboot").code, state(lab)) == (0, before)
