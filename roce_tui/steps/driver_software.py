"""The part of the driver step that installs what a host lacks."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from roce_tui.findings.catalog.adapter import DriverMissing
from roce_tui.findings.finding import Finding
from roce_tui.findings.fix import Fix
from roce_tui.i18n import _, joined
from roce_tui.linux import packages, systemd
from roce_tui.model.command import Command
from roce_tui.model.fact import known
from roce_tui.model.host import HostFacts
from roce_tui.model.setting import ReadBackRules, Risk, Setting, Stage, UndoRules
from roce_tui.nics.base import Vendor
from roce_tui.nics.registry import VENDORS
from roce_tui.profile.values import KEEP
from roce_tui.site.port import PhysicalPort

_TOOLS = ("ib_send_bw", "rdma", "ss", "ping", "ethtool")
_NO_DCB = joined(" ", [_("`dcb` comes with iproute2 5.12 or later."), *(vendor.instead_of_dcb for vendor in VENDORS)])


def _stacks_due(host: HostFacts, files: Sequence[str]) -> list[Vendor]:
    """The vendors whose driver stack the profile brings, and the host has not."""
    return [vendor for vendor in VENDORS if vendor.name not in host.stacks and any(map(vendor.is_bundle, files))]


def _missing(ports: Sequence[PhysicalPort]) -> list[str]:
    host = ports[0].host
    return [
        *(f"{vendor.name}'s driver stack" for vendor in _stacks_due(host, ports[0].profile.driver.files)),
        *(module for module, loadable in host.loadable.items() if not loadable),
        *(tool for tool in _TOOLS if tool not in host.tools),
        *dict.fromkeys(tool for port in ports for tool in port.driver.missing_tools(port)),
    ]


def _problem_with(file: str) -> str:
    path = Path(file).expanduser()
    if not path.is_file():
        return _("{file} does not exist on this machine", file=file)
    for vendor in VENDORS:
        if objection := vendor.objection_to(path.name):
            return objection
    archives = {pattern: kind for vendor in VENDORS for pattern, kind in vendor.archives.items()}
    if any(re.fullmatch(pattern, path.name) for pattern in (packages.FILE_NAME, *archives)):
        return ""
    return _("{file} is not a .deb, an .rpm or {archive}", file=path.name, archive=" or ".join(archives.values()))


def _install_bundles(path: str) -> list[Command]:
    return [line for vendor in VENDORS if vendor.is_bundle(path) for line in vendor.install_bundle(path)]


def _install(host: HostFacts, missing: list[str], files: list[str]) -> list[Command]:
    if not missing:
        return []
    if files:
        return packages.from_files(files, _install_bundles)
    of_vendors = {tool: names for vendor in VENDORS for tool, names in vendor.packages.items()}
    return packages.from_distribution(host, missing, of_vendors)


def _obstacle(host: HostFacts, missing: list[str], files: list[str], install: list[Command]) -> str:
    if missing == ["dcb"] and not files and packages.never_has_dcb(host):
        return _("no package of {system} has a QoS tool. {advice}", system=host.system, advice=_NO_DCB)
    if problem := next(filter(None, map(_problem_with, files)), ""):
        return problem
    return "" if install else _("the host has neither apt nor dnf; list packages under driver.files")


def setting(ports: Sequence[PhysicalPort]) -> Setting:
    """For the ports of one host."""
    host, wanted, missing = ports[0].host, ports[0].profile.driver, _missing(ports)
    installed = [vendor for vendor in VENDORS if vendor.name in host.stacks]
    files = [file for file in wanted.files if not any(vendor.is_bundle(file) for vendor in installed)]
    install = _install(host, missing, files)
    if _stacks_due(host, files):
        install.append(systemd.REBOOT)
    advice = _("With no package mirror, carry the packages in and list them under driver.files.")
    return Setting(
        ports[0].device,
        "software",
        known(missing),
        KEEP if wanted.install == KEEP else [],
        lambda _old, new: [] if new else install,
        stage=Stage.SOFTWARE,
        describe=lambda names: f"lacks {', '.join(names)}" if names else "drivers and tools present",
        risk=Risk(needs={"irreversible": _("installs packages, which rollback does not remove")}),
        undo=UndoRules(impossible_reason=_("installed packages are not removed")),
        blocked=_obstacle(host, missing, files, install),
        read_back=ReadBackRules(advice=joined(" ", [_NO_DCB, advice]) if "dcb" in missing else advice),
    )


def findings(ports: Sequence[PhysicalPort]) -> Iterator[Finding]:
    if not (missing := _missing(ports)):
        return
    fix = None
    if missing == ["dcb"] and packages.never_has_dcb(ports[0].host):
        fix = Fix.of(_NO_DCB)
    elif "dcb" in missing:
        fix = Fix.of(DriverMissing.software.fix, _NO_DCB, steps=DriverMissing.software.steps)
    yield DriverMissing.software.at(ports[0].device, None, fix=fix, missing=", ".join(missing))
