"""The `accept` section: deviations that a site lives with."""

from functools import lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from roce_tui.profile import values as v
from roce_tui.profile.hostlist import ranges
from roce_tui.profile.section import Section
from roce_tui.profile.yaml_source import folded


@lru_cache(maxsize=256)  # asked for each finding of a large site
def _names(device: str) -> frozenset[str]:
    names = ranges.expand(device) if ranges.is_range(device) else [device]
    return frozenset(name.casefold() for name in names)


def _name_or_range(device: str) -> str:
    _names(device)
    return device


def _as_id(value: Any) -> Any:
    return folded(value).replace("_", "-") if isinstance(value, str) else value


def _stated(reason: Any) -> Any:
    if isinstance(reason, str) and not reason.strip():
        raise ValueError("is empty; say why the site accepts this, since the report shows it")
    return reason


class Accepted(Section):
    """A deviation that the site lives with. It fails nothing, and is an open point."""

    finding: Annotated[v.Name, BeforeValidator(_as_id)]
    device: Annotated[v.Line, AfterValidator(_name_or_range), v.TEXT_OR_NUMBER] = Field(
        description="One name, or a range such as gpu[01-16]."
    )
    port: Annotated[v.Line, v.TEXT_OR_NUMBER] | None = Field(None, description="Default: every port of the device.")
    reason: Annotated[v.Line, BeforeValidator(_stated)]

    def names(self, device: str) -> bool:
        return device.casefold() in _names(self.device)

    def covers(self, finding: str, device: str | None, port: str | None) -> bool:
        same_port = self.port is None or self.port.casefold() == (port or "").casefold()
        return finding == self.finding and self.names(device or "") and same_port
