"""What adoption has to say besides the profile: who disagrees, and what was left as `keep`."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from roce_tui.findings.catalog.commands import DevicesDisagree, NotAdopted
from roce_tui.findings.finding import Finding
from roce_tui.i18n import _
from roce_tui.model.setting import plain
from roce_tui.site.port import PhysicalPort
from roce_tui.text.hostlist import fold_names

Votes = Mapping[PhysicalPort, Any]


def ranked(votes: Votes) -> list[tuple[Any, int]]:
    """Each value with its count, the commonest first."""
    return [(json.loads(text), count) for text, count in Counter(map(json.dumps, votes.values())).most_common()]


@dataclass(frozen=True)
class Disagreement:
    device: str
    port: str | None
    setting: str
    value: Any
    adopted: Any


@dataclass
class Notes:
    disagreements: list[Disagreement] = field(default_factory=list)
    kept: list[dict[str, Any]] = field(default_factory=list)

    def compare(self, setting: str, votes: Votes, adopted: Any) -> None:
        """Where no value has most of the ports, each of them is listed."""
        if len(values := ranked(votes)) < 2:
            return
        usual = [value for value, _ in values if value == adopted] or [v for v, n in values if n * 2 > len(votes)]
        for port, value in votes.items():
            if value not in usual:
                self.disagreements.append(Disagreement(port.device, port.label, setting, value, adopted))

    def keep(self, network: str | None, setting: str, reason: str) -> None:
        self.kept.append({"network": network, "setting": setting, "reason": reason})

    def findings(self) -> Iterator[Finding]:
        by_device: dict[tuple[str, str, str, str], list[str | None]] = defaultdict(list)
        for odd in self.disagreements:
            by_device[odd.device, odd.setting, plain(odd.value), plain(odd.adopted)].append(odd.port)
        for (device, setting, value, adopted), ports in by_device.items():
            place = fold_names(filter(None, ports)) or None
            yield DevicesDisagree.with_majority.at(device, place, setting=setting, value=value, adopted=adopted)
        networks: dict[tuple[str, str], list[str]] = defaultdict(list)
        for entry in self.kept:
            networks[entry["setting"], entry["reason"]] += filter(None, [entry["network"]])
        for (setting, reason), names in networks.items():
            if names:
                yield NotAdopted.on_networks.at(None, None, setting=setting, networks=fold_names(names), reason=reason)
            else:
                yield NotAdopted.everywhere.at(None, None, setting=setting, reason=reason)


def tally(votes: Votes) -> str:
    return "; ".join(
        _("{value} on {count} of {total} ports", value=plain(value), count=count, total=len(votes))
        for value, count in ranked(votes)[:4]
    )
