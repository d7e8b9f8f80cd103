"""The names of mlx5's and mlx4's counters."""

import re
from collections.abc import Mapping

from roce_tui.nics.base import Counters

MLX5 = {
    "rx_discards": ("rx_discards_phy",),
    "tx_discards": ("tx_discards_phy",),
    # Not rx_corrected_bits_phy: FEC corrects bits on every healthy link.
    "link_errors": ("rx_crc_errors_phy", "rx_symbol_err_phy", "rx_pcs_symbol_err_phy"),
    "link_flaps": ("link_down_events_phy",),
    "pause_storms": ("tx_pause_storm_warning_events", "tx_pause_storm_error_events"),
    "ecn_marks": ("np_ecn_marked_roce_packets",),
    "cnps_sent": ("np_cnp_sent",),
    "cnps_handled": ("rp_cnp_handled",),
    "cnps_ignored": ("rp_cnp_ignored",),
    "retransmits": ("local_ack_timeout_err", "sq_num_tree"),  # the second is mlx4's, as are those with `oos`
    "adaptive_retransmits": ("roce_adp_retrans",),
    "duplicates": ("duplicate_request",),
    "sequence_errors": ("out_of_sequence", "packet_seq_err", "rq_num_oos", "sq_num_oos"),
}
# In mlx4 these come from the port, and count RDMA too. Other drivers mean their own rings by the same names.
MLX4 = MLX5 | {
    "rx_discards": ("rx_dropped", "rx_fifo_errors"),
    "tx_discards": ("tx_dropped",),
    "link_errors": ("rx_crc_errors",),
}
_BY_PRIORITY = {
    f"{way}_prio{priority}_{name}": f"{ours}.{priority}"
    for priority in range(8)
    for way, name, ours in (
        ("tx", "bytes", "tx_bytes"),
        ("rx", "bytes", "rx_bytes"),
        ("tx", "pause", "pauses_sent"),
        ("rx", "pause", "pauses_received"),
        ("rx", "discards", "discards"),
    )
}


def as_mlx5_names(statistics: Mapping[str, int]) -> dict[str, int]:
    """For mlx4's, which counts untagged packets apart from priority 0."""
    renamed = {
        re.sub(r"prio_(\d)", r"prio\1", re.sub(r"pause_(prio_\d)$", r"\1_pause", name)): value
        for name, value in statistics.items()
    }
    for way in ("rx", "tx"):
        if f"{way}_prio0_bytes" in renamed:
            renamed[f"{way}_prio0_bytes"] += statistics.get(f"{way}_novlan_bytes", 0)
    return renamed


def with_priorities(of_port: Counters, statistics: Mapping[str, int]) -> Counters:
    counters = of_port | {_BY_PRIORITY[name]: value for name, value in statistics.items() if name in _BY_PRIORITY}
    # Drops behind the port buffer are losses too, but their being zero says nothing of the port buffer itself.
    for priority in range(8):
        ours = f"discards.{priority}" if f"discards.{priority}" in counters else "rx_discards"
        if ours in counters:
            counters[ours] += sum(statistics.get(f"rx_prio{priority}_{kind}_discard", 0) for kind in ("buf", "cong"))
    return counters
