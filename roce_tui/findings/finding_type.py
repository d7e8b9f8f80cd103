"""How the catalogue declares a finding: a type for each id, and a case for each way in which it shows."""

from dataclasses import dataclass, field
from typing import ClassVar, Protocol

from roce_tui.findings.finding import Finding, Severity
from roce_tui.findings.fix import Fix
from roce_tui.i18n import fill


class Place(Protocol):
    """A port of a host."""

    @property
    def device(self) -> str: ...
    @property
    def label(self) -> str | None: ...


@dataclass
class Case:
    """One wording of a finding. Its summary and its fix are templates, which take the same values."""

    severity: Severity
    summary: str
    fix: str | Fix = ""
    steps: tuple[str, ...] = ()  # that the template `fix` says to apply
    id: str = field(default="", kw_only=True)

    def __set_name__(self, finding_type: "type[FindingType]", _name: str) -> None:
        self.id = finding_type.id

    def at(
        self,
        device: str | None,
        port: str | None,
        /,
        *evidence: str,
        severity: Severity | None = None,
        fix: str | None = None,
        **values: object,
    ) -> Finding:
        """`severity` and `fix` replace the case's own, where they depend on what was seen."""
        if fix is None:
            fix = self.fix if isinstance(self.fix, Fix) else Fix.of(fill(self.fix, values), steps=self.steps)
        return Finding(self.id, severity or self.severity, device, port, fill(self.summary, values), evidence, fix)

    def on(
        self, port: Place, /, *evidence: str, severity: Severity | None = None, fix: str | None = None, **values: object
    ) -> Finding:
        return self.at(port.device, port.label, *evidence, severity=severity, fix=fix, **values)


class FindingType:
    """One finding id. Its docstring, which gives the cause, and its attributes make its row in docs/findings.md."""

    id: ClassVar[str]
    evidence: ClassVar[str]
    remedy: ClassVar[str]
    in_pasted_text: ClassVar[bool] = False  # `diagnose` can find it

    @classmethod
    def case(cls, severity: Severity, summary: str, fix: str | Fix = "", steps: tuple[str, ...] = ()) -> Case:
        """For a wording that is particular to one vendor or program, and so is declared beside its other knowledge."""
        return Case(severity, summary, fix, steps, id=cls.id)
