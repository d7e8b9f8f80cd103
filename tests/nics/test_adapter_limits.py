"""What a card or a distribution cannot do is said before it is tried, with a way forward."""

import pytest

from tests.engine.support import edit, lone_host, state


def findings(result, id):
    return [found for found in result.data["findings"] if found["id"] == id]


@pytest.mark.parametrize(
    ("dpu_mode", "missing", "severities"),
    [(True, set(), ["warning"]), (False, set(), []), (True, {"mlxconfig"}, ["info"])],
    ids=["dpu", "nic", "unread"],
)
def test_a_bluefields_mode(make_lab, roce, dpu_mode, missing, severities):
    lab = make_lab(lone_host(), nic="bf3")
    host = lab.fabric.hosts["node1"]
    host.ports[0].dpu_mode, host.missing_tools = dpu_mode, missing
    result = roce("apply", lab.path, "--yes")
    assert (result.code, [found["severity"] for found in findings(result, "dpu-mode")]) == (0, severities)
    assert all("p0, pf0hpf and their bridge MTU 9000" in found["fix"] for found in findings(result, "dpu-mode"))


@pytest.mark.parametrize("setting", ["link-type", "cc-firmware"])
def test_nothing_is_stored_in_a_firmware_that_cannot_be_reset(make_lab, roce, setting):
    lab = make_lab(lone_host(congestion={"algorithm": "ztr" if setting == "cc-firmware" else "auto"}))
    port = lab.fabric.hosts["node1"].ports[0]
    port.can_reset = False
    if setting == "link-type":
        port.next_link_type = 1
        port.host.load_port(port)
    stored = port.next_link_type, dict(port.next_flags)
    (change,) = roce("apply", lab.path, "--yes", "--allow", "reboot").changes(setting=setting)
    assert (change["status"], port.next_link_type, port.next_flags) == ("failed", *stored)
    assert "set link_mode.activate to `reboot`" in change["detail"]
    edit(lab, link_mode={"activate": "reboot"})
    assert roce("plan", lab.path).changes(setting=setting)[0]["status"] == "planned"


@pytest.mark.parametrize(("system", "tried"), [("openEuler 20.03 (LTS-SP3)", False), ("Kylin Linux V10", True)])
def test_an_iproute_without_dcb_leads_to_mlnx_tools(make_lab, roce, tmp_path, system, tried):
    lab = make_lab(lone_host(), stack="inbox")
    host = lab.fabric.hosts["node1"]
    host.distribution, host.old_iproute = "other", True
    host.files["/etc/os-release"] = f'PRETTY_NAME="{system}"\nID="other"\n'
    before, result = state(lab), roce("apply", lab.path, "--yes", "--allow", "irreversible", "--steps", "driver")
    (change,) = result.changes(setting="software")
    assert (change["status"], bool(change["commands"]), state(lab)) == ("failed", tried, before)
    assert "mlnx-tools" in change["detail"]
    assert "mlnx-tools" in findings(result, "driver-missing")[0]["fix"]
    (package := tmp_path / "mlnx-tools-24.10-0.x86_64.rpm").write_text("rpm")
    edit(lab, driver={"files": [str(package)]})
    assert (roce("apply", lab.path, "--yes", "--allow", "irreversible").code, host.ports[0].state.pfc) == (0, {3})
