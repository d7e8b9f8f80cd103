"""An mlx5 port's receive buffers, and the driver's rule for the headroom of a lossless one."""

from dataclasses import dataclass

DEFAULT_CABLE = 7  # metres
LARGEST_CELL = 256  # a size is rounded down to whole cells, whose size depends on the chip
_LARGEST_MTU = 9978


@dataclass(frozen=True)
class ReceiveBuffers:
    by_priority: list[int]  # the buffer of each priority
    sizes: list[int]  # of each buffer, in bytes
    total: int | None = None  # the most that they may take together


def least_lossless_size(metres: int, gbps: float, mtu: int) -> int:
    """The headroom for what still arrives after a pause, and room for one frame (`calculate_xoff` in Linux)."""
    headroom = (301 + 216 * metres // 100) * max(int(gbps), 40) + 272 * mtu // 100
    return headroom + _LARGEST_MTU + LARGEST_CELL
