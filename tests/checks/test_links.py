import pytest

from roce_tui import clock
from roce_tui.linux import ethtool
from roce_tui.model.fact import known
from roce_tui.simulator.lab import standard_site
from roce_tui.simulator.programs.system import reboot
from tests.engine.support import edit, state
from tests.switches.sites import AGREED


@pytest.fixture
def lab(commissioned):
    return commissioned(standard_site(2, "eos"))


def first_finding(roce, lab):
    found = roce("check", lab.path).data["findings"][0]
    assert found["device"] == "node2"
    return found


def fit(nic, near, far):
    nic.optic, nic.switch.plugs[2].optic = near, far


CAUSES = {
    "sw1 Ethernet2/1 is shut down": lambda nic: nic.switch.inject_fault("shutdown", 2),
    "node2 ens1np0 is shut down": lambda nic: setattr(nic.netdev, "up", False),
    "holds no module": lambda nic: fit(nic, nic.optic, None),
    "modules are of different kinds": lambda nic: fit(nic, "100GBASE-SR4", "100GBASE-LR4"),
    "differ in FEC": lambda nic: nic.switch.inject_fault("fec-off", 2),
    "different speeds": lambda nic: (nic.switch.inject_fault("speed-40", 2), setattr(nic.state, "forced_gbps", 100)),
    "both ends are set alike": lambda nic: setattr(nic, "cabled", False),
}


@pytest.mark.parametrize("cause", CAUSES)
def test_the_cause_of_a_dark_link_is_named_with_both_ends(lab, roce, cause):
    CAUSES[cause](lab.fabric.hosts["node2"].ports[0])
    found = first_finding(roce, lab)
    assert (found["id"], cause in found["summary"]) == ("link-down", True), found
    assert [line.partition(":")[0] for line in found["evidence"]] == ["node2 ens1np0", "sw1 Ethernet2/1"]


@pytest.mark.parametrize(
    ("what", "id", "key", "value"), [("speed-40", "link-slow", "speed", 100), ("fec-off", "link-down", "fec", "rs")]
)
def test_the_offered_fix_mends_the_link_survives_a_reboot_and_is_undone(lab, roce, what, id, key, value):
    nic = lab.fabric.hosts["node2"].ports[0]
    nic.switch.inject_fault(what, 2)
    start, found = state(lab)["node2"], first_finding(roce, lab)
    assert (found["id"], f"`{key}: {value}`" in found["fix"]) == (id, True)
    edit(lab, lambda data: data["hosts"][1]["ports"][0].update({key: value}))
    applied = roce("apply", lab.path, *AGREED)
    assert (applied.code, {change["device"] for change in applied.changes(setting=key)}) == (0, {"node2", "sw1"})
    mended = state(lab)["node2"]
    reboot(nic.host)
    clock.sleep(60)
    assert (state(lab)["node2"]["ports"], nic.gbps) == (mended["ports"], 100)
    assert roce("rollback", *AGREED).code == 0
    assert state(lab)["node2"]["ports"] == start["ports"]


def test_ethtool_output():
    modes = "\tSupported link modes:   25000baseCR/Full\n\t      100000baseCR4/Full\n\tSupported pause frame use: No\n"
    dark = "\tAdvertised link modes:  25000baseCR/Full\n\tAdvertised FEC modes: RS\n\tSpeed: Unknown!\n"
    forced = ethtool.parse_link(f"{modes}{dark}\tAuto-negotiation: off\n")
    assert (forced.top, forced.forced) == (100, known(25))
    assert (
        ethtool.parse_fec("FEC parameters for x:\nConfigured FEC encodings: BaseR\nActive FEC encoding: Off\n")
        == "baser"
    )
    with pytest.raises(LookupError):
        ethtool.parse_fec("Supported/Configured FEC encodings: Auto RS BaseR\n")
    types = "\tTransceiver type   : 40G Ethernet: 40G Base-CR4\n\tTransceiver type   : 100G Ethernet: 100G Base-CR4\n"
    assert ethtool.parse_module(types) == "100G Base-CR4"
