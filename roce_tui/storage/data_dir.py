"""Where roce-tui keeps what it stores."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_data_path


def data_home() -> Path:
    return Path(os.environ.get("ROCE_TUI_HOME") or user_data_path("roce-tui")).expanduser()


@contextmanager
def stored_in(folder: Path) -> Iterator[None]:
    """For runs on simulated devices, which are of no use once those are gone."""
    usual = os.environ.get("ROCE_TUI_HOME", "")
    os.environ["ROCE_TUI_HOME"] = str(folder)
    try:
        yield
    finally:
        os.environ["ROCE_TUI_HOME"] = usual
