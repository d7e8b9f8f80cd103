"""--limit: its ranges, and the switches that it leaves out."""

import pytest

from roce_tui.simulator.lab import standard_site
from tests.engine.support import edit, state


def left_out(result):
    return [finding for finding in result.data["findings"] if finding["id"] == "switch-not-configured"]


@pytest.mark.parametrize(
    ("limit", "names"),
    [
        ("node[2-3]", ["node2", "node3"]),
        ("NODE[1,3-4], sw1", ["sw1", "node1", "node3", "node4"]),
        ("node[1-2],node[2,4]", ["node1", "node2", "node4"]),
    ],
)
def test_ranges_choose_the_devices(make_lab, roce, limit, names):
    result = roce("plan", make_lab(hosts=4).path, "--limit", limit)
    assert sorted(device["name"] for device in result.data["devices"]) == sorted(names)
    assert {change["device"] for change in result.data["changes"]} == set(names)


@pytest.mark.parametrize(
    ("limit", "message"),
    [("node[1-3]", "there is no device 'node3'"), ("node[2-1]", "counts down"), ("node[1-2", "is not closed")],
)
def test_a_bad_range_is_explained(lab, roce, limit, message):
    result = roce("check", lab.path, "--limit", limit)
    assert result.code == 2
    assert message in result.errors


@pytest.mark.parametrize("platform", ["inspur", "nxos", "eos", "cumulus", "sonic"])
def test_a_left_out_switch_is_named_only_for_hosts_whose_ports_it_lacks(make_lab, roce, platform):
    lab = make_lab(profile=standard_site(4, platform))
    whole = lab.profile.as_data()
    whole["switches"][0].pop("qos_ports", None)
    edit(lab, **whole | {"hosts": whole["hosts"][:2]})
    assert roce("apply", lab.path, "--yes", "--allow", "all").code == 0
    edit(lab, **whole)
    before = state(lab)["sw1"]

    assert left_out(roce("plan", lab.path, "--limit", "node[1-2]")) == []
    added = roce("apply", lab.path, "--yes", "--limit", "node[3-4]")
    (finding,) = left_out(added)
    assert (finding["device"], finding["severity"]) == ("sw1", "warning")
    assert "its ports to node[3-4] are not configured" in finding["summary"]
    assert f"`roce-tui apply {lab.path} --limit sw1`" in finding["fix"]
    assert not added.changes(device="sw1")
    assert state(lab)["sw1"] == before

    assert roce("apply", lab.path, "--yes", "--allow", "all", "--limit", "sw1").code == 0
    assert left_out(roce("check", lab.path, "--limit", "node[3-4]")) == []


def test_a_left_out_switch_that_cannot_be_read_fails_nothing(lab, roce):
    lab.servers["sw1"].close()
    result = roce("apply", lab.path, "--yes", "--limit", "node[1-2]")
    assert (result.code, result.errors) == (0, "")
    assert "could not be read" in left_out(result)[0]["summary"]
