"""OpenSM: its process, its options file and its QoS policy file."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from posixpath import dirname

from roce_tui.infiniband import diags
from roce_tui.infiniband.facts import Process
from roce_tui.infiniband.schema import LANE_COUNTS, SlRule
from roce_tui.linux.sysfs import HEADER
from roce_tui.model.command import Command, command

PROCESSES = replace(command("pgrep", "-a", "-x", "opensm"), accepts=(0, 1))
UNITS = command("systemctl", "list-units", "--state=running", "--plain", "--no-legend", "opensm*")
HELP = replace(command("timeout", 10, "opensm", "--help"), accepts=(0, 2))
IS_RUNNING = replace(command("pkill", "-0", "-x", "opensm"), refusal="OpenSM is not running")
TEMPORARY = "# roce-tui: only while tables are restored"
SWEEP_SECONDS = 3  # for a sweep to begin, which is when the options are read
_RELOAD = replace(command("pkill", "-HUP", "-x", "opensm"), refusal="OpenSM is not running")
# A reload keeps the value of one of these if its line is gone.
_DEFAULTS = {"qos": "FALSE", "max_op_vls": "5"}
UNSET = {"sl2vl": "(null)", "vlarb_high": "(null)", "vlarb_low": "(null)", "high_limit": "-1"}
KEYS = (*_DEFAULTS, *(f"qos_{kind}{name}" for kind in ("", "ca_", "swe_", "rtr_") for name in UNSET))
OptionLines = Mapping[str, str | None]


def parse_processes(output: str) -> list[Process]:
    def process(line: str) -> Process:
        def option(short: str, long: str) -> str | None:
            return next(iter(re.findall(rf" (?:--?{long}[= ]|-{short} ?)(\S+)", line)), None)

        port = option("g", "guid")
        guid = diags.guid(port) if port and int(port, 16) else None
        qos = bool({"-Q", "-qos", "--qos"} & {*line.split()})
        return Process(guid, option("F", "config"), option("Y", "qos_policy_file"), qos, option("R", "routing_engine"))

    return [process(line) for line in output.splitlines() if line.strip() and "<defunct>" not in line]


def parse_units(output: str) -> list[str]:
    return re.findall(r"(?m)^(opensm[\w@.-]*\.service) ", output)


def parse_folder(usage: str) -> str:
    """Where this build keeps its files: /etc/opensm, or /etc/rdma on Red Hat."""
    return str(re.findall(r"'(/[\w/.-]+)/qos-policy\.conf'", usage)[0])


def lines_of(config: str, keys: Iterable[str] = KEYS) -> dict[str, str | None]:
    """Each key's line as it stands. Of several, the last counts."""
    last = {line.split()[0]: line for line in config.splitlines() if line.split() and TEMPORARY not in line}
    return {key: last.get(key) for key in keys}


def digest_without_qos(config: str) -> str:
    others = (
        line for line in config.splitlines() if line.split() and line.split()[0] not in KEYS and TEMPORARY not in line
    )
    return sha256("\n".join(others).encode()).hexdigest()[:12]


def value_of(line: str | None) -> str:
    return "".join((line or "").partition("#")[0].split(maxsplit=1)[1:]).strip().strip("\"'")


def stored_option(config: str, key: str) -> str:
    return value_of(lines_of(config, [key])[key])


def bound_port(process: Process, config: str) -> str | None:
    """None where OpenSM took the first port that had a link."""
    named = re.fullmatch("0[xX]0*([1-9a-fA-F][0-9a-fA-F]*)", stored_option(config, "guid"))
    return process.guid or (diags.guid(named[1]) if named else None)


def routing_that_needs_vls(process: Process, config: str) -> list[str]:
    """Its routing engines that choose service levels themselves, to keep routes free of deadlock."""
    engines = (process.routing or stored_option(config, "routing_engine")).split(",")
    return [name for name in map(str.strip, engines) if name in ("lash", "dfsssp", "nue", "torus-2QoS")]


def max_op_vls_code(vls: int) -> str:
    return str(LANE_COUNTS.index(vls) + 1)


def backup_of(path: str) -> str:
    return f"{path}.before-roce-tui"


def create_config(path: str, units: Sequence[str]) -> list[Command]:
    """A reload does not notice a file that was absent at the start."""
    create = command("opensm", "--config", "/dev/null", "--create-config", path)
    return [
        command("install", "-d", "-m", "755", dirname(path)),
        create,
        _restart(units),
    ]


def _restart(units: Sequence[str]) -> Command:
    return command("systemctl", "restart", *units, timeout=180)


def reload(restarting: Sequence[str] = ()) -> list[Command]:
    """Twice, because a port whose lanes change in one sweep gets its tables only in the next."""
    return [_restart(restarting) if restarting else _RELOAD, command("sleep", SWEEP_SECONDS), _RELOAD]


def _sweep() -> list[Command]:
    return [_RELOAD, command("sleep", SWEEP_SECONDS)]


def _append(path: str, config: str, lines: Iterable[str]) -> Command:
    missing_newline = "\n" if config and not config.endswith("\n") else ""
    return Command(("tee", "-a", path), stdin=missing_newline + "".join(f"{line}\n" for line in lines))


def edit(path: str, config: str, old: OptionLines, new: OptionLines) -> Iterator[Command]:
    """Touches only the lines that differ."""
    changed = {key: line for key, line in new.items() if line != old[key]}
    if added := [line for key, line in changed.items() if line and not old[key]]:
        yield _append(path, config, added)
    replaced = {key: line for key, line in changed.items() if old[key]}
    forgotten = {key: f"{key} {_DEFAULTS[key]}" for key, line in replaced.items() if not line and key in _DEFAULTS}
    if replaced:
        yield _replace(path, replaced | forgotten, config)
    if forgotten:
        yield from (*_sweep(), _replace(path, dict.fromkeys(forgotten)))


def _replace(path: str, lines: OptionLines, config: str = "") -> Command:
    """Of several lines for a key only the last, which is the one that counts and that an undo puts back."""
    stored = [line for line in config.split("\n") if TEMPORARY not in line]

    def script(key: str, line: str | None) -> str:
        pattern = rf"^\s*{key}\b"
        numbers = [number for number, text in enumerate(stored, 1) if re.match(pattern, text)]
        if not line:
            return f"/{pattern}/d"
        if numbers[1:]:
            return f"{numbers[-1]}s/{pattern}.*/" + re.sub(r"[\\/&]", r"\\\g<0>", line) + "/"
        return f"/{pattern}/c\\" + line.replace("\\", "\\\\")

    scripts = (word for key, line in lines.items() for word in ("-e", script(key, line)))
    return command("sed", "-i", "--follow-symlinks", *scripts, path)


def remove_temporary(path: str) -> Command:
    return command("sed", "-i", "--follow-symlinks", "-e", f"/{TEMPORARY}$/d", path)


def program_once(path: str, config: str, options: Mapping[str, str], then_forget: bool) -> list[Command]:
    """Turning QoS off leaves the tables as they are, so earlier ones must be written like any others.

    `then_forget` is for a file with no `qos` line, which could not turn QoS off again.
    """

    def for_one_sweep(values: Mapping[str, str]) -> list[Command]:
        lines = (f"{key} {value} {TEMPORARY}" for key, value in values.items())
        return [_append(path, config, lines), *_sweep(), remove_temporary(path)]

    return for_one_sweep(options) + (for_one_sweep({"qos": "FALSE"}) if then_forget else [])


def policy_text(rules: Sequence[SlRule]) -> str:
    def section(name: str, entries: list[dict[str, object]]) -> str:
        bodies = ("".join(f"    {key}: {value}\n" for key, value in entry.items() if value != "") for entry in entries)
        inner = "".join(f"  {name}\n{body}  end-{name}\n" for body in bodies)
        return inner and f"{name}s\n{inner}end-{name}s\n"

    groups: list[dict[str, object]] = []
    matches: list[dict[str, object]] = []
    for number, rule in enumerate(rules, 1):
        ends = {end: guids for end, guids in (("source", rule.source), ("destination", rule.destination)) if guids}
        groups += [{"name": f"{end}{number}", "port-guid": ", ".join(guids)} for end, guids in ends.items()]
        ranges = {"service-id": rule.service_id, "pkey": rule.pkey, "qos-class": rule.qos_class}
        matches.append({end: f"{end}{number}" for end in ends})
        matches[-1] |= {key: ", ".join(listed) for key, listed in ranges.items()} | {
            "qos-level-name": f"level{rule.sl}"
        }
    levels: list[dict[str, object]] = [{"name": "DEFAULT", "sl": 0}]
    levels += [{"name": f"level{sl}", "sl": sl} for sl in sorted({rule.sl for rule in rules})]
    return HEADER + section("port-group", groups) + section("qos-level", levels) + section("qos-match-rule", matches)
