# TRANSITION
from types import SimpleNamespace
from typing import Any

from roce_tui.model.command import RunCommand
from roce_tui.nics import registry
from roce_tui.nics.base import NicDriver

from_statistics = registry.counters_of_any


class _Any(NicDriver):
    translate_counters = staticmethod(from_statistics)


def read(netdev: str, rdma: str, port: int, soft: bool, ask: RunCommand) -> dict[str, int]:
    given: Any = SimpleNamespace(netdev=netdev, nic=SimpleNamespace(rdma=rdma, port=port))
    return (registry.SOFT_ROCE if soft else _Any("")).read_counters(given, ask)
