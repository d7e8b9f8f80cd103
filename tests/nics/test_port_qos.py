"""mlnx_qos and dcb."""

import pytest

from roce_tui.linux import dcb
from roce_tui.model.fact import parsed
from roce_tui.nics.nvidia import mlnx_qos
from tests.linux.captures import answering, capture, cuts, names, raw, reply, seen

FULL_MAP = {dscp: dscp // 8 for dscp in range(64)}
SWAPPED = [1, 0, 2, 3, 4, 5, 6, 7]
FACTORY = {"classes": SWAPPED, "shares": ["vendor"] * 8}
WEIGHTED = {"classes": SWAPPED, "shares": [10, 10, 10, 50, 10, 10, "strict", "strict"]}
UNREAD = "unread"
MLNX_QOS = {  # DCBX owner, DSCP map, PFC, ETS
    "lab/mlnx_qos/default": ["os", {}, [], FACTORY],
    "lab/mlnx_qos/back-to-pcp": ["os", {}, [], FACTORY],
    "lab/mlnx_qos/partial-dscp-map": ["os", {26: 3, 48: 6}, [3], FACTORY],
    "lab/mlnx_qos/set-trust-dscp": ["os", FULL_MAP, [], FACTORY],
    "lab/mlnx_qos/set-pfc3": ["os", FULL_MAP, [3], FACTORY],
    "lab/mlnx_qos/set-ets": ["os", FULL_MAP, [3], WEIGHTED],
    "lab/mlnx_qos/set-prio-tc-merged": ["os", FULL_MAP, [3], UNREAD],  # without -a, five classes are hidden
    "lab/mlnx_qos/err-ets-sum": [UNREAD] * 4,
    "lab/mlnx_qos/err-not-root-write": [UNREAD] * 4,
    "lab/mlnx_qos/err-pfc-short": [UNREAD] * 4,
    "lab/mlnx_qos/err-no-interface": ["unsupported"] * 4,
    "hosts/mlnx_qos/factory-default-pcp": ["os", {}, [], UNREAD],
    "hosts/mlnx_qos/firmware-controlled-dscp-ets": ["firmware", FULL_MAP, [3], UNREAD],
    "hosts/mlnx_qos/old-skprio-no-trust-line": [UNREAD, UNREAD, [4], FACTORY],
    "hosts/mlnx_qos/pcp-pfc2-3-deprecation-warnings": [
        "os",
        {},
        [2, 3],
        {"classes": [*range(8)], "shares": ["strict"] * 8},
    ],
    "hosts/mlnx_qos/pfc-cleared-by-ethtool-A": [UNREAD, UNREAD, [], UNREAD],
    "hosts/mlnx_qos/set-dscp2prio": ["os", FULL_MAP, UNREAD, UNREAD],
}
DCB_PARSERS = [dcb.parse_dcbx, dcb.parse_dscp_map, dcb.parse_pfc, dcb.parse_ets]


def values(qos):
    return [seen(fact) for fact in (qos.dcbx, qos.dscp_map, qos.pfc, qos.ets)]


@pytest.mark.parametrize("name", names("*/mlnx_qos/*"))
def test_mlnx_qos(name):
    assert values(mlnx_qos.parse(capture(name))) == MLNX_QOS[name]


@pytest.mark.parametrize("name", ["lab/mlnx_qos/set-ets", "lab/mlnx_qos/partial-dscp-map", "lab/mlnx_qos/default"])
def test_mlnx_qos_cut_anywhere_is_right_or_unread(name):
    for text in cuts(capture(name).output):
        for value, whole in zip(values(mlnx_qos.parse(reply(text))), MLNX_QOS[name], strict=True):
            assert value in (whole, UNREAD), text


def test_mlnx_qos_does_not_mix_two_ports():
    both = capture("lab/mlnx_qos/set-ets").output + capture("lab/mlnx_qos/default").output
    assert values(mlnx_qos.parse(reply(both))) == [UNREAD] * 4


def test_mlnx_qos_without_trust():
    assert mlnx_qos.parse(reply("Priority trust state: none\n")).dscp_map.state == "unsupported"


@pytest.mark.parametrize(
    ("name", "expected"), [("default", ["os", {}, [], FACTORY]), ("lossless", ["os", FULL_MAP, [3], WEIGHTED])]
)
def test_dcb(name, expected):
    tables = dict(
        zip(["dcbx", "pfc", "ets", "app", "buffer"], capture(f"lab/dcb/json-{name}").output.splitlines(), strict=False)
    )
    assert values(dcb.read("ens4", lambda asked: reply(tables[asked.argv[2]]))) == expected
    for parse, table in zip(DCB_PARSERS, ["dcbx", "app", "pfc", "ets"], strict=True):
        assert {parsed(reply(text), parse).state for text in cuts(tables[table])} == {UNREAD}


def test_dcb_partial_map():
    assert dcb.parse_dscp_map(capture("lab/dcb/set-lossless").output) == {26: 3, 48: 6}


@pytest.mark.parametrize("name", [*names("hosts/dcb/*"), "lab/dcb/text-lossless", "lab/dcb/err-ets-sum"])
def test_dcb_text_is_not_taken_for_json(name):
    assert values(dcb.read("ens4", lambda _: capture(name))) == [UNREAD] * 4


@pytest.mark.parametrize("name", ["virtio", "other-virtual-devices"])
def test_dcb_on_other_adapters(name):
    complaint = raw(f"lab/dcb/{name}").splitlines()[2]
    assert values(dcb.read("ens4", answering("{}", 1, complaint))) == ["unsupported"] * 4


@pytest.mark.parametrize(
    ("parse", "output", "expected"),
    [
        (dcb.parse_dcbx, '{"ieee":true}', "firmware"),
        (dcb.parse_dscp_map, '{"dscp_prio":[[26,3," "]]}', {26: 3}),
        (dcb.parse_dscp_map, '{"dscp_prio":[[26,3],[26,0]]}', UNREAD),
        (dcb.parse_pfc, '{"prio_pfc":[]}', UNREAD),
        (dcb.parse_pfc, '{"prio_pfc":["off","off","off","off","off","off","off","off"]}', UNREAD),
        (dcb.parse_ets, '{"tc_tsa":[],"tc_bw":[],"prio_tc":[]}', UNREAD),
    ],
)
def test_dcb_odd_output(parse, output, expected):
    assert seen(parsed(reply(output), parse)) == expected
