"""`switchport` and `no switchport`, which remove a port's layer-dependent configuration.

Cisco does not say whether that includes QoS. So the policies are detached first, and all of it is typed again after.
"""

from dataclasses import replace
from typing import Any

from roce_tui.model.command import Command
from roce_tui.model.setting import Setting
from roce_tui.switches.common.ios_like.config import ConfigBlock
from roce_tui.switches.nxos import DIALECT
from roce_tui.switches.nxos.policies import is_typable

_QOS = ("service-policy ", "priority-flow-control ", "flowcontrol ")


def keeping_qos(setting: Setting, interface: ConfigBlock) -> Setting:
    """For a setting whose move may change the port's layer."""
    kept = [line for line in interface if line.startswith(_QOS) and is_typable(line)]
    detach = [f"no {line.removesuffix(' no-stats')}" for line in kept if line.startswith("service-policy ")]
    if not kept or not (plain := setting.move):
        return setting

    def move(old: Any, new: Any) -> list[Command]:
        commands: list[Command] = []
        for line in plain(old, new):
            if str(line) in ("switchport", "no switchport"):
                commands += [*DIALECT.block(None, *detach), line, *DIALECT.block(None, *kept)]
            else:
                commands.append(line)
        return commands

    return replace(setting, move=move)
