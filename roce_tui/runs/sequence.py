"""Numbers that put the events of all runs in order, also when this machine's clock is set back.

Each is greater than the one before. None is less than the time in microseconds, so that they can be compared with the
times in a journal that has no numbers, and with a run that was copied from another machine.
"""

import fcntl
import os
from datetime import datetime, timezone

from roce_tui.storage.data_dir import data_home


def of_time(text: str) -> int:
    return round(datetime.fromisoformat(text).timestamp() * 1_000_000)


def next_after(earlier: int) -> int:
    """`earlier` is the highest in the journals at hand, in case the counter's file has been lost."""
    with os.fdopen(os.open(data_home() / "sequence", os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        stored = file.read(20).strip()
        last = max(int(stored) if stored.isdigit() else 0, earlier)
        number = max(last + 1, of_time(datetime.now(timezone.utc).isoformat()))
        file.seek(0)
        file.write(b"%019d\n" % number)
    return number
