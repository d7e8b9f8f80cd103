"""`roce-tui diagnose`: findings from saved or piped terminal output."""

import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from roce_tui.cli.result import Outcome
from roce_tui.diagnose.diagnosis import MAX_BYTES, examine
from roce_tui.errors import BadInput
from roce_tui.i18n import _
from roce_tui.text.sanitize import printable


def diagnose(files: Sequence[str], outcome: Outcome) -> None:
    outcome.extra |= {"recognised": [], "next": []}  # lists are present on failure too
    files = list(dict.fromkeys(files))
    names = ["stdin" if file == "-" else Path(file).name for file in files]
    if len(set(names)) < len(names):  # node1/qos.txt and node2/qos.txt are two hosts
        names = files
    texts, room = [], MAX_BYTES
    for file, name in zip(files, names, strict=True):
        data = _read(file, room + 1)
        if (room := room - len(data)) < 0:
            raise BadInput(
                _(
                    "{file}: the input is over {number} MB in all; give only the part that matters",
                    file=file,
                    number=MAX_BYTES // 10**6,
                )
            )
        texts.append((printable(name), data.decode("utf-8-sig", errors="replace")))
    diagnosis = examine(texts)
    outcome.findings = diagnosis.findings
    outcome.summary = [*diagnosis.notes, diagnosis.headline]
    outcome.as_required = not any(finding.severity == "error" for finding in diagnosis.findings)
    outcome.extra["recognised"] = list(map(asdict, diagnosis.recognised))
    outcome.extra["next"] = list(map(asdict, diagnosis.next_commands))


def _read(file: str, most: int) -> bytes:
    try:
        if file == "-":
            return sys.stdin.buffer.read(most)
        with Path(file).open("rb") as stream:
            return stream.read(most)
    except OSError as error:
        raise BadInput(f"{file}: {error.strerror}") from error
