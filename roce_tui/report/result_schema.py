"""A test's result and the equipment, as a journal holds them. What an older journal lacks counts as not shown."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict

from roce_tui.findings.finding import Finding as Found
from roce_tui.findings.finding import Severity
from roce_tui.profile.schema import Level
from roce_tui.text.phrases import port_title
from roce_tui.text.sanitize import printable
from roce_tui.traffic.verdict.heat_map import HeatMap

_LEVELS: tuple[Level, ...] = get_args(Level)


def each_text(data: Any, change: Callable[[str], str]) -> Any:
    if isinstance(data, dict):
        return {each_text(key, change): each_text(value, change) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [each_text(item, change) for item in data]
    return change(data) if isinstance(data, str) else data


def cleaned(data: Any) -> Any:
    """Without the characters that a terminal would act on, or that XML cannot hold."""
    return each_text(data, lambda text: re.sub("[\ufffe\uffff]", "", printable(text)))


class Stored(BaseModel):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True, allow_inf_nan=False)


class Place(Stored):
    device: str | None = None
    port: str | None = None

    @property
    def port_name(self) -> str:
        return port_title(self.port)

    @property
    def where(self) -> str:
        return " ".join(filter(None, (self.device, self.port_name)))


class Item(Place):
    name: str
    value: str


class Finding(Place):
    id: str
    severity: Severity
    summary: str
    evidence: list[str] = []
    fix: str = ""
    accepted: str | None = None

    def as_found(self) -> Found:
        place = self.device, self.port
        return Found(self.id, self.severity, *place, self.summary, tuple(self.evidence), self.fix)


class Reading(Stored):
    """Findings that take the place of the earlier ones with these ids, on these devices."""

    ids: list[str]
    devices: list[str]
    findings: list[Finding]


class Point(Place):
    id: str
    summary: str
    fix: str = ""


class Sender(Place):
    gbps: float | None = None
    rates: list[float] = []
    failure: str = ""


class Counted(Place):
    counted: dict[str, int]


class Share(Stored):
    name: str
    sl: int
    gbps: float | None = None
    share: float | None = None
    intended: float | None = None


class Waits(Stored):
    name: str
    waits: int | None = None
    discards: int | None = None


class FabricPort(Stored):
    state: str


class Fabric(Stored):
    tree: list[str] = []
    ports: list[FabricPort] = []


class Trial(Stored):
    rung: str = ""
    program: str
    senders: list[Sender]
    receiver: Place
    ceiling_gbps: float | None = None
    latency_us: float | None = None
    counters: list[Counted] = []
    levels: list[Share] = []
    waits: list[Waits] = []
    superseded: bool = False

    @property
    def gbps(self) -> float:
        return sum(sender.gbps or 0 for sender in self.senders)

    @property
    def failures(self) -> list[str]:
        return [f"{sender.where}: {sender.failure}" for sender in self.senders if sender.failure]


class Hop(Stored):
    name: str
    place: str = ""
    setting: str = ""
    evidence: str = ""
    state: Literal["ok", "wrong", "unknown"]


class Trace(Stored):
    title: str
    hops: list[Hop]

    @property
    def first_wrong(self) -> int | None:
        return next((index for index, hop in enumerate(self.hops) if hop.state == "wrong"), None)


class Loop(Stored):
    title: str
    algorithm: str
    marks: int | None = None
    cnps_sent: int | None = None
    cnps_handled: int | None = None
    gbps_alone: float = 0
    gbps: float = 0
    pauses: int | None = None
    closed: bool = False


class Result(Stored):
    at: datetime | None = None
    verdict: Literal["lossless", "unproven", "failed"]
    reached: Level | None = None
    required: Level | None = None
    passed: bool = False
    headline: str = ""
    missing: list[str] = []
    tested: list[str] = []
    untested: list[str] = []
    open_points: list[Point] | None = None  # None in a journal from before there were any
    congestion_control: str | None = "not exercised"
    entries: int | None = None
    findings: list[Finding] = []
    traffic: list[Trial] = []
    traces: list[Trace] = []
    loops: list[Loop] = []
    fabric: Fabric | None = None
    heat_map: HeatMap | None = None

    def holds(self, level: Level | None) -> bool:
        return level is not None and self.reached in _LEVELS[_LEVELS.index(level) :]

    def needs(self, level: Level) -> bool:
        return self.required in _LEVELS[_LEVELS.index(level) :]
