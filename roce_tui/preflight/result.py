"""What a preflight check found."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from roce_tui.findings.finding import Finding
from roce_tui.model.consent import Consent
from roce_tui.model.parse_log import Understanding
from roce_tui.text.phrases import capitalized


@dataclass(frozen=True, slots=True)
class CommandOutput:
    device: str
    command: str
    state: Understanding
    start: tuple[str, ...] = ()  # of one that failed or was not understood, without secrets


@dataclass(frozen=True, slots=True)
class Tool:
    device: str
    program: str
    options: tuple[str, ...]
    state: Literal["ok", "unchecked", "lacking"]


@dataclass(frozen=True)
class Candidate:
    """What became of one switch's planned lines."""

    device: str
    state: Literal["accepted", "rejected", "incomplete", "not-tried", "unsupported"]
    summary: str
    tried: int = 0


@dataclass(frozen=True)
class Needed:
    kind: Consent
    required: bool  # or else the run goes on without it, or may not need it
    reasons: tuple[str, ...]


@dataclass
class Preflight:
    blockers: list[Finding] = field(default_factory=list)  # the run would stop before its end
    test_blockers: list[Finding] = field(default_factory=list)  # it would reach the end, and its test could not pass
    notes: list[Finding] = field(default_factory=list)
    consents: list[Needed] = field(default_factory=list)
    outputs: list[CommandOutput] = field(default_factory=list)
    tools: list[Tool] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)

    @property
    def all_blockers(self) -> list[Finding]:
        return [*self.blockers, *self.test_blockers]

    @property
    def allow(self) -> list[Consent]:
        return list(dict.fromkeys(needed.kind for needed in self.consents))

    def as_data(self, every_output: bool = True) -> dict[str, Any]:
        """A large site has tens of thousands of outputs."""

        def listed(findings: list[Finding], **more: str) -> list[dict[str, Any]]:
            keys = ("id", "device", "port", "summary", "evidence", "fix")
            return [{key: getattr(found, key) for key in keys} | more for found in findings]

        return {
            "blockers": listed(self.blockers, stops="run") + listed(self.test_blockers, stops="test"),
            "notes": listed(self.notes),
            "allow": self.allow,
            **{key: list(map(asdict, getattr(self, key))) for key in ("consents", "tools", "candidates")},
            "outputs": [asdict(each) for each in self.outputs if every_output or each.state == "not-understood"],
        }


def as_sentence(text: str) -> str:
    """For a summary that is someone else's message. The template adds the full stop."""
    return capitalized(text.rstrip("."))
