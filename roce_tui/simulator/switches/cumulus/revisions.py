"""`nv set`, `nv unset` and `nv config`: each user's pending revision, and applying one under a timer."""

import hashlib
import json
import re
import shlex
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from roce_tui import clock
from roce_tui.simulator.model import Refused
from roce_tui.simulator.switches.cumulus.asic import Asic
from roce_tui.simulator.switches.cumulus.schema import Config, Path, Schema
from roce_tui.simulator.switches.formats import listed

FILES = {
    "/etc/network/interfaces": ("interface", "bridge"),
    "/etc/frr/frr.conf": ("vrf",),
    "/etc/cumulus/datapath/qos/qos_features.conf": ("qos",),
    "/etc/frr/daemons": ("router",),
    "/etc/cumulus/ports.conf": ("platform",),
    "/etc/ntpsec/ntp.conf": ("service",),
    "/etc/snmp/snmpd.conf": ("service",),
}


@dataclass
class Revision:
    config: Config
    state: str = "pending"


class Nvue:
    def __init__(self, release: tuple[int, ...], ports: Collection[str]) -> None:
        self.schema, self._release, self._ports = Schema(release), release, ports
        self.asic = Asic({})
        self.startup: Config = {}
        self.edited: dict[str, str] = {}  # files, as someone has left them
        self.revisions: dict[str, Revision] = {}
        self.attached: dict[str, str] = {}  # by user
        self.undo: tuple[float, Config] | None = None  # when, and to what
        self.hostname = "cumulus"
        # What the documents leave open: the state after a detach, the exit status of a declined apply, and whether
        # an assumed answer also goes to the confirmation.
        self.detached_state, self.declined_status, self.assumes_confirmation = "detached", 0, False
        self._emptied: set[Path] = set()

    def force(self, *lines: str) -> None:
        """Someone's finished work."""
        config = dict(self.asic.config)
        for line in lines:
            self.schema.set(config, shlex.split(line))
        self.asic, self.startup = Asic(config), dict(config)
        self.revisions[str(len(self.revisions) + 1)] = Revision(config, "applied_and_saved")

    def stage(self, user: str, verb: str, words: list[str]) -> str:
        pending = self._pending(user)
        config = pending.config if pending else dict(self.asic.config)
        (self.schema.set if verb == "set" else self.schema.unset)(config, words)
        if verb == "unset" and len(words) > 2 and not (words[0] == "bridge" and len(words) == 3):
            self._emptied.add(tuple(words[:-1]))
        if pending:
            return ""
        number = self.attached[user] = str(len(self.revisions) + 1)
        self.revisions[number] = Revision(config)
        return f"created [rev_id: {number}]\n"

    def _pending(self, user: str) -> Revision | None:
        revision = self.revisions.get(self.attached.get(user, ""))
        return revision if revision and revision.state in ("pending", "invalid", "ays_fail") else None

    def config(self, words: list[str]) -> str:
        """As root."""
        pending = self._pending("root")
        match words:
            case ["show", "-o", "commands"]:
                return _commands("set", self._with_leftovers())
            case ["diff"] | ["diff", "-o", "commands"]:
                return _diff(self.asic.config, pending.config) if pending else ""
            case ["diff", "applied", name, "-o", "commands"] if name == "startup" or name in self.revisions:
                return _diff(self.asic.config, self.startup if name == "startup" else self.revisions[name].config)
            case ["revision", "-o", "json"]:
                return json.dumps({number: {"state": r.state} for number, r in self.revisions.items()}, indent=2) + "\n"
            case ["detach"]:
                if pending:
                    pending.state = self.detached_state
                self.attached.pop("root", None)
                return ""
            case ["save"]:
                self.startup = dict(self.asic.config)
                return "saved\n"
            case ["apply", *options]:
                return self._apply_with(options)
        raise Refused(f"Error: Invalid Command: config {' '.join(words)}\n")

    def _apply_with(self, options: list[str]) -> str:
        match options:
            case []:
                return self._apply(False, None)
            case [*numbers, "--confirm-yes"] if numbers in ([], [self.attached.get("root")]):
                return self._confirm()
            case ["--assume-yes" | "--assume-no" as answer, "--confirm", delay] if re.fullmatch(r"\d+[smh]", delay):
                return self._apply(answer == "--assume-yes", int(delay[:-1]) * {"s": 1, "m": 60, "h": 3600}[delay[-1]])
        raise Refused(f"Error: Invalid Command: config apply {' '.join(options)}\n")

    def _apply(self, agreed: bool, seconds: int | None) -> str:
        pending, number = self._pending("root"), self.attached.get("root")
        if self.undo:
            raise Refused("Error: another revision is waiting to be confirmed\n")
        if not pending or pending.config == self.asic.config:
            return "config apply executed with no config diff\n"
        asic = Asic(pending.config)
        if fault := next(asic.faults(self._ports), None):
            pending.state = "invalid"
            raise Refused(f"Invalid config [rev_id: {number}]\n  {fault}\n")
        lost = [path for path in self.edited if ("system", "config", "apply", "ignore", path) not in asic.config]
        hostname, warnings = asic.config.get(("system", "hostname"), self.hostname), ""
        if lost:
            warnings = (
                "Warning: The following files have been changed since the last save, and they WILL be overwritten.\n"
            )
            warnings += "".join(f"\t- {path}\n" for path in lost)
        if hostname != self.hostname:
            warnings += f"Warning: current hostname `{self.hostname}` will be replaced with `{hostname}`\n"
        if warnings and not agreed:
            pending.state = "ays_fail"
            raise Refused("", self.declined_status, f"{warnings}\nDeclined apply after warnings\n")
        if self.assumes_confirmation and seconds is not None and not agreed:
            pending.state = "confirm_fail"
            return ""
        self.hostname, seconds = hostname, None if self.assumes_confirmation else seconds
        self.edited = {path: text for path, text in self.edited.items() if path not in lost}
        self.undo = (clock.now() + (seconds or 0), self.asic.config)
        self.asic, pending.state = asic, "confirm"
        return self._confirm() if seconds is None else "Applied configuration will be rolled back unless confirmed.\n"

    def _confirm(self) -> str:
        number = self.attached.get("root", "")
        state = self.revisions[number].state if number else "applied"
        if state != "confirm":
            raise Refused(f"Error: Unknown state: '{state}'\n")
        usual = "enabled" if self._release >= (5, 9) else "disabled"
        saves = self.asic.config.get(("system", "config", "auto-save", "state"), usual) == "enabled"
        self.startup = dict(self.asic.config) if saves else self.startup
        state = self.revisions[number].state = "applied_and_saved" if saves else "applied"
        self.undo = None
        del self.attached["root"]
        return f"{state} [rev_id: {number}]\n"

    def tick(self) -> None:
        if self.undo and clock.now() >= self.undo[0]:
            self.asic, self.undo = Asic(self.undo[1]), None
            for revision in (revision for revision in self.revisions.values() if revision.state == "confirm"):
                revision.state = "confirm_fail"

    def _with_leftovers(self) -> Config:
        """A parent that `nv unset` has emptied is still listed, for as long as its interface or bridge is."""
        config = self.asic.config
        owners = {key[: 3 if key[0] == "bridge" else 2] for key in config}
        left = [
            path
            for path in sorted(self._emptied)
            if (path[0] == "qos" and len(path) == 2) or path[: 3 if path[0] == "bridge" else 2] in owners
            if path[2:4] != ("bridge", "domain") or path[:5] in config
        ]
        shown = dict.fromkeys(left, "") | config
        parents = {key[:length] for key in shown for length in range(len(key))}
        return {key: value for key, value in shown.items() if key not in parents}

    def file(self, path: str) -> str:
        """Only the stamp is as NVUE writes it."""
        body = "".join(f"# {' '.join(key)} {v}\n" for top in FILES[path] for key, v in self.asic.below(top).items())
        stamp = hashlib.md5(body.encode(), usedforsecurity=False).hexdigest()
        head = "# Auto-generated by NVUE!\n# Any local modifications will prevent NVUE from re-generating this file.\n"
        return self.edited.get(path, f"{head}# md5sum: {stamp}\n{body}")


def _diff(old: Config, new: Config) -> str:
    gone = {key: "" for key in old if key not in new}
    return _commands("unset", gone) + _commands("set", {key: v for key, v in new.items() if old.get(key) != v})


def _commands(verb: str, config: Config) -> str:
    """Ports with the same line are folded into one."""
    lines: list[list[str]] = []
    folded: dict[Path, list[int]] = defaultdict(list)
    for key, value in config.items():
        words = (*key, value) if value else key
        if key[0] == "interface" and re.fullmatch(r"swp\d+", key[1]):
            folded[words[2:]].append(int(key[1][3:]))
        else:
            lines.append(list(words))
    for rest, numbers in folded.items():
        lines.append(["interface", f"swp{listed(numbers)}", *rest])
    return "".join(f"nv {verb} {shlex.join(words)}\n" for words in sorted(lines))
