import pytest

from roce_tui.profile.load import read_profile
from roce_tui.simulator.lab import standard_site
from roce_tui.simulator.switches.eos.switch import EosSwitch
from roce_tui.simulator.wiring import Plug, join
from tests.engine.support import edit, state
from tests.switches.sites import AGREED, two_switches


def nics(lab):
    return [host.ports[0] for host in lab.fabric.hosts.values()]


def forget_cables(data):
    for host in data["hosts"]:
        del host["ports"][0]["switch"], host["ports"][0]["switch_port"]


@pytest.mark.parametrize("lldp", [True, False])
@pytest.mark.parametrize("platforms", [("eos", "nxos"), ("sonic", "cumulus")])
def test_cables_are_found_and_written_into_the_profile(commissioned, roce, platforms, lldp):
    lab = commissioned(two_switches(*platforms))
    if "nxos" in platforms:
        lab.fabric.switches["sw2"].configure("feature lldp")
    for nic in nics(lab):
        nic.speaks_lldp = lldp
    edit(lab, forget_cables)
    lab.path.write_text(f"# rack 7\n{lab.path.read_text()}")
    before, found = lab.path.read_text(), roce("cabling", lab.path)
    wanted = [(nic.switch.name, nic.switch.names[nic.switch_port]) for nic in nics(lab)]
    assert [(row["switch"], row["switch_port"]) for row in found.data["cabling"]] == wanted
    assert {row["source"] for row in found.data["cabling"]} == {"LLDP" if lldp else "the MAC table"}
    assert (found.code, lab.path.read_text()) == (0, before)
    assert roce("cabling", lab.path, "--write").code == 0
    assert [(host.ports[0].switch, host.ports[0].switch_port) for host in read_profile(lab.path).hosts] == wanted
    assert "# rack 7" in lab.path.read_text()
    assert roce("plan", lab.path, "--steps", "switch-qos,switch-vlan").data["changes"] == []


def test_a_port_that_the_profile_has_wrong_is_named_and_not_changed(commissioned, roce):
    lab = commissioned(standard_site(2, "eos"))
    edit(lab, lambda data: data["hosts"][1]["ports"][0].update(switch_port=9))
    start, applied = state(lab), roce("apply", lab.path, *AGREED)
    (finding,) = [found for found in applied.data["findings"] if found["id"] == "miscabled"]
    assert (applied.code, finding["device"], state(lab)) == (1, "node2", start)
    assert finding["summary"] == "The port is on sw1 port Ethernet2/1, but the profile has it on sw1 port Ethernet9/1."
    assert [roce("cabling", lab.path, *flags).code for flags in ((), ("--write",), ())] == [1, 0, 0]


def test_a_mac_learned_over_an_uplink_does_not_overrule_the_profile(commissioned, roce, monkeypatch):
    lab = commissioned(two_switches())
    monkeypatch.setattr(Plug, "neighbour", None)
    edit(lab, lambda data: data["switches"].__setitem__(1, {"name": "sw2", "platform": "manual"}), links=[])
    found = roce("cabling", lab.path)
    assert (found.findings, found.data["cabling"][2]["switch"]) == (set(), None)


def test_a_port_that_the_switch_lacks_stops_all_of_its_changes(make_lab, roce):
    lab = make_lab(standard_site(2, "eos"))
    edit(lab, lambda data: data["hosts"][1]["ports"][0].update(switch_port="Ethernet77"))
    start, applied = state(lab), roce("apply", lab.path, *AGREED)
    assert (applied.code, applied.findings - {"not-persistent"}, state(lab)) == (
        1,
        {"port-unusable", "miscabled"},
        start,
    )


def test_a_port_that_leads_to_another_system_is_not_changed_unasked(make_lab, roce):
    lab = make_lab(standard_site(2, "eos"))
    join(lab.fabric.switches["sw1"], 9, EosSwitch("core", 4), 1)
    nics(lab)[1].cabled = False
    edit(lab, lambda data: data["hosts"][1]["ports"][0].update(switch_port=9))
    start, applied = state(lab), roce("apply", lab.path, "--steps", "switch-vlan", *AGREED)
    assert (applied.code, state(lab)) == (2, start)
    assert "hears core Ethernet1/1, not node2" in applied.errors


def test_a_link_to_a_switch_that_is_set_by_hand_is_not_judged_by_its_spelling(make_lab, roce):
    lab = make_lab(two_switches("eos", "eos"))
    edit(lab, lambda data: data["switches"].__setitem__(1, {"name": "sw2", "platform": "manual"}))
    planned = roce("plan", lab.path, "--steps", "switch-vlan")
    assert ("miscabled" in planned.findings, planned.statuses) == (False, {"planned"})


def test_a_link_whose_far_end_is_dark_while_lldp_hears_someone_is_not_changed_unasked(make_lab, roce):
    lab = make_lab(two_switches("eos", "eos"))
    join(lab.fabric.switches["sw1"], 9, EosSwitch("core", 12), 9)
    edit(lab, lambda data: data["links"][0].update(port=9, to_port=9))
    planned = roce("plan", lab.path, "--steps", "switch-vlan")
    assert {tuple(change["needs"]) for change in planned.changes(device="sw1", port="Ethernet9/1")} == {("conflict",)}
