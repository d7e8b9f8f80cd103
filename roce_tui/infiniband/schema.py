"""The `infiniband` section. OpenSM wraps or pads a bad value and carries on, so all of it is checked here."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, WithJsonSchema, model_validator

from roce_tui.infiniband import vlarb
from roce_tui.profile import values as v
from roce_tui.profile.section import Section
from roce_tui.profile.values import KEEP, Keyword, OrKeep

DROP = 15  # the lane that discards
LANE_COUNTS = (1, 2, 4, 8, 15)
MAX_ENTRIES = 32
MAX_ROUNDING = 6  # percentage points, which leaves the traffic test some of its tolerance
MAX_GUIDS = 2**16  # in one range. OpenSM looks up each of them in every sweep, and serves nobody meanwhile


def _words(value: Any) -> list[str]:
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    return [word for word in re.split(r"[,;，、\s]+", re.sub(r"\s*[:：]\s*", ":", text)) if word]


def _number(word: str, what: str, most: int) -> int:
    if not re.fullmatch("[0-9]{1,4}", word) or int(word) > most:
        raise ValueError(f"{word[:20]!r} is not {what} from 0 to {most}")
    return int(word)


def _map(value: Any) -> list[int]:
    lanes = [_number(word, "a lane", DROP) for word in _words(value)]
    if len(lanes) != 16:
        raise ValueError(f"has {len(lanes)} entries; give 16, the lane of each service level from 0 to 15")
    if lanes[0] == DROP:
        raise ValueError("drops service level 0, which the subnet manager's own queries use")
    return lanes


def _arbitration(value: Any) -> list[tuple[int, int]]:
    pairs = [word.partition(":")[::2] for word in _words(value)]
    if len(pairs) > MAX_ENTRIES:
        raise ValueError(f"has {len(pairs)} entries; give at most {MAX_ENTRIES}")
    return [
        (_number(lane, "a lane", DROP - 1), _number(weight, "a weight, as in 1:64,", 255)) for lane, weight in pairs
    ]


def arbitration_text(entries: Any) -> str:
    return ",".join(f"{lane}:{weight}" for lane, weight in entries)


def bounds(word: str) -> tuple[int, int]:
    ends = word.split("-")
    return int(ends[0], 0), int(ends[-1], 0)


def _guids(words: list[str]) -> list[str]:
    for word in words:
        first, last = bounds(word)
        if last - first >= MAX_GUIDS:
            raise ValueError(f"{word} spans more than {MAX_GUIDS} GUIDs, which would stall OpenSM; list the ports")
        if last == 2**64 - 1:  # its loop over the range would never end
            raise ValueError(f"{word} includes 0xffffffffffffffff, which would hang OpenSM")
    return words


def _pkeys(words: list[str]) -> list[str]:
    for word in words:
        first, last = bounds(word)
        if first < 0x8000 <= last:
            raise ValueError(f"{word} crosses 0x8000, a bit that OpenSM drops from both ends; stay within 0-0x7fff")
    return words


def _ranges(bits: int, example: str) -> Any:
    def read(value: Any) -> list[str]:
        words = [word.lower() for word in _words(value)]
        for word in words:
            ends = word.split("-")
            if len(ends) > 2 or not all(re.fullmatch("0x[0-9a-f]{1,16}|[1-9][0-9]{0,19}|0", end) for end in ends):
                raise ValueError(f"{word[:40]!r} is neither a number nor a range, such as {example}")
            if not int(ends[0], 0) <= int(ends[-1], 0) < 2**bits:
                raise ValueError(f"{word} is out of order, or has more than {bits} bits")
        return words

    return BeforeValidator(read)


_TEXT = WithJsonSchema({"type": ["array", "string", "integer"]})
ServiceLevel = Annotated[int, Field(ge=0, le=15)]
Map = Annotated[list[int], BeforeValidator(_map), _TEXT]
Arbitration = Annotated[list[tuple[int, int]], BeforeValidator(_arbitration), PlainSerializer(arbitration_text), _TEXT]
Guids = Annotated[list[str], _ranges(64, "0x0002c90300000031"), AfterValidator(_guids), _TEXT]


class TrafficClass(Section):
    name: v.Name
    sl: ServiceLevel
    share: v.Percent | None = Field(None, description="Among the classes of its priority. Default: an equal part.")
    priority: Annotated[Literal["low", "high"], Keyword] = "low"


class RawTables(Section):
    sl2vl: Map
    vlarb_high: Arbitration = []
    vlarb_low: Arbitration = []

    @model_validator(mode="after")
    def _serves_every_lane(self) -> RawTables:
        served = {lane for lane, weight in (*self.vlarb_high, *self.vlarb_low) if weight}
        if starved := set(self.sl2vl) - served - {DROP}:
            raise ValueError(f"lane {min(starved)} has no weight in either table, so its traffic would never be sent")
        return self


class SlRule(Section):
    """Gives a service level to the paths that match all of its other keys."""

    sl: ServiceLevel
    source: Guids = Field([], description="Port GUIDs.")
    destination: Guids = []
    service_id: Annotated[list[str], _ranges(64, "0x10000-0x1ffff"), _TEXT] = []
    pkey: Annotated[list[str], _ranges(16, "0x7fff"), AfterValidator(_pkeys), _TEXT] = []
    qos_class: Annotated[list[str], _ranges(12, "7-9"), _TEXT] = []

    @model_validator(mode="after")
    def _matches_something(self) -> SlRule:
        if not (self.source or self.destination or self.service_id or self.pkey or self.qos_class):
            raise ValueError("needs source, destination, service_id, pkey or qos_class")
        return self


def _lane_count(value: Any) -> Any:
    if str(value).strip() not in map(str, LANE_COUNTS):
        raise ValueError(f"{value!r} is not a number of lanes: {', '.join(map(str, LANE_COUNTS))}")
    return value


class InfiniBand(Section):
    classes: list[TrafficClass] = Field([], description="With neither these nor `tables`, QoS is only reported.")
    tables: RawTables | None = None
    rules: list[SlRule] = []
    high_limit: OrKeep[Annotated[int, Field(ge=0, le=255)]] = Field(
        16, description="High-priority packets of 4 KiB before a low one gets a turn. 255 is no limit."
    )
    lanes: OrKeep[Annotated[int, BeforeValidator(_lane_count)]] = Field(KEEP, description="The most that a link runs.")
    narrow_ports: Annotated[Literal["refuse", "fold"], Keyword] = Field(
        "refuse", description="`fold` lets classes share a lane on the ports that have too few."
    )

    def shares(self, priority: str) -> dict[int, float]:
        """By service level, in percent."""
        own = [each for each in self.classes if each.priority == priority]
        rest, unstated = 100 - sum(each.share or 0 for each in own), sum(each.share is None for each in own)
        return {each.sl: each.share or rest / unstated for each in own}

    @model_validator(mode="after")
    def _consistent(self) -> InfiniBand:
        self._check_classes()
        self._check_shares()
        self._check_rules()
        return self

    def _check_classes(self) -> None:
        levels = [each.sl for each in self.classes]
        if self.classes and self.tables:
            raise ValueError("has both `classes` and `tables`; give one of them")
        if len(set(levels)) < len(levels) or len({each.name.casefold() for each in self.classes}) < len(levels):
            raise ValueError("has two classes with one name or service level; give each its own")
        if self.lanes != KEEP and not (self.classes or self.tables):
            raise ValueError("has `lanes`, which is set only together with `classes` or `tables`")
        if self.classes and 0 not in levels:
            raise ValueError("needs a class with `sl: 0`, which carries the traffic that asks for no other")

    def _check_shares(self) -> None:
        for priority in ("low", "high"):
            shares = self.shares(priority).values()
            if shares and (round(sum(shares)) != 100 or min(shares) < 1):
                raise ValueError(f"the shares of the {priority}-priority classes must total 100, with some for each")
        if len(self.classes) > 8:
            raise ValueError(f"has {len(self.classes)} classes; give at most 8, or raw `tables`")
        for stated in filter(None, map(self.shares, ("low", "high"))):
            packets = vlarb.nearest(stated)
            if vlarb.error(packets, stated) > MAX_ROUNDING:
                near = ", ".join(f"{100 * count / sum(packets.values()):.0f}" for count in packets.values())
                raise ValueError(f"has shares too uneven for eight arbitration entries; the nearest are {near}")

    def _check_rules(self) -> None:
        carried = [each.sl for each in self.classes]
        if self.tables:
            carried = [sl for sl, vl in enumerate(self.tables.sl2vl) if vl != DROP]
        for rule in self.rules:
            if rule.sl not in carried:
                raise ValueError(f"has a rule for service level {rule.sl}, which no class or table carries")
