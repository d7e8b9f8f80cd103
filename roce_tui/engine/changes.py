from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from roce_tui.findings.finding import Finding
from roce_tui.model.command import Command, Instruction
from roce_tui.model.setting import Consent, Setting, SettingKey

ChangeStatus = Literal["planned", "requested", "deferred", "verified", "unverified", "failed", "skipped", "undone"]


@dataclass(frozen=True)
class Rejection:
    """A line that a switch did not take. `{port}` stands for the port's name, as in a correction."""

    device: str
    line: str
    undo: str  # the line that would take it back, if there is one
    reply: str
    help: str = ""
    question: str = ""  # what the switch asked, where that and not the line was the obstacle
    is_skippable: bool = True  # false for a line that every change needs, such as a read or the commit


@dataclass(slots=True)
class Change:
    setting: Setting
    before: Any
    after: Any
    status: ChangeStatus = "planned"
    commands: Sequence[Command] = ()
    undo: Sequence[Command] = ()
    needs: dict[Consent, str] = field(default_factory=dict)
    detail: str = ""
    goal: ChangeStatus = "verified"
    timed_undo: str = ""  # why one is armed
    accepted: bool = False  # the operator takes it unverified
    rejection: Rejection | None = None
    reads_otherwise: bool = False  # its commands were taken, and it does not read back as wanted

    @property
    def key(self) -> SettingKey:
        return self.setting.key

    @property
    def device(self) -> str:
        return self.setting.device

    @property
    def by_hand(self) -> bool:
        return any(isinstance(line, Instruction) for line in self.commands)

    @property
    def leaves_only_a_doubt(self) -> bool:
        """It is requested of a read-only switch that may have it already, and does not show that."""
        return self.status == "requested" and not self.setting.is_certain

    @property
    def unattended_undo(self) -> Sequence[Command]:
        lines = (
            self.setting.boot.unattended(self.after, self.before)
            if self.undo and self.setting.boot.unattended
            else self.undo
        )
        return () if any(line.secret for line in lines) else lines

    @property
    def title(self) -> str:
        return " ".join(filter(None, (self.device, self.setting.port, self.setting.name)))

    @property
    def before_text(self) -> str:
        blind = self.setting.observed.known and self.before != self.setting.observed.value
        return self.setting.describe(self.before) if blind else self.setting.observed_text

    @property
    def after_text(self) -> str:
        return self.setting.describe(self.after) if self.after is not None else "none"

    def becomes(self, status: ChangeStatus, detail: str = "") -> "Change":
        self.status, self.detail = status, detail
        return self


@dataclass
class Plan:
    settings: list[Setting] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)  # devices that could not be read, so their changes are not known

    @property
    def to_send(self) -> list[Change]:
        return [change for change in self.changes if change.status == "planned"]

    @property
    def has_errors(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)

    @property
    def achieved(self) -> bool:
        """For the result of an apply or a rollback. A change that its timer undid has not been achieved.

        What is requested of a read-only switch is not this run's to achieve. Its finding says whether it matters.
        """
        return not self.lost and all(c.accepted or c.status in (c.goal, "requested") for c in self.changes)


def reasons_by_consent(changes: Iterable[Change]) -> dict[Consent, list[str]]:
    places: dict[tuple[Consent, str, str], list[str]] = defaultdict(list)
    for change in changes:
        for kind, reason in change.needs.items():
            places[kind, change.device, reason].append(change.setting.name)
    reasons: dict[Consent, list[str]] = defaultdict(list)
    for (kind, device, reason), names in places.items():
        reasons[kind].append(f"{device} ({', '.join(dict.fromkeys(names))}): {reason}")
    return dict(reasons)
