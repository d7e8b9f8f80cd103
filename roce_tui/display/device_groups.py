"""Devices and ports in the same state, gathered so that the odd ones stand out. Pure, for the wizard and the CLI."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from roce_tui.engine.changes import Change, Plan
from roce_tui.errors import DeviceError, Unreachable
from roce_tui.findings.finding import Finding
from roce_tui.i18n import Message, _
from roce_tui.model.command import Complaint
from roce_tui.model.setting import SettingSummary
from roce_tui.text.hostlist import in_natural_order
from roce_tui.text.summarize import ADDRESS, FEW, FEW_PORTS, grouped, wording

# The worst first. A device is in the worst state of its rows.
STATES = (
    *("unreachable", "failed", "undone", "unverified", "skipped"),
    *("requested", "planned", "deferred", "verified", "met", "read"),
)
# Masked only in a setting that is specific to its port. Elsewhere 5.8.3.0 may be a version.
_OWN = re.compile(rf"{ADDRESS}|\bmlx\d_\d+|^interface .*")


@lru_cache(maxsize=4096)
def _masked(text: str, port: str | None, addresses: bool = True) -> str:
    text = text.replace(port, "*") if port and not port[0].isdecimal() else text
    return _OWN.sub("*", text) if addresses else text


def _pattern_of(text: object) -> Hashable:
    """What the messages of devices in the same state share. A device's own words have no template."""
    if isinstance(text, Message):
        return text.template, *map(_pattern_of, text.values.values())
    return wording(text) if isinstance(text, str) else None


@dataclass(eq=False)
class SettingRow:
    """One setting as it is listed: its state, and observed beside wanted."""

    setting: SettingSummary
    change: Change | None
    state: str
    observed: str
    wanted: str

    @classmethod
    def of(cls, setting: SettingSummary, change: Change | None) -> "SettingRow":
        observed = setting.observed_text
        if change:
            wanted = "" if change.status == "verified" else change.after_text
            return cls(setting, change, change.status, observed, wanted)
        if setting.observed.state == "unsupported":
            refused = isinstance(setting.observed.reason, Complaint)  # the transcript has the tool's own words
            observed = _("not supported by the driver") if refused else setting.observed.reason or observed
        if setting.managed:
            return cls(setting, None, "met", observed, "")
        return cls(setting, None, "read", observed, "keep" if setting.changeable and setting.observed.known else "")

    @classmethod
    def of_change(cls, change: Change) -> "SettingRow":
        """From what it was to what it is to be, whether or not it has been made."""
        return cls(change.setting, change, change.status, change.before_text, change.after_text)

    @property
    def topic(self) -> tuple[str, str]:
        return self.setting.step, self.setting.name

    @property
    def detail(self) -> str:
        return self.change.detail if self.change else ""

    @property
    def sending(self) -> Hashable:
        change = self.change
        if not change or change.status != "planned":
            return None
        return tuple(change.commands), tuple(change.needs.items()), change.timed_undo

    @cached_property
    def values(self) -> tuple[str, ...]:
        """Its state and values, without what is meant to differ from port to port."""
        port, specific = self.setting.port, self.setting.is_port_specific
        values = _masked(self.observed, port, specific), _masked(self.wanted, port, specific)
        return *self.topic, self.state, *values, _masked(self.detail, port)

    def is_ahead_of(self, other: "SettingRow") -> bool:
        """As a canary is: it has the value that the other has or is to get."""
        *_, observed, _, _ = self.values
        *_, others_now, others_wanted, _ = other.values
        return self.state in ("met", "verified") and observed == (others_wanted or others_now)

    @cached_property
    def likeness(self) -> Hashable:
        """Also what will be sent, with the contents of files, and what will be asked."""
        change, port = self.change, self.setting.port
        if not change or change.status != "planned":
            return self.values
        commands = tuple(_masked(text, port) for each in change.commands for text in (" ".join(each.argv), each.stdin))
        needs = tuple((kind, _pattern_of(reason)) for kind, reason in change.needs.items())
        return self.values, commands, needs, bool(change.timed_undo)


def rows_of(plan: Plan) -> list[SettingRow]:
    changes = {change.key: change for change in plan.changes}
    settings = {setting.key: setting for setting in plan.settings}
    settings |= {key: change.setting for key, change in changes.items() if key not in settings}
    return [SettingRow.of(setting, changes.get(key)) for key, setting in settings.items()]


def on_many_devices(settings: Iterable[SettingSummary]) -> bool:
    """More than a few hosts, or more than a few switches."""
    held = Counter((step, name) for step, name, _ in {(s.step, s.name, s.device) for s in settings})
    return max(held.values(), default=0) > FEW


def on_many_ports(settings: Iterable[SettingSummary]) -> bool:
    held = Counter((step, name) for step, name, *_ in {(s.step, s.name, s.device, s.port) for s in settings})
    return max(held.values(), default=0) > FEW_PORTS


def usual_rows(rows: Iterable[SettingRow]) -> tuple[dict[tuple[str, str], SettingRow], set[Hashable]]:
    """For each setting, the row that most devices have, if there is one; and the likenesses that depart from it."""
    usual = {}
    odd: set[Hashable] = set()
    for topic in grouped(rows, lambda row: row.topic):
        variants = grouped(topic, lambda row: row.likeness)
        half = len({row.setting.device for row in topic}) / 2
        rare = [own[0] for own in variants if len({row.setting.device for row in own}) < half]
        commonest = max(variants, key=len)
        if len({row.setting.device for row in commonest}) > half:
            usual[topic[0].topic] = commonest[0]
            odd.update(row.likeness for row in rare if not row.is_ahead_of(commonest[0]))
    return usual, odd


@dataclass(eq=False)
class Device:
    """One device's rows, findings and error in a step."""

    name: str
    rows: list[SettingRow] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    error: DeviceError | None = None
    differs: bool = False  # from most of its kind
    words: str = ""  # what a filter searches

    @cached_property
    def state(self) -> str:
        if self.error or any(found.severity == "error" for found in self.findings):
            return "unreachable" if isinstance(self.error, Unreachable) else "failed"
        return min(self.tally, key=STATES.index, default="read")

    @cached_property
    def tally(self) -> Counter[str]:
        return Counter(row.state for row in self.rows)

    @cached_property
    def failed(self) -> bool:
        taken_back = any(row.change and row.state == "undone" and row.change.goal != "undone" for row in self.rows)
        return self.state in ("unreachable", "failed") or taken_back

    @cached_property
    def sections(self) -> list[list[list[SettingRow]]]:
        """The rows of each port, with the ports that are alike together."""
        ports = grouped(self.rows, lambda row: row.setting.port)
        return grouped(ports, lambda rows: tuple(row.likeness for row in rows))

    @cached_property
    def likeness(self) -> Hashable:
        """Where its ports are all alike, their names do not matter."""
        named = sum(bool(ports[0][0].setting.port) for ports in self.sections) > 1
        rows = tuple(
            (tuple(row.likeness for row in ports[0]), tuple(named and own[0].setting.port for own in ports))
            for ports in self.sections
        )
        findings = frozenset((found.id, found.port) for found in self.findings if found.severity != "info")
        return self.state, rows, findings, self.error and _pattern_of(self.error.message)


def _words_of(device: Device) -> str:
    texts = [device.name, device.error.message if device.error else ""]
    texts += [f"{found.id} {found.summary}" for found in device.findings]
    for row in device.rows:
        name = row.setting.name
        texts.append(f"{row.setting.port or ''} {name} {name.replace('-', ' ')} {row.observed} {row.wanted}")
        texts.append(row.detail)
    return "\n".join(dict.fromkeys(texts)).casefold()


class Overview:
    """A step's devices in groups. Building it takes time in step with the rows; asking it, with the devices."""

    def __init__(
        self, rows: Sequence[SettingRow] = (), findings: Sequence[Finding] = (), errors: Iterable[DeviceError] = ()
    ) -> None:
        devices: dict[str, Device] = {}

        def device(name: str) -> Device:
            return devices.get(name) or devices.setdefault(name, Device(name))

        for row in rows:
            device(row.setting.device).rows.append(row)
        for found in findings:
            if found.device:
                device(found.device).findings.append(found)
        for error in errors:
            device(error.device).error = error
        self.devices: Mapping[str, Device] = devices
        self.usual, self.odd = usual_rows(rows)
        settings = [row.setting for row in rows]
        self.crowded = len(devices) > 2 * FEW or on_many_devices(settings) or on_many_ports(settings)
        for each in devices.values():
            each.differs = self.crowded and any(row.likeness in self.odd for row in each.rows)
            each.words = _words_of(each)  # now, so that the first key of a filter does not pay for it
        ordered = sorted(devices.values(), key=lambda each: in_natural_order(each.name))
        self._groups = sorted(grouped(ordered, lambda each: each.likeness), key=_oddest_first)

    def groups(self, names: Collection[str] | None = None) -> list[list[Device]]:
        kept = ([each for each in group if names is None or each.name in names] for group in self._groups)
        return list(filter(None, kept))


def _oddest_first(group: list[Device]) -> tuple[bool, bool, int, int]:
    first = group[0]
    return not first.failed, not (first.failed or first.differs), STATES.index(first.state), len(group)


def alike_changes(changes: Iterable[Change]) -> list[tuple[list[Change], bool]]:
    """The changes that are alike together, each lot with whether it departs from the usual. The odd ones come first."""
    rows = [SettingRow.of_change(change) for change in changes]
    _, odd = usual_rows(rows)
    lots = grouped(rows, lambda row: row.likeness)
    lots.sort(key=lambda lot: (lot[0].state != "failed", lot[0].likeness not in odd))
    return [([row.change for row in lot if row.change], lot[0].likeness in odd) for lot in lots]
