"""A port's receive buffers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReceiveBuffers:
    by_priority: list[int]  # the buffer of each priority
    sizes: list[int]  # of each buffer, in bytes
    total: int | None = None  # the most that they may take together
