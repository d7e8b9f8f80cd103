"""A slot or bridge that holds a card back, and a card that is narrow by design."""

from dataclasses import replace

import pytest

from roce_tui.linux import sysfs
from roce_tui.simulator.lab import infiniband_site
from tests.engine.support import lone_host
from tests.linux.captures import answering

PCI = "0000:3b:00.0"


def degraded(roce, lab):
    assert roce("apply", lab.path, "--yes").statuses == {"verified"}
    result = roce("check", lab.path)
    return result.code, [(f["severity"], f["summary"]) for f in result.data["findings"] if f["id"] == "pcie-degraded"]


@pytest.mark.parametrize(
    ("fault", "test", "code", "severity", "named"),
    [
        ({"pcie_width": 4}, {}, 1, "error", "x4 of 16 GT/s x16 in the slot at 0000:3a:00.0"),
        ({"pcie_uplink": (8, 8)}, {}, 1, "error", "bridge 0000:39:00.0 above the card runs at 8 GT/s x8"),
        ({"pcie_width": 8}, {}, 0, "warning", "111 Gb/s, which is enough"),
        ({"pcie_width": 4}, {"min_percent": 50}, 0, "warning", "55 Gb/s"),
    ],
)
def test_the_limit_is_named_and_judged_against_the_line(make_lab, roce, fault, test, code, severity, named):
    lab = make_lab(lone_host(test=test))
    vars(lab.fabric.hosts["node1"].ports[0]).update(fault)
    checked, [finding] = degraded(roce, lab)
    assert (checked, finding[0]) == (code, severity)
    assert named in finding[1]


def test_a_card_that_is_narrow_by_design_is_no_fault(make_lab, roce):
    lab = make_lab(lone_host())
    port = lab.fabric.hosts["node1"].ports[0]
    port.adapter, port.pcie_width, port.pcie_uplink = replace(port.adapter, lanes=4), 4, (8, 16)
    assert degraded(roce, lab) == (0, [])


def test_a_slot_is_judged_on_infiniband_too(make_lab, roce):
    lab = make_lab(infiniband_site(2))
    lab.fabric.hosts["node2"].ports[0].pcie_width = 4
    found = [f for f in roce("check", lab.path).data["findings"] if f["id"] == "pcie-degraded"]
    assert [(f["device"], f["severity"]) for f in found] == [("node2", "error")]


def read(*devices):
    """From the card upward: PCI id, then speed and width now and at best."""
    names, output = ("current_link_speed", "current_link_width", "max_link_speed", "max_link_width"), ""
    for level, (pci_id, *link) in enumerate(devices):
        folder = f"/sys/bus/pci/devices/{PCI}" + "/.." * level
        output += f"{folder}/uevent:PCI_ID={pci_id}\n{folder}/uevent:PCI_SLOT_NAME=0000:0{level}:00.0\n"
        output += "".join(f"{folder}/{name}:{value}\n" for name, value in zip(names, link, strict=True))
    pcie = sysfs.read_pcie(PCI, answering(output), "15b3").value
    return round(pcie.gbps), round(pcie.card_gbps)


def test_a_hypervisors_bridges_limit_nothing():
    assert read(("15B3:101B", 16, 16, 16, 16), ("104C:8233", 2.5, 1, 2.5, 1), ("1B36:000C", 2.5, 1, 16, 32)) == (
        252,
        252,
    )


def test_a_bridge_that_hides_its_link_is_passed_over():
    assert read(("15B3:101B", 16, 16, 16, 16), ("8086:347A", "Unknown", 0, 16, 16)) == (252, 252)


@pytest.mark.parametrize(("lanes", "expected"), [(16, (252, 504)), (8, (252, 252))], ids=["slot", "by design"])
def test_a_switch_on_the_card_is_part_of_the_card(lanes, expected):
    inside = ("15B3:A2DC", 32, 16, 32, 16), ("15B3:197B", 32, 16, 32, 16)
    assert read(*inside, ("15B3:197B", 32, 8, 32, lanes), ("8086:347A", 32, 8, 32, 8)) == expected
