"""Loading what a journal holds of a test, of the equipment, and of what was read later."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from functools import cache
from typing import Any, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from roce_tui.findings.finding import Finding
from roce_tui.i18n import Message
from roce_tui.text.sanitize import printable
from roce_tui.traffic.records import PortRecord, RunRecord
from roce_tui.traffic.result import StoredResult

T = TypeVar("T")


@dataclass(slots=True, kw_only=True)
class EquipmentItem(PortRecord):
    name: str
    value: str


@dataclass
class Reading:
    """Findings that take the place of the earlier ones with these ids, on these devices."""

    ids: list[str]
    devices: list[str]
    findings: list[Finding]


def load(kind: type[T], records: list[dict[str, Any]]) -> list[T]:
    """Raises pydantic's ValidationError."""
    records = cleaned(records)
    loaded: list[T] = _with_messages(_adapter(kind).validate_python(records), records)  # type: ignore[arg-type]
    return loaded


def load_result(record: dict[str, Any]) -> StoredResult:
    """Each run takes the place of its data at once, so that a large site's are not held twice."""
    runs = record.get("traffic")
    if isinstance(runs, list):
        with suppress(ValidationError):  # it is raised again below, with the run's place in the result
            for index, run in enumerate(runs):
                (runs[index],) = load(RunRecord, [run])
    return load(StoredResult, [record])[0]


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)
    return TypeAdapter(list[kind], config=config)  # type: ignore[valid-type]


def _with_messages(loaded: Any, stored: Any) -> Any:
    """pydantic turns a Message into plain text, so each is put back."""
    if isinstance(stored, Message):
        return stored
    if isinstance(loaded, (list, tuple)):
        return type(loaded)(map(_with_messages, loaded, stored))
    if is_dataclass(loaded) and loaded is not stored:
        for name in loaded.__dataclass_fields__.keys() & stored.keys():
            object.__setattr__(loaded, name, _with_messages(getattr(loaded, name), stored[name]))
    return loaded


def each_text(data: Any, change: Callable[[str], str]) -> Any:
    """What `change` leaves as it is, is shared and not copied: a large site's result takes tens of megabytes."""
    if isinstance(data, str):
        changed: Any = change(data)
    elif isinstance(data, dict):
        changed = {each_text(key, change): each_text(value, change) for key, value in data.items()}
    elif isinstance(data, (list, tuple)):
        changed = [each_text(item, change) for item in data]
    else:
        return data
    return data if changed == data else changed


def _clean(text: str) -> str:
    return text if text.isprintable() else re.sub("[\ufffe\uffff]", "", printable(text))


def cleaned(data: Any) -> Any:
    """Without the characters that a terminal would act on, or that XML cannot hold."""
    return each_text(data, _clean)
