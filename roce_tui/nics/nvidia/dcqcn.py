"""DCQCN's files: in sysfs with NVIDIA's driver, and in debugfs, which has no enable flags, with the distribution's."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from roce_tui.linux import sysfs
from roce_tui.model.command import Command, RunCommand
from roce_tui.model.fact import Fact, parsed, unsupported
from roce_tui.model.nic import CNP_DSCP, CNP_PRIORITY
from roce_tui.profile.congestion import TUNABLES

ROLES = {"sender": "rp", "receiver": "np"}
FLAGS = [f"{role} {priority}" for role in ROLES for priority in range(8)]
AS_RECEIVED = -1  # a CNP takes the priority of the marked packet
_RECEIVERS = (CNP_DSCP, CNP_PRIORITY, "min_time_between_cnps")
_IN_DEBUGFS = {CNP_PRIORITY: "cnp_prio", "clamp_tgt_rate_after_time_inc": "clamp_tgt_rate_ati"}


def flags_of(role: str) -> list[str]:
    return [f"{role} {priority}" for priority in range(8)]


def mixed_roles(states: Mapping[str, bool]) -> list[str]:
    """Those that are on for some priorities and off for others."""
    return [role for role in ROLES if {states.get(name) for name in flags_of(role)} >= {True, False}]


@dataclass(frozen=True)
class DcqcnFiles:
    netdev: str
    pci: str
    in_sysfs: bool

    @property
    def folder(self) -> str:
        return f"/sys/class/net/{self.netdev}/ecn" if self.in_sysfs else f"/sys/kernel/debug/mlx5/{self.pci}/cc_params"

    def read(self, ask: RunCommand) -> tuple[Fact[dict[str, bool]], Fact[dict[str, int]]]:
        """The roles and the parameters."""
        reply = ask(sysfs.grep(self.folder, flags="-rsH"))
        source = str(reply.command)
        if reply.ok and not reply.output:
            why = "" if self.in_sysfs else "; debugfs may not be mounted, or be locked down by Secure Boot"
            lacking = unsupported(f"the driver shows nothing in {self.folder}{why}", source)
            return lacking, lacking
        if self.in_sysfs:
            roles = parsed(reply, lambda output: _roles(self, output))
        else:
            roles = unsupported("the distribution's driver has no switch for DCQCN's roles", source)
        return roles, parsed(reply, lambda output: _parameters(self, output))

    def flag_file(self, name: str) -> str:
        role, priority = name.split()
        return f"{self.folder}/roce_{ROLES[role]}/enable/{priority}"

    def set_role(self, name: str, on: bool) -> Command:
        return sysfs.write(self.flag_file(name), int(on))

    def set_parameter(self, name: str, value: int) -> Command:
        if value == AS_RECEIVED:  # writing a priority ends this mode again
            return sysfs.write(f"{self.folder}/np_cnp_prio_mode", 1)
        return sysfs.write(self.parameter_file(name), value)

    def parameter_file(self, name: str) -> str:
        role = "np" if name in _RECEIVERS else "rp"
        if self.in_sysfs:
            return f"{self.folder}/roce_{role}/{name}"
        return f"{self.folder}/{role}_{_IN_DEBUGFS.get(name, name.removeprefix('rpg_'))}"


# The hosts of a cluster print the same. They share the results, which nothing may change.
@lru_cache(256)
def _roles(files: DcqcnFiles, output: str) -> dict[str, bool]:
    held = sysfs.parse_files(output)
    return {name: bool(int(held[files.flag_file(name)])) for name in FLAGS}


@lru_cache(256)
def _parameters(files: DcqcnFiles, output: str) -> dict[str, int]:
    held = sysfs.parse_files(output)
    paths = {name: files.parameter_file(name) for name in (CNP_DSCP, CNP_PRIORITY, *TUNABLES)}
    found = {name: int(held[path]) for name, path in paths.items() if path in held or name == CNP_DSCP}
    return found | ({CNP_PRIORITY: AS_RECEIVED} if held.get(f"{files.folder}/np_cnp_prio_mode") == "1" else {})
