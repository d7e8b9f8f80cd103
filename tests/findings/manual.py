"""Writes the table of docs/findings.md from the catalogue: python -m tests.findings.manual"""

import re
from pathlib import Path

from roce_tui.findings import catalog

PAGE = Path(__file__).parents[2] / "docs/findings.md"
HEADING = "| Id | Cause | Evidence | Fix | Pasted |\n|---|---|---|---|---|\n"


def row(kind):
    cause = " ".join(kind.__doc__.split()).removesuffix(".")
    return f"| `{kind.id}` | {cause} | {kind.evidence} | {kind.remedy} |{' ✓' if kind.in_pasted_text else ''} |\n"


def up_to_date():
    table = HEADING + "".join(map(row, catalog.ALL))
    return re.sub(re.escape(HEADING) + r"(\|.*\n)*", lambda _: table, PAGE.read_text(encoding="utf-8"))


if __name__ == "__main__":
    PAGE.write_text(up_to_date(), encoding="utf-8")
