"""What is read of NVIDIA's adapters only, and so is kept apart from the facts that every vendor has."""

from dataclasses import dataclass, field
from typing import Any, Literal

from roce_tui.model.fact import UNREAD, Fact
from roce_tui.model.host import HostFacts
from roce_tui.site.port import PhysicalPort

VENDOR = "NVIDIA"


@dataclass(frozen=True, slots=True)
class DmsProblem:
    """Why the DOCA Management Service cannot be used."""

    code: Literal["not-installed", "not-running", "no-answer"]
    text: str


@dataclass(slots=True)
class CardFacts:
    """Of one port's firmware, and of DMS."""

    can_reset: Fact[bool] = UNREAD  # whether firmware settings can be loaded without a reboot
    slots: Fact[dict[str, bool]] = UNREAD  # whether "ztr" and "dcqcn" are enabled; with both, DCQCN is the default
    legacy: Fact[dict[str, bool]] = UNREAD  # "now" and "next_boot": the firmware has DCQCN only
    programmable: Fact[dict[str, bool]] = UNREAD  # likewise: it may run someone's own algorithm in place of ZTR-CC
    dms: dict[str, Fact[Any]] = field(default_factory=dict)  # by path
    dms_problem: DmsProblem | None = None


@dataclass(slots=True)
class Mlx4Options:
    """Of one host's mlx4_core."""

    roce_mode: Fact[int] = UNREAD
    next_roce_mode: Fact[int] = UNREAD


def card(port: PhysicalPort) -> CardFacts:
    return port.nic.vendor_facts.of(CardFacts)


def has_ofed(host: HostFacts) -> bool:
    """Whether it runs NVIDIA's own driver, from DOCA or MLNX_OFED."""
    return VENDOR in host.stacks
