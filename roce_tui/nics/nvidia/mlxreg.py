"""A port's congestion-control algorithms, through the PPCC register with `mlxreg` or its open twin `mstreg`."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from roce_tui.model.command import Command, RunCommand, command
from roce_tui.model.fact import Fact, known, parsed
from roce_tui.text.sanitize import whole_lines

SLOTS = {"ztr": 0, "dcqcn": 15}  # ZTR-CC is forced by disabling DCQCN
_ENABLE, _DISABLE, _STATUS = 1, 2, 3


def parse_fields(output: str) -> dict[str, int]:
    return {
        name: int(value, 16) for name, value in re.findall(r"(?m)^ *(\S+) +\| +0x([0-9a-f]{8}) *$", whole_lines(output))
    }


def parse_status(output: str, slot: int) -> bool:
    fields = parse_fields(output)
    if fields["algo_slot"] != slot:
        raise ValueError("the answer is for another slot")
    return {0: False, 1: True}[fields["value"]]


@dataclass(frozen=True)
class Ppcc:
    program: str
    pci: str

    @classmethod
    def of(cls, pci: str | None, tools: Collection[str]) -> "Ppcc | None":
        return next((cls(name, pci) for name in ("mlxreg", "mstreg") if pci and name in tools), None)

    def read(self, ask: RunCommand) -> Fact[dict[str, bool]]:
        facts = {name: self._status(slot, ask) for name, slot in SLOTS.items()}
        doubt = next((fact for fact in facts.values() if not fact.known), None)
        return doubt.map(dict) if doubt else known({n: bool(f.value) for n, f in facts.items()}, facts["dcqcn"].source)

    def set_slot(self, name: str, on: bool) -> Command:
        return self._command(SLOTS[name], "--set", f"cmd_type={_ENABLE if on else _DISABLE}")

    def _status(self, slot: int, ask: RunCommand) -> Fact[bool]:
        reply = ask(self._command(slot, "--get", "--op", f"cmd_type={_STATUS}"))
        return parsed(reply, lambda output: parse_status(output, slot))

    def _command(self, slot: int, *action: str) -> Command:
        indexes = f"local_port=1,pnat=0,lp_msb=0,algo_slot={slot},algo_param_index=0"
        return command(self.program, "-y", "-d", self.pci, "--reg_name", "PPCC", *action, "--indexes", indexes)
