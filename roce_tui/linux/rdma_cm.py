"""RDMA-CM's default RoCE mode and ToS, through configfs."""

from dataclasses import dataclass

from roce_tui.linux import sysfs
from roce_tui.model.command import Command, RunCommand, command
from roce_tui.model.fact import Fact, parsed
from roce_tui.text.sanitize import last_line

_MODES = {"v1": "IB/RoCE v1", "v2": "RoCE v2"}


def parse_mode(output: str) -> str:
    return {text: mode for mode, text in _MODES.items()}[last_line(output)]


def parse_tos(output: str) -> int:
    tos = int(last_line(output))
    if not 0 <= tos <= 255:
        raise ValueError("not a ToS")
    return tos


@dataclass(frozen=True)
class RdmaCm:
    """The defaults of one port of an RDMA device."""

    rdma: str
    port: int

    def read(self, ask: RunCommand) -> tuple[Fact[str], Fact[int]]:
        ask(self._make_folder())
        mode, tos = ask(sysfs.cat(self._file("mode"))), ask(sysfs.cat(self._file("tos")))
        return parsed(mode, parse_mode), parsed(tos, parse_tos)

    def set_mode(self, mode: str) -> list[Command]:
        return [self._make_folder(), sysfs.write(self._file("mode"), _MODES[mode])]

    def set_tos(self, tos: int) -> list[Command]:
        return [self._make_folder(), sysfs.write(self._file("tos"), tos)]

    def _make_folder(self) -> Command:
        return command("mkdir", "-p", f"/sys/kernel/config/rdma_cm/{self.rdma}")

    def _file(self, name: str) -> str:
        return f"/sys/kernel/config/rdma_cm/{self.rdma}/ports/{self.port}/default_roce_{name}"
