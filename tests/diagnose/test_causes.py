"""Each cause that pasted text can show, beside the nearest text that does not show it."""

import pytest

from tests.diagnose.samples import GID_ROWS, GIDS, address, diagnosis, faults, qos, statistics

QOS = f"$ mlnx_qos -i eth2\n{qos()}"
DEVINFO = "root@{}:~# ibv_devinfo\nhca_id:\tmlx5_0\n\tport:\t1\n\tstate:\tPORT_{} (4)\n\tactive_mtu:\t{} (5)\n"
FIRMWARE = "$ mlxconfig -d 3b:00.0 -e q\nConfigurations:  Default  Current  Next Boot\n*  {}\n"
SLOT = "3b:00.0 Ethernet controller: {}\n\tLnkCap:\tPort #0, Speed 8GT/s, Width x16, ASPM\n\tLnkSta:\tSpeed 8GT/s (ok), Width x8 (downgraded)\n"  # noqa: E501
ECN = "$ cat /sys/class/net/eth2/ecn/{}\n{}\n"
CASES = [
    ("pfc-off", qos(pfc=()), qos(pfc=(4,))),
    ("dcbx-firmware-owned", qos(dcbx="Firmware"), qos()),
    ("rate-limited", qos(limit="10.0 Gbps"), qos()),
    ("trust-pcp-untagged", "$ dcb -j app show dev eth2\n{}\n", '$ dcb -j app show dev eth2\n{"dscp_prio":[[26,3]]}\n'),
    (
        "trust-pcp-untagged",
        f"$ mlnx_qos -i eth2\n{qos('pcp')}$ ip a\n{address('eth3.7@eth3', '10.0.0.1/24')}",
        f"$ mlnx_qos -i eth2\n{qos('pcp')}$ ip a\n{address('eth2.7@eth2', '10.0.0.1/24')}",
    ),
    ("traffic-unmarked", f"{QOS}$ cma_roce_tos -d mlx5_0\n26\n", f"{QOS}$ cma_roce_tos -d mlx5_0\n96\n"),
    ("traffic-unmarked", f"{QOS}$ cma_roce_tos -d mlx5_0\n162\n", "$ cma_roce_tos -d mlx5_0\n162\n"),
    ("traffic-unmarked", *(f"/sys/class/infiniband/mlx5_0/tc/1/traffic_class:Global tclass={n}\n" for n in (-1, 106))),
    ("roce-mode-v1", *(f"$ cma_roce_mode -d mlx5_0 -p 1\n{mode}\n" for mode in ("IB/RoCE v1", "RoCE v2"))),
    ("traffic-on-lossy-priority", *(f"{QOS}$ ib_write_bw --tclass {n} peer\n" for n in (26, 106))),
    ("gid-wrong", *(f"{GIDS}$ ib_write_bw -d mlx5_0 -x {n} peer\n" for n in (2, 3))),
    ("gid-missing", *(f"{GIDS}$ ib_write_bw -d mlx5_0 --gid-index={n}\n" for n in (5, 3))),
    ("gid-missing", *(f"$ show_gids\n{GID_ROWS[0]}{GID_ROWS[1]}n_gids_found={n}\n" for n in (2, 4))),
    ("memlock-low", *(f"$ ulimit -l\n{limit}\n" for limit in (64, "unlimited"))),
    ("memlock-low", *(f"max locked memory       (kbytes, -l) {limit}\n" for limit in (64, "unlimited"))),
    ("link-down", *(DEVINFO.format("a", state, 4096) for state in ("DOWN", "ACTIVE"))),
    ("mtu-mismatch", *(DEVINFO.format("a", "ACTIVE", 4096) + DEVINFO.format("b", "ACTIVE", n) for n in (1024, 4096))),
    ("mtu-mismatch", *(address("eth2", "10.0.0.1/24") + address("eth2", f"10.0.{n}.2/24", 1500) for n in (0, 1))),
    ("shared-subnet", *(address("eth2", "10.0.0.1/24") + address("eth3", f"10.0.{n}.2/24") for n in (0, 1))),
    ("pcie-degraded", SLOT.format("Mellanox Technologies"), SLOT.format("Intel Corporation") + qos()),
    ("link-type-infiniband", *(FIRMWARE.format(f"LINK_TYPE_P1 IB(1) {v} {v}") for v in ("IB(1)", "ETH(2)"))),
    ("firmware-change-pending", *(f"*  LINK_TYPE_P1  IB(1)  {now}  ETH(2)\n" for now in ("IB(1)", "ETH(2)"))),
    ("firmware-change-pending", *(FIRMWARE.format(f"NUM_OF_VFS 0 {now} 8") for now in (0, 8))),
    ("dcqcn-off", *(ECN.format(f"roce_rp/enable/{priority}", 0) for priority in (3, 5))),
    ("dcqcn-off", *(f"hw_counters/rp_cnp_ignored:{count}\n" for count in (9, 0))),
    ("cnp-misclassified", *(ECN.format("roce_np/cnp_dscp", dscp) for dscp in (0, 48))),
    ("link-errors", statistics(rx_crc_errors_phy=7), statistics(rx_corrected_bits_phy=7)),
    ("pause-storm", statistics(tx_pause_storm_error_events=1), statistics(tx_prio3_pause=999)),
    ("receiver-drops", statistics(rx_discards_phy=5), statistics(rx_out_of_buffer=5)),
    ("receiver-drops", *(statistics(rx_prio0_discards=count, rx_prio3_discards=0) for count in (5, 0))),
    ("sequence-errors", *(f"link rxe0/1 sent_pkts 9 rcvd_seq_err {count} \n" for count in (3, 0))),
    (
        "traffic-on-lossy-priority",
        statistics(tx_prio0_bytes=10**12, tx_prio3_bytes=0),
        statistics(tx_prio0_bytes=10**12),
    ),
]


@pytest.mark.parametrize(("id", "faulty", "sound"), CASES, ids=[case[0] for case in CASES])
def test_cause(id, faulty, sound):
    found = faults(faulty)
    assert list(found) == [id]
    assert found[id].evidence and found[id].fix and "Apply the" not in found[id].fix
    assert not faults(sound)


@pytest.mark.parametrize(
    ("samples", "severity"),
    [([7], "warning"), ([7, 9], "error"), ([7, 7], None), ([7, 0], "warning")],
    ids=["lone", "growing", "old", "cleared, or another host"],
)
def test_counters_are_judged_by_their_growth(samples, severity):
    text = "".join(statistics(rx_bytes=n, rx_crc_errors_phy=count) for n, count in enumerate(samples))
    found = faults(text).get("link-errors")
    assert (found and found.severity) == severity
    assert not found or any("since boot" in line for line in found.evidence) == (severity == "warning")


def test_a_sample_pasted_twice_clears_nothing():
    assert "link-errors" in faults(statistics(rx_crc_errors_phy=7) * 2)


def test_an_assumption_is_stated_until_the_text_settles_it():
    def assumed(text):
        return any("untagged" in line for line in faults(text)["trust-pcp-untagged"].evidence)

    assert assumed(f"$ mlnx_qos -i eth2\n{qos('pcp')}")
    assert not assumed(f"$ mlnx_qos -i eth2\n{qos('pcp')}{GIDS}")


def test_the_fix_uses_the_tool_that_the_host_has():
    text = "$ dcb pfc show dev eth2\nprio-pfc " + " ".join(f"{priority}:off" for priority in range(8))
    assert "dcb pfc set dev eth2 prio-pfc all:off 3:on" in faults(text)["pfc-off"].fix


def test_a_spare_port_is_only_a_note():
    (note,) = diagnosis("mlx5_0 port 1 ==> eth2 (Up)\nmlx5_1 port 1 ==> eth3 (Down)\n").findings
    assert (note.id, note.severity, note.port) == ("link-down", "info", "eth3")
    assert "link-down" in faults(f"mlx5_0 port 1 ==> eth2 (Down)\nmlx5_1 port 1 ==> eth3 (Up)\n{QOS}")
