"""The keys for hosts as they are delivered: accept, link_wait, locked_memory and nic_buffers."""

import pytest
import yaml

from roce_tui.profile import template
from roce_tui.profile.load import InvalidProfile, parse_profile, validate_profile
from roce_tui.profile.save import profile_text
from roce_tui.screens.forms import draft
from roce_tui.screens.forms.device_forms import device_edit
from roce_tui.screens.forms.edit import Edit
from roce_tui.screens.forms.step_forms import BY_STEP
from tests.profile.test_json_schema import accepts

__all__ = ["accepts"]
SITE = """
version: 1
name: pod
link_wait: 5min
locked_memory: unlimited
nic_buffers: {cable_length: 30m, by_priority: [0, 0, 0, 1, 0, 0, 0, 0], sizes: [32KiB, 220KB]}
networks:
  - {name: roce, subnet: 10.1.0.0/24}
layouts:
  - name: gpu
    ports:
      - {interface: ens1np0, ip: auto, cable_length: 100m}
hosts:
  - {name: "gpu[01-04]", address: "{name}.example", layout: gpu}
accept:
  - {finding: PCIe-Degraded, device: GPU02, reason: riser on order}
  - {finding: dpu_mode, device: "gpu[03-04]", port: ens1np0, reason: set up on the Arm side}
"""


def test_they_round_trip(accepts):
    profile = parse_profile(SITE)
    assert (profile.link_wait, profile.nic_buffers.sizes) == (300, [32768, 220000, 0, 0, 0, 0, 0, 0])
    assert {host.ports[0].cable_length for host in profile.hosts} == {100}
    for text in (profile_text(profile), profile_text(profile, SITE)):
        assert (parse_profile(text), accepts(text)) == (profile, True)
    assert "layouts" in profile_text(profile, SITE)
    assert accepts(SITE)


@pytest.mark.parametrize(
    ("finding", "device", "port", "reason"),
    [
        ("pcie-degraded", "gpu02", "ens1np0", "riser on order"),
        ("pcie-degraded", "gpu01", "ens1np0", None),
        ("pcie-degraded", None, None, None),
        ("dpu-mode", "gpu04", "ens1np0", "set up on the Arm side"),
        ("dpu-mode", "gpu04", "ens2np0", None),
        ("dpu-mode", "gpu04", None, None),
        ("dpu-mode", "gpu02", "ens1np0", None),
    ],
)
def test_what_an_entry_covers(finding, device, port, reason):
    entry = parse_profile(SITE).accepted(finding, device, port)
    assert (entry and entry.reason) == reason


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("GPU02", "gpu2", r"accept\[0\].device: names no host or switch; did you mean gpu02"),
        ("PCIe-Degraded", "pci-degraded", "is not the id of a finding; did you mean pcie-degraded"),
        ("03-04]", "13-14]", "names no host or switch"),
        ("03-04]", "04-03]", "counts down"),
        ("riser on order", '" "', "is empty; say why"),
        (", reason: riser on order", "", "reason: is missing"),
        ("30m", "1000m", "less than or equal to 999"),
        ("100m", "2.5m", "whole metres"),
        ("0, 0, 0, 1, 0, 0, 0, 0", "0, 1", "give eight"),
        ("32KiB, 220KB", "0, 0", "cannot all be 0"),
    ],
)
def test_mistakes_are_refused(old, new, message):
    with pytest.raises(InvalidProfile, match=message):
        parse_profile(SITE.replace(old, new))


def test_another_site_does_not_inherit_what_was_accepted():
    policy = template.policy(parse_profile(SITE))
    assert ("accept" in policy, policy["locked_memory"]) == (False, "unlimited")


def test_the_wizard_keeps_entries_in_step_with_their_devices():
    data = device_edit(parse_profile(SITE).as_data(), ("hosts", 1), None).result({"name": "cpu", "address": "cpu"})
    assert validate_profile(data).accepted("pcie-degraded", "cpu", None)
    for remaining in (2, 1):
        draft.follow_edit(data, "hosts", data["hosts"].pop(), {})
        assert len(validate_profile(data).accept) == remaining


def test_the_wizard_edits_them():
    data = validate_profile(yaml.safe_load(SITE) | {"nic_buffers": "keep"}).as_data()
    typed = {"nic_buffers.cable_length": "15m", "nic_buffers.sizes": "64KiB, 190KB", "link_wait": "4min"}
    edit = Edit(data, "", (), BY_STEP["nic-qos"])
    assert typed.keys() <= {field.key for field in edit.fields}
    profile = validate_profile(edit.result(typed))
    assert (profile.nic_buffers.cable_length, profile.nic_buffers.sizes[1], profile.link_wait) == (15, 190000, 240)
    assert list(edit.mistakes({"nic_buffers.sizes": "big"})) == ["nic_buffers.sizes"]
    assert draft.new_site()["locked_memory"] == "unlimited"
