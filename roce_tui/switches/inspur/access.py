"""An Inspur switch with a read-only login, or with none."""

from collections.abc import Sequence

from roce_tui.switches.access import LimitedAccess
from roce_tui.text.port_names import port_number


def _port_name(spelled: str) -> str | None:
    return str(number) if (number := port_number(spelled)) else None


def _factory(ports: Sequence[str]) -> dict[str, str]:
    return {"show running-config": "".join(f"interface ethernet {port}\n!\n" for port in ports)}


ACCESS = LimitedAccess(
    login_needs="`show running-config` and the other `show` commands",
    assumes=(
        "An Inspur SC6630EL. Its commands are known from one field report alone.",
        "The ports are enabled, with no VLAN, PFC or profile, and their queues have the default scheduler. "
        "Note that scheduler's name first: the undo cannot bind it again.",
    ),
    port_name=_port_name,
    factory=_factory,
    port_example="5",
)
