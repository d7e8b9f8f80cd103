"""A private file with a trace of each fault of ours, and of each device output that was not understood."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path

from roce_tui.storage.data_dir import data_home
from roce_tui.text.redaction import without_secrets
from roce_tui.text.sanitize import printable

MAX_BYTES = 1_000_000  # for the file, and as many for the one before it
MAX_ENTRY = 20_000

log = logging.getLogger("roce_tui")
log.addHandler(logging.NullHandler())
log.setLevel(logging.DEBUG)
_noted: set[int] = set()


class _PrivateFile(RotatingFileHandler):
    def _open(self) -> TextIOWrapper:
        Path(self.baseFilename).parent.mkdir(parents=True, exist_ok=True)
        return open(self.baseFilename, "a", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600))

    def format(self, record: logging.LogRecord) -> str:
        text = printable(without_secrets(super().format(record)))
        half = MAX_ENTRY // 2
        return text if len(text) <= MAX_ENTRY else f"{text[:half]}\n[cut]\n{text[-half:]}"

    def handleError(self, record: logging.LogRecord) -> None:
        """A log that cannot be written must not stop the work, or print over the wizard."""


@contextmanager
def kept() -> Iterator[None]:
    """The file is made when there is first something to write."""
    file = _PrivateFile(data_home() / "debug.log", maxBytes=MAX_BYTES, backupCount=1, delay=True)
    file.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    _noted.clear()
    log.addHandler(file)
    try:
        yield
    finally:
        log.removeHandler(file)
        with suppress(OSError):
            file.close()


def note_fault(error: BaseException, doing: str) -> str:
    """Logs an exception that nothing expected. Returns what to tell the engineer."""
    from importlib.metadata import version  # slow to import

    log.error("roce-tui %s failed while %s", version("roce-tui"), doing, exc_info=error)
    files = (handler.baseFilename for handler in log.handlers if isinstance(handler, _PrivateFile))
    return f"roce-tui itself failed ({type(error).__name__}); please report this" + "".join(
        f", with the debug log {file}" for file in files
    )


def note_output(command: str, output: str, error: Exception) -> None:
    """Once, although a reader is run again and again."""
    if (noted := hash((command, output))) not in _noted:
        _noted.add(noted)
        log.info("the output of `%s` was not understood:\n%s", command, without_secrets(output), exc_info=error)
