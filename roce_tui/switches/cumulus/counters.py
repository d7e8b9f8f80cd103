"""Queue, pause and drop counters, from `nv show interface PORT counters qos`."""

import json
from typing import Any

from roce_tui.switches.base import Counters


def parse_counters(output: str) -> Counters:
    """From JSON, because the tables round bytes and print dropped frames as if they were bytes."""
    data = json.loads(output)
    queues, pauses, groups = (data.get(f"{name}-stats", {}) for name in ("egress-queue", "pfc", "ingress-buffer"))
    parts: dict[str, list[Any]] = {}
    for number in map(str, range(8)):
        queue, paused = queues.get(number, {}), pauses.get(number, {})
        early = queue.get("wred-discards", queue.get("tx-wred-discards"))
        parts |= {
            f"tx_bytes.{number}": [queue.get("tx-bytes")],
            f"discards.{number}": [queue.get("tx-uc-buffer-discards"), early],
            f"ecn_marks.{number}": [queue.get("ecn-marked-frames")],
            f"pauses_sent.{number}": [paused.get("tx-pause-frames")],
            f"pauses_received.{number}": [paused.get("rx-pause-frames")],
        }
    kinds = ("rx-buffer-discards", "rx-shared-buffer-discards")
    parts["rx_discards"] = [groups.get(str(number), {}).get(kind) for number in range(8) for kind in kinds]
    parts["ecn_marks"] = [data.get("port-stats", {}).get("ECN Marked Packets", {}).get("transmit")]
    return {name: sum(values) for name, values in parts.items() if all(type(value) is int for value in values)}
