"""Driver check: the adapter, its software, its slot and its link."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, cast

from roce_tui.checks import adapter_rules
from roce_tui.checks.port_under_check import PortUnderCheck
from roce_tui.findings.finding import Finding
from roce_tui.linux import ethtool, iproute, packages, sysfs, systemd
from roce_tui.model.command import Command, RunCommand, command
from roce_tui.model.fact import Fact, known, parsed, unsupported
from roce_tui.model.host import HostFacts
from roce_tui.model.pcie import Bridge, Pcie
from roce_tui.model.setting import BootRules, ReadBackRules, Risk, Setting, Stage, UndoRules
from roce_tui.nics.nvidia import cc_algorithms, mlx4_options, models
from roce_tui.profile.schema import Driver
from roce_tui.profile.values import KEEP
from roce_tui.site.port import PhysicalPort
from roce_tui.site.site import Site
from roce_tui.steps.step import Step

_NVIDIA_STACK = "NVIDIA's driver stack"
_SOFT = unsupported("does not apply to Soft-RoCE")


def read_adapter(port: PhysicalPort, ask: RunCommand) -> None:
    if port.nic.netdev:
        port.nic.driver_version = parsed(ask(ethtool.show_driver(port.netdev)), ethtool.parse_driver)
    if port.nic.pci and not port.is_soft_roce:
        port.nic.pcie = sysfs.read_pcie(port.nic.pci, ask)
    for module in _modules(port):
        if module not in port.host.modules:
            port.host.loadable[module] = ask(command("modprobe", "-n", module)).ok


def _modules(port: PhysicalPort) -> list[str]:
    return models.modules(None if port.is_soft_roce else port.nic.pci_id or "")


def _by_host(site: Site) -> Iterator[tuple[str, HostFacts, list[PhysicalPort]]]:
    for device, ports in groupby(site.focused_ports, lambda port: port.device):
        yield device, site.hosts[device], list(ports)


def _missing(host: HostFacts, ports: list[PhysicalPort], driver: Driver) -> list[str]:
    tools = ["ib_send_bw", "rdma", "ss", "ping", "ethtool", *([] if "mlnx_qos" in host.tools else ["dcb"])]
    if any(port.nic.link_layer.value == "infiniband" for port in ports) and "mlxconfig" not in host.tools:
        tools.append("mstconfig")
    bundle = [_NVIDIA_STACK] if not host.ofed and any(map(packages.is_bundle, driver.files)) else []
    modules = [module for module, loadable in host.loadable.items() if not loadable]
    return [*bundle, *modules, *(tool for tool in tools if tool not in host.tools)]


def _settings(site: Site) -> Iterator[Setting]:
    for device, host, ports in _by_host(site):
        yield Setting(device, "system", known(f"{host.system}, Linux {host.kernel}"))
        yield Setting(device, "stack", known(host.ofed or "the distribution's own"))
        software = _software(device, host, ports, site.profile.driver)
        yield software
        yield _loaded(
            device, host, ports, deferred_reason="" if all(host.loadable.values()) else "they are not installed yet"
        )
        yield from mlx4_options.roce_v2(ports)
        yield Setting(device, "locked-memory", known(host.locked_memory), describe=_describe_limit)
        for port in ports:
            yield from _adapter(port)


def _software(device: str, host: HostFacts, ports: list[PhysicalPort], driver: Driver) -> Setting:
    missing = _missing(host, ports, driver)
    files = [file for file in driver.files if _NVIDIA_STACK in missing or not packages.is_bundle(file)]
    install: list[Command] = []
    if missing:
        install = packages.from_files(files) if files else packages.from_distribution(host, missing)
    setting = Setting(
        device,
        "software",
        known(missing),
        KEEP if driver.install == KEEP else [],
        lambda _old, new: [] if new else install,
        wave=Stage.SOFTWARE,
        describe=lambda names: f"lacks {', '.join(names)}" if names else "drivers and tools present",
        risk=Risk(needs={"irreversible": "installs packages, which rollback does not remove"}),
        undo=UndoRules(impossible_reason="installed packages are not removed"),
        blocked=next(filter(None, map(packages.problem_with, files)), "")
        or ("" if install else "the host has neither apt nor dnf; list packages under driver.files"),
        read_back=ReadBackRules(
            advice="With no package mirror, carry the packages in and list them under driver.files."
        ),
    )
    if "dcb" in missing:
        setting.read_back.advice = f"{packages.NO_DCB} {setting.read_back.advice}"
    if missing == ["dcb"] and not files and packages.never_has_dcb(host):
        setting.blocked = f"no package of {host.system} has a QoS tool. {packages.NO_DCB}"
    if _NVIDIA_STACK in missing:
        install.append(systemd.REBOOT)
    return setting


def _loaded(device: str, host: HostFacts, ports: list[PhysicalPort], deferred_reason: str) -> Setting:
    wanted = list(dict.fromkeys(module for port in ports for module in _modules(port)))
    return Setting(
        device,
        "modules",
        known([module for module in wanted if module in host.modules]),
        wanted,
        lambda old, new: [command("modprobe", "-a", *added)] if (added := [m for m in new if m not in old]) else [],
        wave=Stage.DRIVER,
        describe=lambda loaded: (
            "loaded" if loaded == wanted else f"lacks {', '.join(m for m in wanted if m not in loaded)}"
        ),
        deferred_reason=deferred_reason,
        undo=UndoRules(impossible_reason="kernel modules stay loaded until the next reboot"),
        read_back=ReadBackRules(settle_seconds=20),
    )


def _adapter(port: PhysicalPort) -> Iterator[Setting]:
    nic = port.nic
    model = "Soft-RoCE" if port.is_soft_roce else f"{port.adapter.model} at {nic.pci}"
    yield port.setting("adapter", known(model) if port.found else Fact("absent"))
    yield port.setting("driver", nic.driver_version)
    yield port.setting("firmware", _SOFT if port.is_soft_roce else nic.firmware)
    yield port.setting("pcie", _SOFT if port.is_soft_roce else nic.pcie.map(_describe_pcie))
    yield port.setting("link-state", _link_state(port))
    load = command("modprobe", "-a", *_modules(port))
    if not port.is_soft_roce:
        yield port.setting("rdma-device", known(nic.rdma) if nic.rdma else Fact("absent"), boot=BootRules(lines=[load]))
        return
    name = nic.rdma or f"rxe_{port.netdev}"
    add = iproute.add_soft_roce(name, port.netdev)
    yield port.setting(
        "rdma-device",
        known(nic.rdma),
        name,
        move=lambda old, new: [add if new else iproute.delete_soft_roce(old)],
        wave=Stage.DRIVER,
        undo=UndoRules(disturbs="marking"),
        boot=BootRules(lines=[load, f"test -e /sys/class/infiniband/{name} || {add}"]),
    )


def _link_state(port: PhysicalPort) -> Fact[str]:
    if not port.link:
        return Fact("absent")
    if not port.link.carrier:
        return known("no carrier" if port.link.up else "down")
    return known(f"up, {port.nic.speed.value:g} Gb/s" if port.nic.speed.known else "up")


def _describe_limit(kib: str) -> str:
    return f"{int(kib):,} KiB" if kib.isdecimal() else kib


def _describe_pcie(pcie: Pcie) -> str:
    now, best = f"{pcie.speed:g} GT/s x{pcie.width}", f"{pcie.max_speed:g} GT/s x{pcie.max_width}"
    own, link = now if now == best else f"{now} of {best}", pcie.narrowest
    return f"{own}; {link.speed:g} GT/s x{link.width} at bridge {link.address}" if isinstance(link, Bridge) else own


def _findings(site: Site) -> Iterator[Finding]:
    yield from cc_algorithms.refusals(site)  # here too, since the wizard makes other changes before that step
    for device, host, ports in _by_host(site):
        if missing := _missing(host, ports, site.profile.driver):
            fix = "Apply the driver step, which installs them with the consent `irreversible`."
            if "dcb" in missing:
                in_vain = missing == ["dcb"] and packages.never_has_dcb(host)
                fix = packages.NO_DCB if in_vain else f"{fix} {packages.NO_DCB}"
            yield Finding("driver-missing", "error", device, None, f"The host lacks {', '.join(missing)}.", (), fix)
        yield from adapter_rules.locked_memory(device, host.locked_memory)
        for port in ports:
            yield from _port_findings(port)


def _port_findings(port: PhysicalPort) -> Iterator[Finding]:
    if not port.nic.rdma and not port.is_soft_roce:
        unloaded = [module for module in _modules(port) if module not in port.host.modules]
        fix = (
            f"Apply the driver step, which loads {', '.join(unloaded)}."
            if unloaded
            else "Read `dmesg | grep mlx`; RoCE may be off in firmware."
        )
        yield port.finding("driver-missing", "error", "The port has no RDMA device.", fix=fix)
    yield from adapter_rules.slot(PortUnderCheck.of(cast(Any, port)))  # TRANSITION
    if port.no_carrier:
        yield port.finding("link-down", "warning", "The port has no carrier.", fix=adapter_rules.LINK_FIX)


STEP = Step(
    "driver",
    "Driver check",
    "Checks the adapter, its driver, tools, slot and link. Loads modules, and offers to install what is missing.",
    _settings,
    _findings,
    (read_adapter, mlx4_options.read_options),
)
