"""Installing software: the distribution's packages, or files carried in on the laptop. Firmware is never flashed."""

import re
from dataclasses import replace
from pathlib import Path

from roce_tui.model.command import Command, Upload, command
from roce_tui.model.host import HostFacts

UPLOADS = "/var/cache/roce-tui"
_HOUR = 3600
# Program: its package for apt, and for dnf.
_PACKAGES = {
    "ib_send_bw": ("perftest", "perftest"),
    "ethtool": ("ethtool", "ethtool"),
    "ping": ("iputils-ping", "iputils"),
    "rdma": ("iproute2", "iproute"),
    "dcb": ("iproute2", "iproute"),
    "ss": ("iproute2", "iproute"),
    "mstconfig": ("mstflint", "mstflint"),
}


NO_DCB = (
    "`dcb` comes with iproute2 5.12 or later. Where the distribution's is older, list NVIDIA's mlnx-tools package, "
    "which has mlnx_qos, or its whole driver stack under driver.files."
)


def never_has_dcb(host: HostFacts) -> bool:
    """These releases stay with iproute2 5.5."""
    return host.system.startswith(("openEuler 20.03", "Ubuntu 20.04"))


def is_bundle(file: str) -> bool:
    return Path(file).name.startswith(("doca-host", "MLNX_OFED"))


def problem_with(file: str) -> str | None:
    path = Path(file).expanduser()
    if not path.is_file():
        return f"{file} does not exist on this machine"
    if path.name.startswith("mlnx-fw-updater"):
        return f"{path.name} flashes the adapter's firmware when it is installed; take it off the list"
    if not re.fullmatch(r"[\w.+~%:-]+\.(deb|rpm)|MLNX_OFED[\w.+-]+\.(tgz|tar\.gz)", path.name):
        return f"{path.name} is not a .deb, an .rpm or an MLNX_OFED .tgz"
    return None


def _apt(*words: str) -> Command:
    return command("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-q", "-y", *words, timeout=_HOUR)


# One dead mirror must not stop the packages that another source has.
_APT_UPDATE = replace(_apt("update"), accepts=(0, 100))


def from_distribution(host: HostFacts, missing: list[str]) -> list[Command]:
    """Empty where the host has neither apt nor dnf. What is not a known program is a kernel module."""
    apt = "apt-get" in host.tools
    packages = {_PACKAGES[name][0 if apt else 1] for name in missing if name in _PACKAGES}
    if any(name not in _PACKAGES for name in missing):
        modules = "linux-modules-extra" if host.distribution == "ubuntu" else "linux-image"
        packages.add(f"{modules if apt else 'kernel-modules'}-{host.kernel}")
    if not host.ofed and "ib_send_bw" in missing:  # on NVIDIA's stack these would replace its own
        packages |= {"rdma-core", "ibverbs-providers" if apt else "libibverbs"}
    if apt:
        return [_APT_UPDATE, _apt("install", "--no-remove", *sorted(packages))]
    return [command("dnf", "-y", "install", *sorted(packages), timeout=_HOUR)] if "dnf" in host.tools else []


def from_files(files: list[str]) -> list[Command]:
    uploaded = {file: f"{UPLOADS}/{Path(file).name}" for file in files}
    commands = [command("install", "-d", "-m", "755", UPLOADS)]
    commands += [Upload((str(Path(file).expanduser()), path)) for file, path in uploaded.items()]
    paths = list(uploaded.values())
    if debs := [path for path in paths if path.endswith(".deb")]:
        commands.append(command("env", "DEBIAN_FRONTEND=noninteractive", "dpkg", "-i", *debs, timeout=_HOUR))
    if rpms := [path for path in paths if path.endswith(".rpm")]:
        commands.append(command("rpm", "-U", "--replacepkgs", *rpms, timeout=_HOUR))
    for bundle in filter(is_bundle, paths):
        commands += _install_bundle(bundle)
    return [*commands, command("rm", "-rf", UPLOADS)]


def _install_bundle(path: str) -> list[Command]:
    # DOCA's bundle is a local repository. Its firmware updater flashes the card when it is installed.
    if path.endswith(".deb"):
        return [_APT_UPDATE, _apt("install", "doca-ofed", "mlnx-fw-updater-")]
    if path.endswith(".rpm"):
        options = ("--setopt=*.skip_if_unavailable=1", "--exclude=mlnx-fw-updater")
        return [command("dnf", "-y", *options, "install", "doca-ofed", timeout=_HOUR)]
    # Some archives put `./` before their one folder, so it is found by name and not by depth.
    folder = re.sub(r"\.(tgz|tar\.gz)$", "", path)
    return [
        command("tar", "-xzf", path, "-C", UPLOADS, timeout=_HOUR),
        command(f"{folder}/mlnxofedinstall", "--without-fw-update", "--force", timeout=2 * _HOUR),
    ]
