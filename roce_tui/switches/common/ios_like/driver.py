"""What the drivers of such CLIs answer alike."""

import re
from collections.abc import Iterator, Sequence

from roce_tui.model.command import CliLine, Command
from roce_tui.model.fact import Fact
from roce_tui.switches.base import EcnCurve
from roce_tui.switches.common.driver import StandardSwitch
from roce_tui.switches.common.ios_like.facts import IosF

SAVE = CliLine(("copy running-config startup-config",), configures=False, timeout=180)
_UNITS = {"bytes": 1, "kbytes": 1000, "mbytes": 1_000_000}
_ECN = r"minimum-threshold (\d+) (\w?bytes) maximum-threshold (\d+) (\w?bytes)(?: \S+-probability (\d+))?"


class IosLikeSwitch(StandardSwitch[IosF]):
    def ecn_curves(self) -> Iterator[EcnCurve]:
        for low, low_unit, high, high_unit, chance in re.findall(_ECN, self.running_config.otherwise("")):
            least, most = int(low) * _UNITS.get(low_unit, 1), int(high) * _UNITS.get(high_unit, 1)
            yield EcnCurve(least, most, int(chance or 100))

    def saved(self) -> tuple[Fact[bool], Sequence[Command]]:
        return self.facts.is_saved(), [SAVE]
