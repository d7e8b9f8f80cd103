"""A site that roce-tui commissioned can be changed without overriding anyone."""

import pytest

from roce_tui.simulator.lab import standard_site
from roce_tui.switches.registry import DRIVEN
from tests.engine.support import edit

ALL_BUT_CONFLICT = "switch-wide,irreversible,unverified"


def another_design(data):
    priority = {"cumulus": 3, "sonic": 4}.get(data["switches"][0]["platform"], 5)  # as far as each can be moved
    ecn = {"min": "200KB", "max": "2000KB", "probability": 50}
    ets = [10, 10, 10, 10, 10, 50, "strict", "strict"]
    data["qos"] |= {"priority": priority, "pfc": [priority], "ecn": ecn, "ets": ets}
    data["networks"][0] |= {"vlan": 200, "mtu": 4200}


def the_first_priority_with_other_marks(data):
    data["qos"] |= {"priority": 3, "pfc": [3], "dscp": 24, "ecn": {"min": "100KB", "max": "900KB", "probability": 20}}


def commissioned(make_lab, roce, platform):
    lab = make_lab(profile=standard_site(2, platform))
    edit(lab, lambda data: [data["networks"][0].pop(key) for key in ("gateway", "gateway_on")])
    assert roce("apply", lab.path, "--yes", "--allow", ALL_BUT_CONFLICT).code == 0
    return lab


def conflicts(result):
    return [(change["port"], change["setting"]) for change in result.data["changes"] if "conflict" in change["needs"]]


@pytest.mark.parametrize("platform", DRIVEN)
def test_priority_dscp_ecn_vlan_and_mtu_change_without_a_conflict(make_lab, roce, platform):
    lab = commissioned(make_lab, roce, platform)
    for change in (another_design, the_first_priority_with_other_marks):
        edit(lab, change)
        result = roce("apply", lab.path, "--yes", "--allow", ALL_BUT_CONFLICT)
        assert (conflicts(result), result.errors, result.code) == ([], "", 0)
        assert result.changes(device="sw1", step="switch-qos")
    assert roce("check", lab.path).code == 0


@pytest.mark.parametrize("platform", [name for name in DRIVEN if name != "inspur"])
def test_our_access_port_becomes_a_trunk_without_a_conflict(make_lab, roce, platform):
    lab = commissioned(make_lab, roce, platform)
    edit(lab, lambda data: data["networks"][0].update(tagged=True))
    result = roce("plan", lab.path, "--steps", "switch-vlan")
    assert result.changes(device="sw1", status="planned")
    assert conflicts(result) == []


@pytest.mark.parametrize("platform", DRIVEN)
def test_what_someone_has_made_of_our_setting_is_a_conflict(make_lab, roce, platform, tmp_path, monkeypatch):
    lab = commissioned(make_lab, roce, platform)
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("ROCE_TUI_HOME", str(tmp_path / "another-laptop"))
        edit(lab, another_design)
        assert roce("apply", lab.path, "--yes", "--allow", "all", "--limit", "sw1").code == 0
    edit(lab, lambda data: data["networks"][0].update(vlan=300))
    edit(lab, the_first_priority_with_other_marks)
    result = roce("apply", lab.path, "--yes", "--allow", ALL_BUT_CONFLICT, "--limit", "sw1")
    assert result.code == 2
    settings = {setting.lower() for _, setting in conflicts(result)}
    assert any("access" in setting for setting in settings)
    if platform == "eos":  # whose lines carry no name
        assert "pfc" in settings


def test_the_settings_of_another_site_on_the_same_switch_are_a_conflict(make_lab, roce):
    lab = commissioned(make_lab, roce, "eos")
    edit(lab, another_design, name="another-site")
    assert ("Ethernet1/1", "pfc") in conflicts(roce("plan", lab.path))


def test_sonic_knows_its_own_pfc_on_a_priority_that_the_templates_do_not_use(make_lab, roce, tmp_path, monkeypatch):
    lab = make_lab(profile=standard_site(2, "sonic"))
    for port in ("Ethernet0", "Ethernet4"):
        lab.fabric.switches["sw1"].write(f"BUFFER_QUEUE|{port}|5-6", {"profile": "egress_lossless_profile"})
    edit(lab, lambda data: data["qos"].update(priority=5, pfc=[5]))
    assert roce("apply", lab.path, "--yes", "--limit", "sw1").code == 0
    edit(lab, lambda data: data["qos"].update(priority=3, pfc=[3]))
    assert conflicts(roce("plan", lab.path, "--limit", "sw1")) == []
    monkeypatch.setenv("ROCE_TUI_HOME", str(tmp_path / "another-laptop"))
    assert ("Ethernet0", "PFC") in conflicts(roce("plan", lab.path, "--limit", "sw1"))


def test_the_vlan_of_a_tagged_network_changes_without_a_conflict(make_lab, roce):
    lab = make_lab(profile=standard_site(2, "eos"))
    for vlan in (100, 200):
        edit(lab, networks=[lab.profile.as_data()["networks"][0] | {"tagged": True, "vlan": vlan}])
        result = roce("apply", lab.path, "--yes", "--allow", ALL_BUT_CONFLICT)
        assert (conflicts(result), result.statuses, result.code) == ([], {"verified"}, 0)
