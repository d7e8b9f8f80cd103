"""The files that an apply writes afresh from NVUE's configuration alone, and whether someone has edited them."""

import re
from collections.abc import Collection, Iterator

from roce_tui.i18n import _
from roce_tui.model.command import RunCommand, command
from roce_tui.model.fact import Fact, parsed
from roce_tui.switches.base import FailedRead
from roce_tui.switches.cumulus import parsers
from roce_tui.switches.cumulus.config import Config

INTERFACES, ROUTING = "/etc/network/interfaces", "/etc/frr/frr.conf"
QOS_FILES = ("/etc/cumulus/datapath/qos/qos_features.conf", "/etc/mlx/datapath/qos/qos_infra.conf")
# Breakouts and routing daemons. The switch's uplink may depend on them.
_VITAL = ("/etc/cumulus/ports.conf", "/etc/frr/daemons")
_IGNORABLE = (ROUTING, *_VITAL)  # no change of ours needs them
_EDITED = "{} has been edited by hand, and an apply would overwrite it"
# NVUE manages more. Those that can hold a secret are not read, so only an apply shows that they were edited.
_OTHERS = (
    "/etc/hosts",
    "/etc/hostname",
    "/etc/ntp.conf",
    "/etc/ntpsec/ntp.conf",
    "/etc/ptp4l.conf",
    "/etc/cumulus/switchd.conf",
    "/etc/cumulus/switchd.d/ptp.conf",
    "/etc/cumulus/switchd.d/qos.conf",
    "/etc/default/isc-dhcp-relay-default",
)


def _ignored(config: Config) -> set[str]:
    return {path for paths in config.search(r"system config apply ignore (\S+)") for path in paths.split(",")}


def refusal(config: Config, ask: RunCommand, asked_about: Collection[str] = ()) -> str:
    """No consent passes these: to overwrite one could cut the switch off, and no timer would bring the file back."""
    named = [(path, _EDITED.format(path)) for path in (*_VITAL, *QOS_FILES) if path in asked_about]
    for path, problem in [*_problems(config, ask), *named]:
        if path in _IGNORABLE:
            return _(
                "{problem}; have NVUE leave it alone with `nv set system config apply ignore {path}`, and apply that",
                problem=problem,
                path=path,
            )
        return FailedRead.of(
            problem, _("{problem}; move the switch to NVUE first, or use `platform: manual`", problem=problem)
        )
    return ""


def _problems(config: Config, ask: RunCommand) -> Iterator[tuple[str, str]]:
    for path in (INTERFACES, *QOS_FILES, *_IGNORABLE):
        reply = ask(command("cat", path))
        text = reply.output
        if path in _ignored(config):
            if path not in _IGNORABLE:
                yield path, f"NVUE is set to ignore {path}, so changes would not take effect"
        elif not reply.ok:
            if path == INTERFACES:
                yield path, FailedRead.of(Fact("unread", source=str(reply.command)), reply.complaint)
        elif parsers.is_stamped(text):
            if not parsers.is_untouched(text):
                yield path, _EDITED.format(path)
        elif (path == INTERFACES and not parsers.is_factory_interfaces(text)) or (
            path == ROUTING and re.search(r"(?m)^(router|ip route|ipv6 route|interface|vrf) ", text)
        ):
            yield path, f"{path} is not managed by NVUE, and an apply would overwrite it"


def _edited(config: Config, ask: RunCommand) -> list[str]:
    """The other files that NVUE has written, and that no longer match its checksum."""
    texts = {path: ask(command("cat", path)).output for path in _OTHERS if path not in _ignored(config)}
    return [path for path, text in texts.items() if parsers.is_stamped(text) and not parsers.is_untouched(text)]


def foreseen_warnings(config: Config, ask: RunCommand) -> str:
    """What the next apply will warn of, in NVUE's words, as far as reading can tell."""
    lines = []
    if paths := _edited(config, ask):
        lines.append(
            "Warning: The following files have been changed since the last save, and they WILL be overwritten."
        )
        lines += [f"- {path}" for path in paths]
    for stated in config.search(r"system hostname ([\w.-]+)$"):
        current = parsed(ask(command("cat", "/etc/hostname")), parsers.parse_hostname).otherwise(stated)
        if current != stated:
            lines.append(f"Warning: current hostname `{current}` will be replaced with `{stated}`")
    return "\n".join(lines)
