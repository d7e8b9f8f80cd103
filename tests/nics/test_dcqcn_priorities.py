"""Firmware that has one DCQCN setting for all eight priorities, and firmware that counts no CNP."""

import re
from dataclasses import replace

import pytest

from roce_tui.cli.lab import commission
from roce_tui.simulator.programs.system import reboot
from tests.engine.support import edit, lone_host, site, state, swallow

ALL = set(range(8))


def first_port(lab):
    return lab.fabric.hosts["node1"].ports[0]


def test_pfc_alone_turns_dcqcn_off_on_such_firmware_also_after_a_reboot(make_lab, roce):
    lab = make_lab(lone_host(congestion={"algorithm": "none"}))
    lab.as_found(["global-dcqcn"])
    port = first_port(lab)
    assert (roce("apply", lab.path, "--yes").code, port.runs_dcqcn("rp", 3)) == (0, False)
    reboot(port.host)
    port.host.back_at = 0
    assert (port.runs_dcqcn("rp", 3), port.runs_dcqcn("np", 3)) == (False, False)
    assert roce("check", lab.path).code == 0
    assert (roce("rollback", "--yes").code, port.state.dcqcn) == (0, {"rp": ALL, "np": ALL})


def test_dcqcn_is_turned_on_for_all_eight_and_a_mixed_mask_is_restored(make_lab, roce):
    lab = make_lab(lone_host())
    roles = first_port(lab).state.dcqcn
    roles["rp"] = {5}
    assert (roce("apply", lab.path, "--yes", "--steps", "congestion").code, roles["rp"]) == (0, ALL)
    assert (roce("rollback", "--yes").code, roles["rp"]) == (0, {5})


def test_a_mixed_list_is_refused_before_any_change(make_lab, roce):
    lab = make_lab(lone_host(congestion={"dcqcn": {"sender": [3]}}), nic="cx7")
    before = state(lab)
    result = roce("apply", lab.path, "--yes")
    assert (result.code, state(lab)) == (1, before)
    assert "dcqcn-unsupported" in result.findings


def test_a_mixed_list_that_was_written_earlier_can_be_rolled_back(make_lab, roce, monkeypatch):
    lab = make_lab(lone_host(congestion={"dcqcn": {"sender": [3]}}), nic="cx7")
    with monkeypatch.context() as earlier:
        earlier.setattr("roce_tui.nics.nvidia.cc_algorithms.mixed_list", lambda port: None)
        assert (roce("apply", lab.path, "--yes").code, first_port(lab).state.dcqcn["rp"]) == (0, {3})
    assert (roce("rollback", "--yes").code, first_port(lab).state.dcqcn["rp"]) == (0, ALL)


@pytest.mark.parametrize(
    ("congestion", "roles", "lines"),
    [({"dcqcn": {"sender": [3]}}, {"rp": {3}}, 16), ({"algorithm": "none"}, {"rp": ALL - {3}, "np": ALL - {3}}, 2)],
    ids=["listed", "none"],
)
def test_a_mixed_mask_that_is_in_place_still_passes(make_lab, roce, congestion, roles, lines):
    lab = make_lab(lone_host(congestion=congestion), nic="cx7")
    port = first_port(lab)
    port.state.dcqcn |= roles
    assert roce("apply", lab.path, "--yes").changes(setting="algorithm") == []
    assert port.host.files["/etc/roce-tui/ens1np0.sh"].count("/enable/") == lines
    checked = roce("check", lab.path)
    assert (checked.code, checked.findings) == (0, set())
    assert "congestion-unchecked" in {finding["id"] for finding in checked.data["findings"]}


def test_the_boot_script_sets_all_eight_and_one_that_sets_a_single_priority_is_still_in_place(make_lab, roce):
    lab = make_lab(lone_host())
    assert roce("apply", lab.path, "--yes").code == 0
    files, path = first_port(lab).host.files, "/etc/roce-tui/ens1np0.sh"
    assert files[path].count("/enable/") == 16
    files[path] = re.sub(r".*/enable/[^3]\n", "", files[path])
    assert (files[path].count("/enable/"), roce("check", lab.path).code) == (2, 0)
    edit(lab, congestion={"algorithm": "none"})
    assert (roce("apply", lab.path, "--yes").code, files[path].count("/enable/")) == (0, 16)


def test_stress_reaches_pfc_on_such_firmware_and_restores_every_priority(make_lab, roce):
    lab = make_lab(hosts=3)
    lab.as_found(["global-dcqcn"])
    commission(lab)
    lab.fabric.controlled_queue_pairs = 1 << 20
    first_port(lab).state.dcqcn["rp"] = {3, 5}
    result = roce("test", lab.path, "--yes", "--allow", "stress")
    assert (result.code, result.data["verdict"]) == (0, "lossless")
    assert first_port(lab).runs_dcqcn("rp", 3)
    assert [host.ports[0].state.dcqcn["rp"] for host in lab.fabric.hosts.values()] == [{3, 5}, ALL, ALL]


def test_a_sender_that_handles_cnps_under_stress_is_not_asked_for_consent_again(make_lab, roce):
    lab = make_lab(hosts=3)
    commission(lab)
    lab.fabric.controlled_queue_pairs = 1 << 20
    for host in lab.fabric.hosts.values():
        swallow(host, "/roce_rp/enable/")
    result = roce("test", lab.path, "--yes", "--allow", "stress")
    missing = " ".join(result.data["proof"]["missing"])
    assert (result.code, "went on handling CNPs" in missing, "allow `stress`" in missing) == (1, True, False)


def test_a_slow_single_queue_pair_does_not_hide_the_reaction(make_lab, roce):
    lab = make_lab(site(hosts=3, test={"min_percent": 40}))
    for host in lab.fabric.hosts.values():
        host.ports[0].queue_pair_share = 0.45
    commission(lab)
    result = roce("test", lab.path, "--yes")
    assert all(loop["gbps_alone"] < loop["gbps"] for loop in result.data["loops"])
    assert (result.code, result.data["congestion_control"]) == (0, "exercised")


def test_counters_that_do_not_count_accuse_nobody(make_lab, roce):
    lab = make_lab(hosts=3, nic="cx7")
    for host in lab.fabric.hosts.values():
        host.ports[0].adapter, host.ports[0].counts_cnps = replace(host.ports[0].adapter, firmware="28.36.1010"), False
    commission(lab)
    result = roce("test", lab.path, "--yes")
    assert (result.code, result.findings, result.data["congestion_control"]) == (0, set(), "not exercised")
    assert "congestion-unchecked" in {finding["id"] for finding in result.data["findings"]}


@pytest.mark.parametrize(("algorithm", "severity"), [("dcqcn", "error"), ("keep", "warning")])
def test_a_broken_loop_is_an_error_where_the_profile_asks_for_it(make_lab, roce, algorithm, severity):
    lab = make_lab(site(hosts=3), stack="inbox")
    commission(lab)
    edit(lab, congestion={"algorithm": algorithm})
    first_port(lab).state.dcqcn["rp"] = set()
    result = roce("test", lab.path, "--yes")
    assert {found["severity"] for found in result.data["findings"] if found["id"] == "dcqcn-off"} == {severity}
    assert result.code == (1 if severity == "error" else 0)
