from dataclasses import dataclass
from typing import Any, Literal

from roce_tui.findings.fix import Fix
from roce_tui.text.redaction import without_secrets

Severity = Literal["error", "warning", "info"]


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong, at one place. A case of the catalogue makes it."""

    id: str
    severity: Severity
    device: str | None
    port: str | None
    summary: str
    evidence: tuple[str, ...] = ()
    fix: str = ""
    accepted: str | None = None  # the profile's reason, where the site lives with it
    settled_by: str | None = None  # the level of proof which shows that nothing needs doing after all

    def __post_init__(self) -> None:
        object.__setattr__(self, "evidence", tuple(map(_redacted, self.evidence)))  # it quotes devices

    @property
    def fixing_steps(self) -> list[str]:
        return list(self.fix.steps) if isinstance(self.fix, Fix) else []

    def as_data(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "settled_by"}


def _redacted(line: str) -> str:
    """A message that held a secret loses its values too."""
    hidden = without_secrets(line)
    return line if hidden == line else hidden


@dataclass(frozen=True)
class OpenPoint:
    """What is left to do or to show. It fails nothing."""

    id: str
    device: str | None
    port: str | None
    summary: str
    fix: str = ""
    accepted: str | None = None  # the profile's reason, for a finding that the site lives with
