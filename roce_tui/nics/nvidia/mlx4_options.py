"""A ConnectX-3 Pro's module options: RoCE v2, for the driver step, and PFC from the driver's load, for persistence."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from roce_tui.i18n import _
from roce_tui.linux import sysfs, systemd
from roce_tui.model.command import Command, RunCommand
from roce_tui.model.fact import UNREAD
from roce_tui.model.host import HostFacts
from roce_tui.model.setting import ReadBackRules, Setting, Stage, plain
from roce_tui.nics.nvidia import mlx4_module, models
from roce_tui.nics.nvidia.facts import Mlx4Options, has_ofed
from roce_tui.profile.values import KEEP
from roce_tui.site.port import PhysicalPort


def read(host: HostFacts, ask: RunCommand) -> None:
    if "mlx4_core" in host.modules:
        options = host.vendor_facts.of(Mlx4Options)
        options.roce_mode = mlx4_module.read_roce_mode(ask)
        options.next_roce_mode = mlx4_module.read_stored_roce_mode(ask)
        host.files |= {path: sysfs.read_file(path, ask) for path in (mlx4_module.CORE_FILE, mlx4_module.ETHERNET_FILE)}


def roce_v2(ports: Sequence[PhysicalPort]) -> Iterator[Setting]:
    """For the mlx4 ports of one host."""
    port, options = ports[0], ports[0].host.vendor_facts.of(Mlx4Options)
    is_asked = any(each.qos.roce_mode != KEEP for each in ports)
    if not is_asked or not has_ofed(port.host) or options.roce_mode.state == "unsupported":
        return
    loaded, file = options.roce_mode, port.host.files.get(mlx4_module.CORE_FILE, UNREAD)
    is_v2 = loaded.value in mlx4_module.V2_MODES
    lasts = port.profile.persist is not True or options.next_roce_mode.value in mlx4_module.V2_MODES

    def describe(value: dict[str, Any]) -> str:
        if not value["v2"]:
            return "RoCE v1 only"
        return "RoCE v2" if lasts or value["file"] else "RoCE v2 until a reboot"

    def move(old: dict[str, Any], new: dict[str, Any]) -> list[Command]:
        writes = sysfs.set_file(mlx4_module.CORE_FILE, new["file"]) if old["file"] != new["file"] else []
        # Not a driver restart, which mounted file systems and other users of the modules can stop half-way.
        return [*writes, systemd.REBOOT] if old["v2"] != new["v2"] else writes

    yield Setting(
        port.device,
        "mlx4-roce-mode",
        file.map(lambda text: {"v2": is_v2, "file": text}) if loaded.known else loaded,
        {"v2": True, "file": mlx4_module.roce_options(loaded.otherwise(2) if is_v2 else 2)},
        move,
        stage=Stage.FIRMWARE,
        describe=describe,
        accepts=lambda value: value["v2"] and lasts,
        deferred_reason="" if "mlx4_core" in port.host.modules else _("the driver is not loaded yet"),
        read_back=ReadBackRules(
            advice=_("The initramfs may load the driver without the option: rebuild it, and reboot."), settle_seconds=20
        ),
    )


def pfc(ports: Sequence[PhysicalPort], in_place: Collection[PhysicalPort]) -> Setting:
    """For the mlx4 ports of one host, of which those `in_place` have the PFC that the profile wants.

    The option reaches every mlx4 port. Where those differ, each port's boot script alone sets its PFC.
    """
    host, lossless = ports[0].host, ports[0].qos.lossless
    links = (host.links.get(nic.netdev or "") for nic in host.nics if models.of_nic(nic).mlx4)
    all_listed = {link.name for link in links if link and link.carrier} <= {port.netdev for port in ports}
    agreed = all_listed and all(port in in_place and port.qos.lossless == lossless for port in ports)
    text = mlx4_module.pfc_options(lossless) if agreed and lossless != KEEP and lossless else None

    def describe(now: str | None) -> str:
        if not now:
            return "none"
        return f"priority {plain(lossless)}" if now == text else "differs"

    return Setting(
        ports[0].device,
        "mlx4-pfc",
        host.files.get(mlx4_module.ETHERNET_FILE, UNREAD),
        text,
        lambda _old, new: sysfs.set_file(mlx4_module.ETHERNET_FILE, new),
        stage=Stage.PERSISTENCE,
        describe=describe,
        deferred_reason=ports[0].waits_for_netdev,
    )
