"""The running systemd-networkd: which links it manages, and having it read a new file."""

import re
from collections.abc import Mapping

from roce_tui.linux import sysfs, systemd
from roce_tui.model.command import Command, Pattern, RunCommand, command
from roce_tui.model.netdev import Netdev
from roce_tui.model.network_manager import Management

NAME = "systemd-networkd"
RELOAD = command("networkctl", "reload")
_RUNTIME = "/run/systemd/network"
_LINKS = "/run/systemd/netif/links"
_STARTED = f"/run/systemd/units/invocation:{NAME}.service"  # made when the service starts
_RELOADS_SINCE = 244
_KEEPS_ADDRESSES_SINCE = 252  # those that it did not add, when the carrier drops


def runtime_file(netdev: str) -> str:
    """Of the files that match a link, the first by name is used."""
    return f"{_RUNTIME}/04-roce-tui-{netdev}.network"


def read_managed(links: Mapping[str, Netdev], ask: RunCommand) -> dict[str, Management]:
    """Empty for a release that leaves other programs' addresses alone."""
    running, version = ask(systemd.is_active(NAME)).ok, _version(ask)
    states = sysfs.parse_files(ask(sysfs.grep(Pattern(f"{_LINKS}/*"), pattern="^NETWORK_FILE=")).output)
    if not running or version >= _KEEPS_ADDRESSES_SINCE:
        return {}
    sources = {name: sysfs.parse_assignments(states.get(f"{_LINKS}/{link.index}", "")) for name, link in links.items()}
    return {name: Management(NAME, state["NETWORK_FILE"]) for name, state in sources.items() if state}


def _version(ask: RunCommand) -> int:
    found = re.match(r"systemd (\d+)", ask(command("networkctl", "--version")).output)
    return int(found[1]) if found else 0


def read_addresses(source: str, ask: RunCommand) -> list[str]:
    return re.findall(r"(?m)^Address=(\S+)", ask(sysfs.cat(source)).output)


def read_unloaded(netdev: str, ask: RunCommand) -> list[str] | None:
    """Files written since networkd started, which a reload would apply. None where no reload can be judged."""
    started = ask(command("ls", "-d", _STARTED))
    folders, differs = ("/etc/systemd/network", _RUNTIME, "/etc/netplan"), ("!", *_as_remembered(netdev))
    # 1: one of the folders does not exist.
    listing = ask(Command(("find", *folders, "-type", "f", "-newer", _STARTED, *differs, "-print"), accepts=(0, 1)))
    if not (started.ok and listing.ok) or _version(ask) < _RELOADS_SINCE:
        return None
    return [path for path in listing.output.splitlines() if not path.endswith(".link")]


# A reload reconfigures each link whose file has a new time, and netplan writes all of its files again at every
# `systemctl daemon-reload`. So hard links keep the files that networkd has read, and replace identical new ones.


def _remembered(netdev: str) -> str:
    return f"/run/roce-tui-networkd-{netdev}"


def _as_remembered(netdev: str) -> tuple[str, ...]:
    return "-exec", "cmp", "-s", "{}", _remembered(netdev) + "{}", ";"


def remember_files(netdev: str) -> list[Command]:
    folder = _remembered(netdev)
    return [command("install", "-d", "-m", "755", folder), command("cp", "-alf", "--parents", _RUNTIME, folder)]


def recall_files(netdev: str) -> Command:
    relink = ("-exec", "ln", "-f", _remembered(netdev) + "{}", "{}", ";")
    return command("find", _RUNTIME, "-type", "f", "-newer", _STARTED, *_as_remembered(netdev), *relink)


def forget_files(netdev: str) -> Command:
    return command("rm", "-rf", _remembered(netdev))
