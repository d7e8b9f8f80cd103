"""Each command that was read, with the start of whatever was not understood."""

from collections.abc import Iterable, Iterator

from roce_tui.model.command import Reply
from roce_tui.model.parse_log import Outputs
from roce_tui.preflight.result import CommandOutput
from roce_tui.text.redaction import without_secrets
from roce_tui.text.sanitize import printable

SHOWN_LINES = 6
SHOWN_WIDTH = 160


def listed(device: str, readings: Iterable[Outputs]) -> Iterator[CommandOutput]:
    last = {command: reading for reading in readings for command in reading.states}
    for command, reading in last.items():
        odd = reading.odd.get(command)
        yield CommandOutput(device, str(command), reading.states[command], start_of(odd) if odd else ())


def start_of(reply: Reply) -> tuple[str, ...]:
    """Secrets are hidden before the text is cut, since a cut could take away what marks one."""
    text = without_secrets(printable(f"{reply.output}\n{reply.errors}"))
    lines = list(dict.fromkeys(line.rstrip() for line in text.splitlines() if line.strip()))
    shown = [line if len(line) <= SHOWN_WIDTH else f"{line[:SHOWN_WIDTH]}…" for line in lines[:SHOWN_LINES]]
    if len(lines) > SHOWN_LINES:
        shown.append("…")
    return tuple(shown) or ("(no output)",)


def quoted(output: CommandOutput) -> tuple[str, ...]:
    return f"$ {output.command}", *output.start
