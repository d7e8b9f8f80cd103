# TRANSITION
from types import SimpleNamespace
from typing import Any

from roce_tui.model.command import RunCommand
from roce_tui.nics import registry

from_statistics = registry.counters_of_any


def read(netdev: str, rdma: str, port: int, soft: bool, ask: RunCommand) -> dict[str, int]:
    given: Any = SimpleNamespace(netdev=netdev, nic=SimpleNamespace(rdma=rdma, port=port))
    driver = registry.SOFT_ROCE if soft else registry.VENDORS[0].driver("1007" if rdma.startswith("mlx4") else "")
    return driver.read_counters(given, ask)
