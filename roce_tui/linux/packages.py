"""Installing software: the distribution's packages, or files carried in on the laptop. Firmware is never flashed."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from roce_tui.model.command import Command, Upload, command
from roce_tui.model.host import HostFacts

UPLOADS = "/var/cache/roce-tui"
HOUR = 3600
FILE_NAME = r"[\w.+~%:-]+\.(deb|rpm)"
# Program: its package for apt, and for dnf.
_PACKAGES = {
    "ib_send_bw": ("perftest", "perftest"),
    "ethtool": ("ethtool", "ethtool"),
    "ping": ("iputils-ping", "iputils"),
    "rdma": ("iproute2", "iproute"),
    "dcb": ("iproute2", "iproute"),
    "ss": ("iproute2", "iproute"),
}


def never_has_dcb(host: HostFacts) -> bool:
    """These releases stay with iproute2 5.5."""
    return host.system.startswith(("openEuler 20.03", "Ubuntu 20.04"))


def apt(*words: str) -> Command:
    return command("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-q", "-y", *words, timeout=HOUR)


# One dead mirror must not stop the packages that another source has.
APT_UPDATE = replace(apt("update"), accepts=(0, 100))


def from_distribution(host: HostFacts, missing: list[str], more: dict[str, tuple[str, str]]) -> list[Command]:
    """Empty where the host has neither apt nor dnf. What is no known program, nor in `more`, is a kernel module."""
    has_apt, names = "apt-get" in host.tools, _PACKAGES | more
    packages = {names[name][0 if has_apt else 1] for name in missing if name in names}
    if any(name not in names for name in missing):
        modules = "linux-modules-extra" if host.distribution == "ubuntu" else "linux-image"
        packages.add(f"{modules if has_apt else 'kernel-modules'}-{host.kernel}")
    if not host.stacks and "ib_send_bw" in missing:  # on a vendor's stack these would replace its own
        packages |= {"rdma-core", "ibverbs-providers" if has_apt else "libibverbs"}
    if has_apt:
        return [APT_UPDATE, apt("install", "--no-remove", *sorted(packages))]
    return [command("dnf", "-y", "install", *sorted(packages), timeout=HOUR)] if "dnf" in host.tools else []


def from_files(files: list[str], then: Callable[[str], list[Command]]) -> list[Command]:
    """`then` gives what else it takes to install the file at that path on the host."""
    uploaded = {file: f"{UPLOADS}/{Path(file).name}" for file in files}
    commands = [command("install", "-d", "-m", "755", UPLOADS)]
    commands += [Upload((str(Path(file).expanduser()), path)) for file, path in uploaded.items()]
    paths = list(uploaded.values())
    if debs := [path for path in paths if path.endswith(".deb")]:
        commands.append(command("env", "DEBIAN_FRONTEND=noninteractive", "dpkg", "-i", *debs, timeout=HOUR))
    if rpms := [path for path in paths if path.endswith(".rpm")]:
        commands.append(command("rpm", "-U", "--replacepkgs", *rpms, timeout=HOUR))
    for path in paths:
        commands += then(path)
    return [*commands, command("rm", "-rf", UPLOADS)]
