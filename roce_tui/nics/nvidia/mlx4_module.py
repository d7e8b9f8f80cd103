"""The module options of the ConnectX-3's driver. They hold for every such port of a host, from its next load."""

import re
from collections.abc import Sequence

from roce_tui.linux import sysfs
from roce_tui.linux.sysfs import HEADER
from roce_tui.model.command import Command, Restart, RunCommand, command
from roce_tui.model.fact import Fact, parsed, unsupported

# Of several files that set one option, the last by name wins.
CORE_FILE = "/etc/modprobe.d/zz-roce-tui-mlx4_core.conf"
ETHERNET_FILE = "/etc/modprobe.d/zz-roce-tui-mlx4_en.conf"
QOS_FILE = "/etc/modprobe.d/zz-roce-tui-mlx4_qos.conf"
# NVIDIA's driver offers only v1 unless it is told otherwise: 2 is v2, and 3 and 4 are v2 with another.
V2_MODES = (2, 3, 4)
ENABLE_QOS = f"{HEADER}options mlx4_core enable_qos=1\n"


def read_qos(ask: RunCommand) -> Fact[bool]:
    reply = ask(command("cat", "/sys/module/mlx4_core/parameters/enable_qos"))
    return parsed(reply, lambda text: {"Y": True, "1": True, "N": False, "0": False}[text.strip()])


def restart_driver(ofed: bool, managers: Sequence[str]) -> list[Command]:
    """One job of systemd's, which outlasts the session, and starts the subnet manager however it ends."""
    script, units = "/run/roce-tui-driver.sh", " ".join(managers)
    if ofed:
        lines = ["/etc/init.d/openibd restart"]
    else:  # loaded again even if unloading stopped half-way
        lines = ["modprobe -r mlx4_ib mlx4_en mlx4_core", "modprobe -a mlx4_core mlx4_en mlx4_ib"]
    after = []
    if managers:
        # The driver does not unload under a subnet manager, and its ports appear a little after it has loaded.
        lines = [f"systemctl stop {units}", *lines, "sleep 5"]
        # By its full path, which every version of systemd takes.
        after = [f"--property=ExecStopPost=/bin/systemctl --no-block start {units}"]
    job = ("systemd-run", "--quiet", "--collect", "--wait", "--property=RuntimeMaxSec=240", *after, "/bin/sh", script)
    return [
        sysfs.write_private(script, "".join(f"{line}\n" for line in lines)),
        Restart(job, timeout=400, reloads=True),
    ]


def read_roce_mode(ask: RunCommand) -> Fact[int]:
    reply = ask(command("cat", "/sys/module/mlx4_core/parameters/roce_mode"))
    if "No such file" in reply.errors:
        return unsupported("this driver offers RoCE v2 without an option", str(reply.command))
    return parsed(reply, lambda text: int(text.strip() or 0))


def read_stored_roce_mode(ask: RunCommand) -> Fact[int]:
    """For the next load."""

    def parse(output: str) -> int:
        text = "\n".join(text for path, text in sorted(sysfs.parse_files(output).items()) if path.endswith(".conf"))
        return int(["0", *re.findall(r"(?m)^\s*options\s+mlx4[_-]core\s[^#\n]*\broce_mode=(\d+)", text)][-1])

    reply = ask(sysfs.grep("/etc/modprobe.d", pattern="roce_mode", flags="-rsH"))
    return parsed(reply, parse)


def roce_options(mode: int) -> str:
    return f"{HEADER}options mlx4_core roce_mode={mode}\n"


def pfc_options(priorities: list[int]) -> str:
    mask = sum(1 << priority for priority in priorities)
    return f"{HEADER}options mlx4_en pfctx={mask:#04x} pfcrx={mask:#04x}\n"
