"""NVIDIA's programs and files, with Linux's own where a host runs the inbox driver."""

import re
from collections.abc import Collection
from dataclasses import replace

from roce_tui.i18n import _
from roce_tui.linux import dcb, sysfs
from roce_tui.linux.rdma_cm import RdmaCm, parse_mode, parse_tos
from roce_tui.model.command import Command, RunCommand, command
from roce_tui.model.fact import Fact, parsed, unsupported
from roce_tui.model.nic import Nic, PortQos
from roce_tui.nics.nvidia import mlnx_qos
from roce_tui.nics.nvidia.mlxconfig import Firmware
from roce_tui.nics.toolkit import QosTool, Toolkit


class CmaScripts(RdmaCm):
    """`cma_roce_mode` and `cma_roce_tos`."""

    def read(self, ask: RunCommand) -> tuple[Fact[str], Fact[int]]:
        return parsed(ask(self._script("mode")), parse_mode), parsed(ask(self._script("tos")), parse_tos)

    def set_mode(self, mode: str) -> list[Command]:
        return [self._script("mode", "-m", mode.removeprefix("v"))]

    def set_tos(self, tos: int) -> list[Command]:
        return [self._script("tos", "-t", tos)]

    def _script(self, name: str, *options: object) -> Command:
        return command(f"cma_roce_{name}", "-d", self.rdma, "-p", self.port, *options)


class NvidiaToolkit(Toolkit):
    qos_programs = ("mlnx_qos", "dcb")
    no_qos_tool = _("neither mlnx_qos nor dcb is installed yet")
    more_classes_advice = _(
        "Set NUM_OF_TC_P1 and NUM_OF_TC_P2 to 0 (8 classes) with mlxconfig and reboot, or use `ets: keep`."
    )

    def qos_tool(self, installed: Collection[str]) -> QosTool:
        return mlnx_qos if "mlnx_qos" in installed else dcb

    def read_qos(self, netdev: str, installed: Collection[str], ask: RunCommand) -> PortQos:
        qos = super().read_qos(netdev, installed, ask)
        if "mlnx_qos" in installed and "dcb" in installed:  # mlnx_qos does not say
            return replace(qos, traffic_classes=dcb.read_traffic_classes(netdev, ask))
        return qos

    def rdma_cm(self, rdma: str, port: int, installed: Collection[str]) -> RdmaCm:
        has_scripts = "cma_roce_mode" in installed and "cma_roce_tos" in installed
        return CmaScripts(rdma, port) if has_scripts else RdmaCm(rdma, port)

    def read_forced_traffic_class(self, rdma: str, port: int, ask: RunCommand) -> Fact[int | None]:
        reply = ask(sysfs.cat(_class_file(rdma, port)))
        if "No such file" in reply.errors:
            return unsupported("only NVIDIA's own driver can force a traffic class", str(reply.command))
        return parsed(reply, _parse_forced_class)

    def force_traffic_class(self, rdma: str, port: int, tos: int | None) -> list[Command]:
        return [sysfs.write(_class_file(rdma, port), -1 if tos is None else tos)]

    def store_ethernet_mode(self, nic: Nic) -> list[Command]:
        return [_as_typed(nic).set_link_type("ethernet")]

    def reset_card(self, nic: Nic) -> list[Command]:
        return [_as_typed(nic).reset()]


def _as_typed(nic: Nic) -> Firmware:
    return Firmware("mlx", nic.pci or nic.rdma or "RDMA_DEVICE", f"LINK_TYPE_P{nic.port}")


def _class_file(rdma: str, port: int) -> str:
    return f"/sys/class/infiniband/{rdma}/tc/{port}/traffic_class"


def _parse_forced_class(text: str) -> int | None:
    """Rules for single addresses also force a class, so they are not read as none."""
    if not text.strip():
        return None
    (tos,) = re.findall(r"Global tclass=(-1|\d+)", text)
    return None if tos == "-1" else int(tos)


TOOLKIT = NvidiaToolkit()
