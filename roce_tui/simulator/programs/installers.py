"""Package managers and NVIDIA's installers."""

import re

from roce_tui.simulator.kernel_files import KERNEL
from roce_tui.simulator.model import DRIVER_MODULES, Host, Refused
from roce_tui.simulator.programs.running import Call, program

_DOCA_SOURCE = "/usr/share/doca-host/source"
_PACKAGES = {
    "perftest": {"ib_send_bw", "ib_write_bw"},
    "mstflint": {"mstconfig", "mstfwreset"},
    "ethtool": {"ethtool"},
    "iputils-ping": {"ping"},
    "iproute2": {"dcb", "rdma", "ss"},
    "iputils": {"ping"},
    "iproute": {"dcb", "rdma", "ss"},
    "libibverbs": set(),
    "rdma-core": set(),
    "ibverbs-providers": set(),
}


def _install(host: Host, package: str) -> str:
    if package in (f"linux-modules-extra-{KERNEL}", f"kernel-modules-{KERNEL}"):
        host.modules_on_disk |= DRIVER_MODULES
    elif package == "doca-ofed":
        host.ofed = True
    elif package in _PACKAGES:
        host.missing_tools -= _PACKAGES[package]
    elif package == "mlnx-tools":
        host.added_tools |= {"mlnx_qos", "cma_roce_mode", "cma_roce_tos"}
    elif package == "mlnx-fw-updater":
        host.firmware_flashed = True
    elif package == "doca-host":
        host.files[_DOCA_SOURCE] = "file:/usr/share/doca-host/repo\n"
    else:
        raise Refused(f"E: Unable to locate package {package}", 100)
    return f"Setting up {package} ...\n"


@program("apt-get")
def apt_get(call: Call) -> str:
    host = call.host
    if call.match("-q -y update"):
        return "Reading package lists...\n"
    packages = [word for word in call.require("-q -y install (.+)")[1].split() if "-" not in (word[0], word[-1])]
    return _from_repository(host, packages, "mlnx-fw-updater-" in call.args)


@program("dnf")
def dnf(call: Call) -> str:
    packages = call.require(r"-y (?:--\S+ )*install (.+)")[1].split()
    return _from_repository(call.host, packages, "--exclude=mlnx-fw-updater" in call.args)


def _from_repository(host: Host, packages: list[str], without_updater: bool) -> str:
    if not (_DOCA_SOURCE in host.files if packages == ["doca-ofed"] else host.has_mirror):
        raise Refused(f"E: Unable to locate package {packages[0]}", 100)
    pulled_in = ["mlnx-fw-updater"] if "doca-ofed" in packages and not without_updater else []
    return "".join(_install(host, package) for package in packages + pulled_in)


@program("dpkg", "rpm")
def from_files(call: Call) -> str:
    output = ""
    for path in call.require("-i (.+)" if call.name == "dpkg" else "-U --replacepkgs (.+)")[1].split():
        if path not in call.host.files:
            raise Refused(f"{call.name}: error: cannot access archive '{path}': No such file or directory", 2)
        output += _install(call.host, re.split(r"[_-]\d", path.rpartition("/")[2])[0])
    return output


@program("tar")
def tar(call: Call) -> str:
    archive = call.require(r"-xzf (\S+)\.tgz -C \S+")[1]
    if f"{archive}.tgz" not in call.host.files:
        raise Refused(f"tar (child): {archive}.tgz: Cannot open: No such file or directory", 2)
    return ""


@program("mlnxofedinstall")
def mlnxofedinstall(call: Call) -> str:
    if not call.require("(--without-fw-update )?--force")[1]:
        call.host.firmware_flashed = True
    call.host.ofed = True
    return "Installation passed successfully\n"
