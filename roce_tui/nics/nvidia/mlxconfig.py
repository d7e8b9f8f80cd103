"""Firmware settings through `mlxconfig` and `mlxfwreset`, or their open twins from mstflint."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import TypeVar

from roce_tui.model.command import Command, Restart, RunCommand, command
from roce_tui.model.fact import Fact, known, parsed, unsupported
from roce_tui.model.nic import Nic
from roce_tui.nics.nvidia import models
from roce_tui.text.sanitize import whole_lines

T = TypeVar("T")
LINK_TYPES = {"infiniband": 1, "ethernet": 2, "auto": 3}
LEGACY_DCQCN, PROGRAMMABLE_CC = "ROCE_CC_LEGACY_DCQCN", "USER_PROGRAMMABLE_CC"
OFFLOAD_ENGINE = "INTERNAL_CPU_OFFLOAD_ENGINE"  # of a BlueField: enabled is DPU mode, and disabled NIC mode


def parse_query(output: str) -> dict[str, dict[str, str]]:
    """Parameter to {"Default": …, "Current": …, "Next Boot": …}, for the columns that were printed."""
    header, body = re.findall(r"Configurations:(.*)\n((?s:.*))", whole_lines(output))[0]
    if "Configurations:" in body:
        raise ValueError("the output of two cards")
    columns = re.findall(r"Default|Current|Next Boot|New", header)
    rows = re.findall(r"(?m)^[ \t*]*(?:RO[ \t]+)?([A-Z][A-Z0-9_\[\].]+)[ \t](.*)$", body)
    return {
        name: dict(zip(columns, rest.split(), strict=True)) for name, rest in rows if len(rest.split()) == len(columns)
    }


def parse_link_type(output: str, parameter: str) -> str:
    number = int(re.findall(r"\((\d)\)", parse_query(output)[parameter]["Next Boot"])[0])
    return {value: name for name, value in LINK_TYPES.items()}[number]


def parse_flag(output: str, parameter: str) -> dict[str, bool]:
    row, flags = parse_query(output)[parameter], {"False(0)": False, "True(1)": True}
    return {"now": flags[row["Current"]], "next_boot": flags[row["Next Boot"]]}


def parse_dpu_mode(output: str, parameter: str) -> bool:
    return {"ENABLED(0)": True, "DISABLED(1)": False}[parse_query(output)[parameter]["Current"]]


def parse_can_reset(output: str) -> bool:
    """From `mlxfwreset query`: whether it has level 3."""
    (answer,) = re.findall(r"(?im)^\s*3: Driver restart and PCI reset\s*-?\s*(Not supported|Supported)", output)
    return bool(answer.lower() == "supported")


def link_type_of(value: str) -> str | None:
    return next((name for name, number in LINK_TYPES.items() if value.endswith(f"({number})")), None)


def parse_printed(output: str) -> Iterator[dict[str, tuple[str, str]]]:
    """For each table of a query or a `set`: each value now ("" if not shown) and after a reset."""
    loose, *tables = re.split(r"(?m)^(?=Configurations:)", output)
    # With no header, only the number of columns tells them apart; two would be those of a `set`.
    for name, rest in re.findall(r"(?m)^[* ]*(LINK_TYPE_P\d)((?: \w+\(\d\))+)$", loose):
        if len(values := rest.split()) in (1, 3):
            yield {name: (values[1] if values[1:] else "", values[-1])}
    for table in tables:
        rows = parse_query(table).items()
        if "New" not in table.partition("\n")[0]:
            yield {name: (row.get("Current", ""), row["Next Boot"]) for name, row in rows if "Next Boot" in row}
        elif "Applying... Done" in table:
            yield {name: (row.get("Next Boot", row.get("Current", "")), row["New"]) for name, row in rows}


@dataclass(frozen=True)
class Firmware:
    prefix: str
    device: str
    parameter: str

    @classmethod
    def of(cls, nic: Nic, tools: Collection[str]) -> "Firmware | None":
        prefix = next((prefix for prefix in ("mlx", "mst") if f"{prefix}config" in tools), None)
        if not prefix or not nic.pci:
            return None
        # From ConnectX-4 on, each port is a PCI function of its own.
        port = nic.port if models.of_nic(nic).mlx4 else int(nic.pci[-1]) + 1
        return cls(prefix, f"{nic.pci[:-1]}0", f"LINK_TYPE_P{port}")

    def read_link_type(self, ask: RunCommand) -> Fact[str]:
        return self._read(self.parameter, parse_link_type, "the adapter has one link type only", ask)

    def read_flag(self, parameter: str, ask: RunCommand) -> Fact[dict[str, bool]]:
        return self._read(parameter, parse_flag, f"the firmware has no {parameter}", ask)

    def read_dpu_mode(self, ask: RunCommand) -> Fact[bool]:
        return self._read(OFFLOAD_ENGINE, parse_dpu_mode, f"the firmware has no {OFFLOAD_ENGINE}", ask)

    def read_can_reset(self, tools: Collection[str], ask: RunCommand) -> Fact[bool]:
        if f"{self.prefix}fwreset" not in tools:
            return known(False, f"{self.prefix}fwreset is not installed")
        return parsed(ask(command(f"{self.prefix}fwreset", "-d", self.device, "query")), parse_can_reset)

    def _read(self, parameter: str, parse: Callable[[str, str], T], lacking: str, ask: RunCommand) -> Fact[T]:
        reply = ask(command(f"{self.prefix}config", "-d", self.device, "-e", "q", parameter))
        if "Unsupported device" in reply.output:
            return unsupported(f"this {self.prefix}config does not know the adapter", str(reply.command))
        if re.search(r"doesn't support|Unknown Parameter", reply.output):
            return unsupported(lacking, str(reply.command))
        return parsed(reply, lambda output: parse(output, parameter))

    def set_link_type(self, link_type: str) -> Command:
        return self.store(self.parameter, LINK_TYPES[link_type])

    def store(self, parameter: str, value: int) -> Command:
        return command(f"{self.prefix}config", "-d", self.device, "-y", "set", f"{parameter}={value}")

    def reset(self) -> Command:
        # Always with a level: without one, some cards fall back to rebooting the host.
        return Restart((f"{self.prefix}fwreset", "-d", self.device, "-y", "-l", "3", "reset"), timeout=300)
