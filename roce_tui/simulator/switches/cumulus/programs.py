"""The programs of a Cumulus switch that read files or change something."""

from __future__ import annotations

from typing import TYPE_CHECKING

from roce_tui.simulator.model import Refused
from roce_tui.simulator.switches.cumulus.revisions import FILES
from roce_tui.simulator.switches.cumulus.shows import SHOWS
from roce_tui.simulator.switches.cumulus.usage import usage
from roce_tui.simulator.switches.linux import ProgramTable

if TYPE_CHECKING:
    from roce_tui.simulator.switches.cumulus.switch import CumulusSwitch

PROGRAMS = ProgramTable(SHOWS)

PROGRAMS.on("nv config ...")(lambda switch, *words: switch.nvue.config(list(words)))
PROGRAMS.on("mkdir -p -m * </var/backups/.*>")(lambda *_: "")


@PROGRAMS.on("nv <set|unset> ...")
def _stage(switch: CumulusSwitch, verb: str, *words: str) -> str:
    if words and words[-1] in ("-h", "--help"):
        return usage(switch.nvue.schema, verb, list(words[:-1]))
    return switch.nvue.stage("root", verb, list(words))


@PROGRAMS.on("nv ...")
def _unknown(_switch: CumulusSwitch, *words: str) -> None:
    raise Refused(f"Error: Invalid Command: {' '.join(words)}\n")


@PROGRAMS.on("tee -a </run/.*>", reads_stdin=True)
def _tee(switch: CumulusSwitch, path: str, stdin: str) -> str:
    switch.scratch[path] = switch.scratch.get(path, "") + stdin
    return stdin


@PROGRAMS.on("rm -f </run/.*>")
def _rm(switch: CumulusSwitch, path: str) -> None:
    switch.scratch.pop(path, None)


@PROGRAMS.on("tar --ignore-failed-read -cf </var/backups/.*> ...")
def _tar(switch: CumulusSwitch, archive: str, *paths: str) -> None:
    switch.archives[archive] = {path: switch.nvue.file(path) for path in paths if path in FILES}


@PROGRAMS.on("cat ...")
def _cat(switch: CumulusSwitch, *paths: str) -> str:
    files = {path: switch.nvue.file(path) for path in paths if path in FILES} | {
        "/etc/os-release": f'NAME="Cumulus Linux"\nVERSION_ID={switch.release}\nID=cumulus-linux\nID_LIKE=debian\n',
        "/sys/class/dmi/id/product_name": "MSN3700\n",
        "/etc/hostname": f"{switch.nvue.hostname}\n",
        **switch.scratch,
    }
    output = "".join(files.get(path, "") for path in paths)
    if missing := [path for path in paths if path not in files]:
        raise Refused(f"cat: {missing[0]}: No such file or directory\n", 1, output)
    return output
