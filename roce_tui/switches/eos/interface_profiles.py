"""`profile NAME` on a port, which gives it the commands of `interface profile NAME` without showing them there."""

import re

from roce_tui.i18n import _
from roce_tui.switches.common.ios_like.config import ConfigBlock

_QOS = re.compile(
    r"(no )?(qos|priority-flow-control|flowcontrol|service-profile|service-policy|traffic-policy|random-detect"
    r"|(uc-|mc-)?tx-queue|bandwidth|priority|shape)( .*)?"
)
_HARMLESS = re.compile(
    r"(no )?(description|spanning-tree|load-interval|lldp|logging|snmp|sflow|storm-control|ptp)( .*)?"
)


def with_inherited(config: ConfigBlock, own: ConfigBlock) -> ConfigBlock:
    """The port's own lines come first, so they are found first."""
    if not (name := own.value("profile")):
        return own
    inherited = config.under(f"interface profile {name}").values("command")
    return ConfigBlock(own.lines | {line: ConfigBlock() for line in inherited if line not in own})


def refusal(config: ConfigBlock, port: str, of_qos: bool) -> str:
    """Why the port's QoS, or else its other settings, must not be changed: the profile speaks of them too."""
    if not (name := config.under(f"interface {port}").value("profile")):
        return ""
    commands = config.under(f"interface profile {name}").values("command")
    related = [line for line in commands if not _HARMLESS.fullmatch(line) and bool(_QOS.fullmatch(line)) == of_qos]
    if f"interface profile {name}" in config and not related:
        return ""
    what = f"`{related[0]}`" if related else "its settings"
    return _(
        "{port} takes {what} from the interface profile {name}; change that profile, or take it off the port",
        port=port,
        what=what,
        name=name,
    )
