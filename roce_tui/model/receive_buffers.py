"""A port's receive buffers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReceiveBuffers:
    by_priority: list[int]  # the buffer of each priority
    sizes: list[int]  # of each buffer, in bytes
    total: int | None = None  # the most that they may take together


def least_lossless_size(metres: int, gbps: float, mtu: int) -> int:  # TRANSITION
    return (301 + 216 * metres // 100) * max(int(gbps), 40) + 272 * mtu // 100 + 9978 + 256
