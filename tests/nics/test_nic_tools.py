"""ethtool, the NIC's counters, mlxconfig and RDMA-CM."""

import json
from types import SimpleNamespace

import pytest

from roce_tui.linux import ethtool, rdma_cm, sysfs
from roce_tui.model.fact import parsed
from roce_tui.model.nic import Nic
from roce_tui.nics import registry
from roce_tui.nics.nvidia import mlxconfig
from roce_tui.nics.nvidia.toolkit import CmaScripts
from tests.linux.captures import answering, capture, cuts, names, raw, reply, seen

DRIVERS = {"lab/ethtool/driver": "virtio_net 1.0.0", "hosts/ethtool/i-doca-cx5": "mlx5_core 26.04-0.8.5"}
PAUSES = {
    "hosts/ethtool/a-pause-off": {"rx": False, "tx": False},
    "hosts/ethtool/a-pause-on": {"rx": True, "tx": True},
}
COUNTERS = {
    "hosts/ethtool/S-prio3-pause-healthy": {"pauses_received.3": 696, "pauses_sent.3": 26, "pause_storms": 0},
    "hosts/ethtool/S-global-pause-cx4lx": {"pause_storms": 0},
    "hosts/ethtool/S-prio0-traffic-prio3-pauses": {
        **{f"{way}_bytes.{priority}": 0 for way in ("rx", "tx") for priority in range(1, 8)},
        **{"rx_bytes.0": 121058123373117, "tx_bytes.0": 230110655124606},
        **{"pauses_received.3": 0, "pauses_sent.3": 23434},
    },
}
FIRMWARE = mlxconfig.Firmware("mlx", "0000:3b:00.0", "LINK_TYPE_P1")
HEADER = "Configurations:      Default   Current   Next Boot\n"
PORT = SimpleNamespace(netdev="ens4", nic=Nic("", rdma="rxe0"))


def from_ethtool(output):
    return registry.USUAL.translate_counters(ethtool.parse_statistics(output))


@pytest.mark.parametrize("name", names("*/ethtool/*"))
def test_ethtool_whole_and_cut(name):
    answer = capture(name)
    driver, pause = (table.get(name, "unread" if answer.ok else "unsupported") for table in (DRIVERS, PAUSES))
    assert seen(parsed(answer, ethtool.parse_driver)) == driver
    assert seen(parsed(answer, ethtool.parse_pause)) == pause
    assert from_ethtool(answer.output) == COUNTERS.get(name, {})
    for text in cuts(answer.output):
        assert seen(parsed(reply(text), ethtool.parse_driver)) in (driver, "unread")
        assert seen(parsed(reply(text), ethtool.parse_pause)) in (pause, "unread")
        assert from_ethtool(text).items() <= COUNTERS.get(name, {}).items()


def test_statistics_under_their_own_names():
    virtio = ethtool.parse_statistics(capture("lab/ethtool/stats").output)
    assert (len(virtio), virtio["tx_queue_0_bytes"]) == (14, 892)
    paused = ethtool.parse_statistics(raw("hosts/ethtool/S-global-pause-cx4lx"))
    assert (len(paused), paused["tx_global_pause"]) == (17, 1266552)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("rx_prio3_discards: 1\nrx_prio3_buf_discard: 20\nrx_prio3_cong_discard: 300\n", {"discards.3": 321}),
        ("rx_discards_phy: 0\nrx_prio3_buf_discard: 20\n", {"rx_discards": 20}),
        ("rx_prio3_buf_discard: 0\n", {}),
    ],
)
def test_drops_behind_the_port_buffer_count_as_discards(output, expected):
    assert from_ethtool(output) == expected


def test_soft_roce_counters():
    def ask(asked):
        return reply(capture("lab/ip/link-stats-json" if asked.argv[0] == "ip" else "lab/sysfs/hw-counters").output)

    expected = {"sequence_errors": 0, "rx_bytes": 502, "tx_bytes": 822, "rx_discards": 0, "tx_discards": 0}
    assert registry.SOFT_ROCE.read_counters(PORT, ask) == expected | {"duplicates": 127}


@pytest.mark.parametrize(("end", "errors", "duplicates"), [("sender", 35, 127), ("receiver", 198, 0)])
def test_loss_shows_at_both_ends(end, errors, duplicates):
    (counted,) = json.loads(capture(f"lab/rdma/statistic-after-loss-{end}").output)
    files = "".join(f"hw_counters/{name}:{value}\n" for name, value in counted.items())
    assert registry.SOFT_ROCE.translate_counters(sysfs.parse_counters(files)) == {
        "sequence_errors": errors,
        "duplicates": duplicates,
    }


@pytest.mark.parametrize("driver", [registry.USUAL, registry.SOFT_ROCE])
def test_counters_that_fail_to_read_are_not_zero(driver):
    assert driver.read_counters(PORT, answering("", 2, "No such device")) == {}


def test_mlxconfig_query():
    text = raw("hosts/mlxconfig/e-q-header-and-footer")
    rows = mlxconfig.parse_query(text)
    assert {name: [row["Default"], row["Current"], row["Next Boot"]] for name, row in rows.items()} == {
        "MEMIC_BAR_SIZE": ["0"] * 3,
        "MEMIC_SIZE_LIMIT": ["_256KB(1)"] * 3,
        "ADVANCED_PCI_SETTINGS": ["False(0)", "True(1)", "True(1)"],
        "SAFE_MODE_THRESHOLD": ["10"] * 3,
        "SAFE_MODE_ENABLE": ["True(1)"] * 3,
    }
    for cut in cuts(text):
        assert parsed(reply(cut), mlxconfig.parse_query).otherwise({}).items() <= rows.items()
    assert FIRMWARE.read_link_type(answering(text)).state == "unread"


def test_mlxconfig_set():
    rows = mlxconfig.parse_query(raw("hosts/mlxconfig/set-link-type-eth"))
    assert rows == {"LINK_TYPE_P1": {"Next Boot": "IB(1)", "New": "ETH(2)"}}


def test_mlxconfig_read_only_mark_is_not_part_of_a_name():
    assert list(mlxconfig.parse_query(f"{HEADER}   ROCE_CONTROL 2 2 2\nRO ROCE_X 1 1 1\n")) == [
        "ROCE_CONTROL",
        "ROCE_X",
    ]


@pytest.mark.parametrize(
    ("output", "status", "expected"),
    [
        (f"{HEADER}*  LINK_TYPE_P1  IB(1)  IB(1)  ETH(2)  \n", 0, "ethernet"),
        (f"{HEADER}*  LINK_TYPE_P1  ETH(2)  ETH(2)  IB(1)\n", 0, "infiniband"),
        (f"{HEADER}   LINK_TYPE_P1  ETH(2)  ETH(2)\n", 0, "unread"),
        (
            f"{HEADER}   LINK_TYPE_P1  IB(1)  IB(1)  IB(1)\n{HEADER}   LINK_TYPE_P1  ETH(2)  ETH(2)  ETH(2)\n",
            0,
            "unread",
        ),
        ("-E- The Device doesn't support LINK_TYPE_P1 parameter\n", 3, "unsupported"),
        ("-E- Unsupported device\n", 3, "unsupported"),
        ("-E- Failed to open the device\n", 3, "unread"),
    ],
)
def test_link_type(output, status, expected):
    assert seen(FIRMWARE.read_link_type(answering(output, status))) == expected


def test_cma_scripts():
    assert rdma_cm.parse_mode(capture("lab/cma/mode-read").output) == "v2"
    assert rdma_cm.parse_mode(capture("lab/cma/mode-v1-refused").output) == "v2"
    assert rdma_cm.parse_tos(capture("lab/cma/tos-set").output) == 106
    modes = raw("hosts/cma_roce_mode/v1-then-set-v2").splitlines()[1::2]
    assert list(map(rdma_cm.parse_mode, modes)) == ["v1", "v2", "v2"]
    assert list(map(rdma_cm.parse_tos, raw("hosts/cma_roce_tos/set-106-and-configfs").splitlines()[1::2])) == [106] * 3


def test_configfs():
    files = dict(line.split(":") for line in raw("lab/configfs/rdma-cm").splitlines() if line.startswith("rxe0/"))

    def ask(asked):
        return reply(files.get(asked.argv[-1].removeprefix("/sys/kernel/config/rdma_cm/"), ""))

    assert list(map(seen, rdma_cm.RdmaCm("rxe0", 1).read(ask))) == ["v2", 106]


@pytest.mark.parametrize(
    ("output", "status"), [("You must be root to run this\n", 1), ("", 0), ("RoCE v", 0), ("300\n", 0), ("106\n", 1)]
)
def test_cma_failures(output, status):
    assert list(map(seen, CmaScripts("rxe0", 1).read(answering(output, status)))) == ["unread"] * 2
