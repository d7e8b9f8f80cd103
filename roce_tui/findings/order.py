"""Causes before their symptoms."""

from collections.abc import Iterable

from roce_tui.findings.catalog import IDS
from roce_tui.findings.finding import Finding


def causes_first(findings: Iterable[Finding]) -> list[Finding]:
    """Notes go last, as they are no cause of anything. An id that is not listed goes after those that are."""
    rank = {id: number for number, id in enumerate(IDS)}
    return sorted(findings, key=lambda finding: (finding.severity == "info", rank.get(finding.id, len(rank))))
