"""The end of the transcript, for all devices and for each, in bounded memory. The run's folder has all of it."""

import threading
from collections import deque

from roce_tui.transport.operator import Direction

TranscriptLine = tuple[str, Direction, str]
KEPT_CHARACTERS = 400_000  # in one view
SHARED_CHARACTERS = 12_000_000  # by the devices' own views together
_OVERHEAD = 120  # what a piece takes besides its text


class _Tail:
    def __init__(self) -> None:
        self.pieces: deque[TranscriptLine] = deque()
        self.size = 0

    def add(self, piece: TranscriptLine) -> None:
        self.pieces.append(piece)
        self.size += len(piece[2]) + _OVERHEAD

    def trim(self, most: int) -> None:
        while self.size > most and len(self.pieces) > 1:
            self.size -= len(self.pieces.popleft()[2]) + _OVERHEAD


class RecentLines:
    """Written to from any thread. A piece is split into lines only when it is looked at."""

    def __init__(self) -> None:
        self.added = 0
        self._all = _Tail()
        self._own: dict[str, _Tail] = {}
        self._lock = threading.Lock()

    @property
    def devices(self) -> list[str]:
        return list(self._own)

    def add(self, device: str, direction: Direction, text: str) -> None:
        with self._lock:
            is_new, own = device not in self._own, self._own.setdefault(device, _Tail())
            share = min(KEPT_CHARACTERS, SHARED_CHARACTERS // len(self._own))
            piece = device, direction, text[-share:]
            for tail in own, self._all:
                tail.add(piece)
            self._all.trim(KEPT_CHARACTERS)
            own.trim(share)
            if is_new:  # so every share has shrunk
                for tail in self._own.values():
                    tail.trim(share)
            self.added += 1

    def last(self, count: int | None, device: str | None) -> list[TranscriptLine]:
        """Without the lock, for which the screen would queue behind every device: a deque is copied in one step."""
        pieces = list((self._own.get(device, _Tail()) if device else self._all).pieces)
        lines: list[TranscriptLine] = []
        while pieces and (count is None or len(lines) < count):
            name, direction, text = pieces.pop()
            lines += [(name, direction, line) for line in reversed(text.splitlines())]
        return lines[:count][::-1]
