"""A NIC's counters under the names that traffic/counters.py gives them. One that the NIC lacks is left out."""

import re
from collections.abc import Mapping

from roce_tui.linux import ethtool, iproute, sysfs
from roce_tui.model.command import RunCommand
from roce_tui.model.fact import parsed

_BY_PRIORITY = {
    "tx_bytes": "tx_bytes",
    "rx_bytes": "rx_bytes",
    "tx_pause": "pauses_sent",
    "rx_pause": "pauses_received",
    "rx_discards": "discards",
}
_BY_PORT = {
    "rx_discards": ("rx_discards_phy",),
    "tx_discards": ("tx_discards_phy",),
    # Not rx_corrected_bits_phy: FEC corrects bits on every healthy link.
    "link_errors": ("rx_crc_errors_phy", "rx_symbol_err_phy", "rx_pcs_symbol_err_phy"),
    "link_flaps": ("link_down_events_phy",),
    "pause_storms": ("tx_pause_storm_warning_events", "tx_pause_storm_error_events"),
}
_RDMA = {
    "ecn_marks": ("np_ecn_marked_roce_packets",),
    "cnps_sent": ("np_cnp_sent",),
    "cnps_handled": ("rp_cnp_handled",),
    "cnps_ignored": ("rp_cnp_ignored",),
    "retransmits": ("local_ack_timeout_err", "sq_num_tree"),
    "adaptive_retransmits": ("roce_adp_retrans",),
    "duplicates": ("duplicate_request",),
    "sequence_errors": (
        *("out_of_sequence", "packet_seq_err"),
        *("rq_num_oos", "sq_num_oos"),  # mlx4
        *("out_of_seq_request", "rcvd_seq_err"),  # Soft-RoCE
    ),
}
# In mlx4 these come from the port, and count RDMA too. Other drivers mean their own rings by the same names.
_MLX4_BY_PORT = {
    "rx_discards": ("rx_dropped", "rx_fifo_errors"),
    "tx_discards": ("tx_dropped",),
    "link_errors": ("rx_crc_errors",),
}


def _with_mlx5_names(statistics: Mapping[str, int]) -> dict[str, int]:
    """For mlx4's, which counts untagged packets apart from priority 0."""
    renamed = {
        re.sub(r"prio_(\d)", r"prio\1", re.sub(r"pause_(prio_\d)$", r"\1_pause", name)): value
        for name, value in statistics.items()
    }
    for way in ("rx", "tx"):
        if f"{way}_prio0_bytes" in renamed:
            renamed[f"{way}_prio0_bytes"] += statistics.get(f"{way}_novlan_bytes", 0)
    return renamed


def _sums(statistics: Mapping[str, int], parts: Mapping[str, tuple[str, ...]]) -> dict[str, int]:
    present = {ours: [statistics[name] for name in names if name in statistics] for ours, names in parts.items()}
    return {ours: sum(values) for ours, values in present.items() if values}


def from_ethtool(output: str) -> dict[str, int]:
    return from_statistics(ethtool.parse_statistics(output))


def from_statistics(statistics: Mapping[str, int]) -> dict[str, int]:
    """From the driver's own names, whether ethtool's or the RDMA device's."""
    counters = _sums(statistics, _BY_PORT | _RDMA)
    if "rx_novlan_bytes" in statistics:
        counters |= _sums(statistics, _MLX4_BY_PORT)
        statistics = _with_mlx5_names(statistics)
    for name, value in statistics.items():
        match = re.fullmatch(r"([rt]x)_prio([0-7])_(\w+)", name)
        if match and (ours := _BY_PRIORITY.get(f"{match[1]}_{match[3]}")):
            counters[f"{ours}.{match[2]}"] = value
    # Drops behind the port buffer are losses too, but their being zero says nothing of the port buffer itself.
    for priority in range(8):
        ours = f"discards.{priority}" if f"discards.{priority}" in counters else "rx_discards"
        if ours in counters:
            counters[ours] += sum(statistics.get(f"rx_prio{priority}_{kind}_discard", 0) for kind in ("buf", "cong"))
    return counters


def from_hw_counters(output: str) -> dict[str, int]:
    files = {path.rpartition("/")[2]: int(text) for path, text in sysfs.parse_files(output).items() if text.isdecimal()}
    return _sums(files, _RDMA)


def read(netdev: str, rdma: str, port: int, soft: bool, ask: RunCommand) -> dict[str, int]:
    counters = from_hw_counters(ask(sysfs.grep(f"{sysfs.port_folder(rdma, port)}/hw_counters", flags="-rsH")).output)
    if not soft:
        return counters | parsed(ask(ethtool.show_statistics(netdev)), from_ethtool).otherwise({})
    # Soft-RoCE passes through the netdev, whose own counters leave out a real adapter's RDMA traffic.
    link = parsed(ask(iproute.link_statistics(netdev)), iproute.parse_link_statistics).otherwise({})
    return counters | {name.replace("dropped", "discards"): value for name, value in link.items()}
