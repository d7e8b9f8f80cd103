"""Receive buffers, the cable length that they are sized for, and the number of traffic classes."""

import pytest

from roce_tui.linux import dcb, ethtool
from roce_tui.model.receive_buffers import ReceiveBuffers
from roce_tui.nics.nvidia import mlnx_qos
from roce_tui.simulator.programs.system import reboot
from tests.engine.support import edit, lone_host, state, swallow
from tests.linux.captures import capture

STACKS = pytest.mark.parametrize("stack", ["ofed", "inbox"])
HEADROOM_100M = (301 + 216) * 100 + 24480


def first_port(lab):
    return lab.fabric.hosts["node1"].ports[0]


def layout(port):
    buffers = port.state.buffers
    return buffers.by_priority(port.state.pfc), buffers.sizes[:3], buffers.cable_length


def restart(port):
    reboot(port.host)
    port.host.back_at = 0


def small(result):
    return [found for found in result.data["findings"] if found["id"] == "nic-buffer-small"]


@STACKS
def test_a_cable_length_alone_reaches_the_headroom_and_is_undone(make_lab, roce, stack):
    lab = make_lab(lone_host(nic_buffers={"cable_length": "100m"}), stack=stack)
    port, sizes = first_port(lab), [262016, 262016, 0]
    assert roce("apply", lab.path, "--yes").code == 0
    assert (layout(port), port.state.buffers.headroom) == (([0, 0, 0, 1, 0, 0, 0, 0], sizes, 100), HEADROOM_100M)
    assert roce("check", lab.path).code == 0
    assert (roce("rollback", "--yes").code, layout(port)[1:]) == (0, (sizes, 7))


@STACKS
def test_a_move_to_an_empty_buffer_is_rounded_survives_a_reboot_and_is_undone(make_lab, roce, stack):
    by_priority = [0, 0, 0, 2, 0, 0, 0, 0]
    asked = {"by_priority": by_priority, "sizes": "100KB, 0, 400001", "cable_length": 100}
    lab = make_lab(lone_host(nic_buffers=asked), stack=stack)
    port, wanted = first_port(lab), (by_priority, [99968, 0, 400000], 100)
    assert (roce("apply", lab.path, "--yes").code, layout(port)) == (0, wanted)
    restart(port)
    assert (layout(port), roce("check", lab.path).code) == (wanted, 0)
    assert (roce("rollback", "--yes").code, layout(port)) == (0, ([0, 0, 0, 1, 0, 0, 0, 0], [262016, 262016, 0], 7))


def test_the_boot_script_waits_for_the_link_before_it_sizes_the_headroom(make_lab, roce):
    lab = make_lab(lone_host(nic_buffers={"cable_length": 100}))
    assert roce("apply", lab.path, "--yes").code == 0
    script = first_port(lab).host.files["/etc/roce-tui/ens1np0.sh"]
    assert script.index("-f 0,0,0,1") < script.index("/carrier") < script.index("--buffer_size")


def test_what_a_reboot_has_taken_away_needs_no_undo(make_lab, roce):
    lab = make_lab(lone_host(nic_buffers={"sizes": [100_000, 400_000]}, persist=False))
    before = state(lab)
    assert roce("apply", lab.path, "--yes").code == 0
    restart(first_port(lab))
    assert (roce("rollback", "--yes").code, state(lab)) == (0, before)


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"cable_length": 999}, "needs 280,514 bytes in lossless buffer 1"),
        ({"sizes": [300_000, 300_000]}, "the port has 524,160"),
        ({"by_priority": [2, 0, 0, 1, 0, 0, 0, 0]}, "priority 0 would have an empty buffer"),
    ],
)
def test_what_the_driver_would_refuse_is_explained_and_not_sent(make_lab, roce, asked, cause):
    lab = make_lab(lone_host(nic_buffers=asked), stack="inbox")
    result = roce("apply", lab.path, "--yes")
    (change,) = result.changes(setting="buffers")
    assert (result.code, change["status"], first_port(lab).state.buffers.manual_map) == (1, "failed", None)
    assert cause in change["detail"]


def test_a_refusal_that_dcb_keeps_quiet_about_fails(make_lab, roce):
    lab = make_lab(lone_host(nic_buffers={"cable_length": 100}), stack="inbox")
    swallow(lab.fabric.hosts["node1"], "delay")
    assert roce("apply", lab.path, "--yes").changes(setting="buffers")[0]["status"] == "failed"


@STACKS
def test_a_long_cable_is_a_warning_by_its_transceiver_and_an_error_by_the_profile(make_lab, roce, stack):
    lab = make_lab(lone_host(), stack=stack)
    port = first_port(lab)
    port.optic = "100GBASE-SR4"  # pluggable, so the 50 m that it shows are no cable's
    assert roce("apply", lab.path, "--yes").changes(setting="buffers") == []
    assert small(roce("check", lab.path)) == []
    port.cable_metres = 30
    checked = roce("check", lab.path)
    assert (checked.code, [found["severity"] for found in small(checked)]) == (0, ["warning"])
    assert "`cable_length: 30`" in small(checked)[0]["fix"]
    edit(lab, lambda data: data["hosts"][0]["ports"][0].update(cable_length=30), nic_buffers={"cable_length": 3})
    assert [found["severity"] for found in small(roce("check", lab.path))] == ["error"]
    assert (roce("apply", lab.path, "--yes").code, small(roce("check", lab.path))) == (0, [])


@STACKS
def test_too_few_traffic_classes_are_explained(make_lab, roce, stack):
    lab = make_lab(lone_host(), stack=stack)
    first_port(lab).traffic_classes = 4
    (change,) = roce("apply", lab.path, "--yes").changes(setting="ets")
    assert (change["status"], "has 4 traffic classes" in change["detail"]) == ("failed", True)
    edit(lab, qos={"ets": "keep"})
    assert roce("apply", lab.path, "--yes").code == 0


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("firmware-controlled-dscp-ets", ReceiveBuffers([0, 0, 0, 1, 0, 0, 0, 0], [130944, 130944, *[0] * 6], 262016)),
        (
            "pcp-pfc2-3-deprecation-warnings",
            ReceiveBuffers([0, 0, 1, 1, 0, 0, 0, 0], [262016, 262016, *[0] * 6], 524160),
        ),
        ("old-skprio-no-trust-line", None),
    ],
)
def test_published_mlnx_qos(name, expected):
    assert mlnx_qos.parse(capture(f"hosts/mlnx_qos/{name}")).buffers.value == expected


def test_real_dcb():
    output = '{"prio_buffer":[0,0,0,1,0,0,0,0],"buffer_size":[32768,228992,0,0,0,0,0,0],"total_size":262016}'
    assert dcb.parse_buffers(output) == ReceiveBuffers([0, 0, 0, 1, 0, 0, 0, 0], [32768, 228992, *[0] * 6], 262016)


@pytest.mark.parametrize(
    ("connector", "line", "metres"),
    [
        ("0x23 (No separable connector)", "Length (Copper or Active cable) : 20m", 20),
        ("0x23 (No separable connector)", "Cable assembly length : 1.50m", 2),
        ("0x21 (Copper pigtail)", "Length (Copper) : 3m", 3),
        ("0x0c (MPO Parallel Optic)", "Length (Copper or Active cable) : 50m", None),
        ("0x23 (No separable connector)", "Cable assembly length : 0.00m", None),
    ],
)
def test_only_a_cable_with_fixed_ends_knows_its_length(connector, line, metres):
    assert ethtool.parse_cable_length(f"\tConnector : {connector}\n\tLength (OM3 50um) : 70m\n\t{line}\n") == metres
