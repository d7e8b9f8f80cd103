"""Shares as one round of whole packets, in the fewest arbitration entries that a port may have."""

from collections.abc import Mapping
from math import ceil

PACKET = 64  # a weight counts 64 bytes, and a turn ends only with a whole packet of 4 KiB
PACKETS_IN_ENTRY = 255 // PACKET
FEWEST_ENTRIES = 8  # that a port with eight lanes has room for


def error(packets: Mapping[int, int], shares: Mapping[int, float]) -> float:
    """The widest miss, in percentage points."""
    return round(max(abs(100 * packets[key] / sum(packets.values()) - shares[key]) for key in shares), 6)


def nearest(shares: Mapping[int, float]) -> dict[int, int]:
    """The packets for each share. Of equally good rounds, the shortest."""
    sizes = range(FEWEST_ENTRIES * PACKETS_IN_ENTRY + 1)
    rounds = ({key: max(round(share * size / 100), 1) for key, share in shares.items()} for size in sizes)
    fitting = (r for r in rounds if sum(ceil(n / PACKETS_IN_ENTRY) for n in r.values()) <= FEWEST_ENTRIES)
    return min(fitting, key=lambda packets: error(packets, shares))
