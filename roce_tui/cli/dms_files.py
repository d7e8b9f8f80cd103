"""What a plan sends through DMS, as one request for each port, for `dmsc set --request-file`."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from roce_tui.engine.changes import Plan
from roce_tui.errors import BadInput
from roce_tui.i18n import _
from roce_tui.nics.nvidia import dms
from roce_tui.text.sanitize import safe_name


def write_dms_files(plan: Plan, folder: Path) -> dict[str, str]:
    """By host and port, the file. The undo lies beside it."""
    requests: dict[tuple[str, str], dict[dms.Leaf, Any]] = defaultdict(dict)
    for change in plan.to_send:
        for ending, commands in (("dms.json", change.commands), ("dms.undo.json", change.undo)):
            for update in (line for line in commands if isinstance(line, dms.Update)):
                requests[f"{change.device} {change.setting.port}", ending] |= update.values
    written: dict[str, str] = {}
    for (port, ending), updates in requests.items():
        path = folder / f"{'-'.join(map(safe_name, port.rsplit(' ', 1)))}.{ending}"
        try:
            path.write_text(dms.request_text(updates, indent=2), encoding="utf-8")
        except OSError as error:
            raise BadInput(_("{path} could not be written: {why}", path=path, why=error.strerror)) from None
        written.setdefault(port, str(path))
    return written
