"""What a traffic test ends with, on either kind of fabric."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from roce_tui.engine.open_points import with_count
from roce_tui.findings.finding import Finding, OpenPoint
from roce_tui.traffic.perftest_run import AnyPerftestRun
from roce_tui.traffic.verdict import cc_feedback
from roce_tui.traffic.verdict.heat_map import HeatMap
from roce_tui.traffic.verdict.priority_trace import Trace
from roce_tui.traffic.verdict.proof import Proof


@dataclass
class TestResult:
    proof: Proof
    findings: list[Finding]
    runs: Sequence[AnyPerftestRun]
    traces: list[Trace] = field(default_factory=list)
    feedback: list[cc_feedback.CcFeedback] = field(default_factory=list)
    congestion_control: cc_feedback.FeedbackState | None = None
    short_paths: dict[str, int] = field(default_factory=dict)  # network to the MTU that does pass
    fabric: dict[str, Any] | None = None  # on InfiniBand
    heat_map: HeatMap | None = None
    open_points: list[OpenPoint] = field(default_factory=list)  # the whole site's, with the proof's among them

    @property
    def trials(self) -> Sequence[AnyPerftestRun]:  # TRANSITION
        return self.runs

    @property
    def passed(self) -> bool:
        return self.proof.passed

    @property
    def headline(self) -> str:
        return with_count(self.proof.headline, self.open_points)

    def as_data(self) -> dict[str, Any]:
        return {
            **{
                key: getattr(self.proof, key)
                for key in ("verdict", "reached", "required", "passed", "headline", "missing")
            },
            "open_points": list(map(asdict, self.proof.open_points)),
            "tested": self.proof.tested,
            "untested": self.proof.untested,
            "congestion_control": self.congestion_control,
            "loops": list(map(asdict, self.feedback)),
            "fabric": self.fabric,
            "heat_map": self.heat_map and asdict(self.heat_map),
            "findings": [found.as_data() for found in self.findings],
            "traffic": [run.as_data() for run in self.runs],
            "traces": list(map(asdict, self.traces)),
        }
