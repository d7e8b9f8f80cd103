"""A ConnectX-3 Pro's module options: RoCE v2, for the driver step, and PFC from the driver's load, for persistence."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from roce_tui.linux import sysfs, systemd
from roce_tui.model.command import Command, RunCommand
from roce_tui.model.fact import UNREAD
from roce_tui.model.setting import ReadBackRules, Setting, Stage, plain
from roce_tui.nics.nvidia import mlx4_module, models
from roce_tui.profile.values import KEEP
from roce_tui.site.port import PhysicalPort


def read_options(port: PhysicalPort, ask: RunCommand) -> None:
    if port.adapter.mlx4 and "mlx4_core" in port.host.modules:
        port.host.mlx4_roce_mode = mlx4_module.read_roce_mode(ask)
        port.host.mlx4_next_roce_mode = mlx4_module.read_stored_roce_mode(ask)
        port.host.files |= {
            path: sysfs.read_file(path, ask) for path in (mlx4_module.CORE_FILE, mlx4_module.ETHERNET_FILE)
        }


def roce_v2(ports: Sequence[PhysicalPort]) -> Iterator[Setting]:
    """For the ports of one host."""
    port = next((port for port in ports if port.adapter.mlx4 and port.qos.roce_mode != KEEP), None)
    if not port or not port.host.ofed or port.host.mlx4_roce_mode.state == "unsupported":
        return
    loaded, file = port.host.mlx4_roce_mode, port.host.files.get(mlx4_module.CORE_FILE, UNREAD)
    is_v2 = loaded.value in mlx4_module.V2_MODES
    lasts = port.profile.persist is not True or port.host.mlx4_next_roce_mode.value in mlx4_module.V2_MODES

    def describe(value: dict[str, Any]) -> str:
        return "RoCE v1 only" if not value["v2"] else "RoCE v2" if lasts or value["file"] else "RoCE v2 until a reboot"

    def move(old: dict[str, Any], new: dict[str, Any]) -> list[Command]:
        writes = sysfs.set_file(mlx4_module.CORE_FILE, new["file"]) if old["file"] != new["file"] else []
        # Not a driver restart, which mounted file systems and other users of the modules can stop half-way.
        return writes + [systemd.REBOOT] * (old["v2"] != new["v2"])

    yield Setting(
        port.device,
        "mlx4-roce-mode",
        file.map(lambda text: {"v2": is_v2, "file": text}) if loaded.known else loaded,
        {"v2": True, "file": mlx4_module.roce_options(loaded.otherwise(2) if is_v2 else 2)},
        move,
        wave=Stage.FIRMWARE,
        describe=describe,
        accepts=lambda value: value["v2"] and lasts,
        deferred_reason="" if "mlx4_core" in port.host.modules else "the driver is not loaded yet",
        read_back=ReadBackRules(
            advice="The initramfs may load the driver without the option: rebuild it, and reboot.", settle_seconds=20
        ),
    )


def pfc(ports: Sequence[PhysicalPort], in_place: Collection[PhysicalPort]) -> Iterator[Setting]:
    """For the ports of one host, of which those `in_place` have the PFC that the profile wants.

    The option reaches every mlx4 port. Where those differ, each port's boot script alone sets its PFC.
    """
    own = [port for port in ports if port.adapter.mlx4]
    if not own:
        return
    host, lossless = own[0].host, own[0].qos.lossless
    links = (host.links.get(nic.netdev or "") for nic in host.nics if models.of(nic.pci_id or "").mlx4)
    lit = {link.name for link in links if link and link.carrier}
    agreed = lit <= {port.netdev for port in own} and all(p in in_place and p.qos.lossless == lossless for p in own)
    text = mlx4_module.pfc_options(lossless) if agreed and lossless != KEEP and lossless else None
    yield Setting(
        own[0].device,
        "mlx4-pfc",
        host.files.get(mlx4_module.ETHERNET_FILE, UNREAD),
        text,
        lambda _old, new: sysfs.set_file(mlx4_module.ETHERNET_FILE, new),
        wave=Stage.PERSISTENCE,
        describe=lambda now: "none" if not now else f"priority {plain(lossless)}" if now == text else "differs",
        deferred_reason=own[0].waits_for_netdev,
    )
