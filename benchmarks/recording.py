"""What simulated hosts answer during one `apply`, as tapes for stand_in.c; and the log that it keeps."""

import json
import re
import shlex
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.product import commission
from roce_tui.profile.load import validate_profile
from roce_tui.simulator import programs
from roce_tui.simulator.lab import Lab
from roce_tui.simulator.model import Host, Refused
from roce_tui.simulator.shell import Shell

LOCK = "/run/roce-tui.lock"


class Call(NamedTuple):
    argv: tuple[str, ...]
    stdin: str

    def __str__(self) -> str:
        words = shlex.join(self.argv)
        return f"printf %s {shlex.quote(self.stdin)} | {words}" if self.stdin else words


@dataclass
class Recording:
    tapes: dict[str, bytes] = field(default_factory=dict)
    tools: set[str] = field(default_factory=set)
    lock_tools: set[str] = field(default_factory=set)


def record(site: dict[str, Any], folder: Path) -> Recording:
    heard: dict[str, list[tuple[Call, Refused]]] = defaultdict(list)

    def run(host: Host, argv: list[str], stdin: str) -> str:
        call = Call((Path(argv[0]).name, *argv[1:]), stdin)
        try:
            output = programs.run(host, argv, stdin)
        except Refused as refusal:
            heard[host.name].append((call, refusal))
            raise
        heard[host.name].append((call, Refused("", 0, output)))
        return output

    def serve(host: Host, channel: Any, line: str | None) -> None:
        Shell(host, channel, run).serve(line or "")

    with Lab(validate_profile(site), folder) as lab:
        for name, host in lab.fabric.hosts.items():
            lab.servers[name].serve = partial(serve, host)
        changes = json.loads(commission(lab.path, len(site["hosts"])).output)["changes"]

    writes = {_last_of_pipeline(line) for change in changes for line in change["commands"]}
    recording = Recording({name: _tape(answers, writes) for name, answers in heard.items()})
    for call, answer in (pair for answers in heard.values() for pair in answers):
        if call.argv[0] == "type":  # the real shell answers this itself, from the files that it finds
            recording.tools.update(re.findall(r"^(\S+) is /", answer.output, re.MULTILINE))
        elif answer.status != 127:
            recording.tools.add(call.argv[0])
        if LOCK in str(call):
            recording.lock_tools.add(call.argv[0])
    return recording


def calls_in(log: Path) -> Iterator[Call]:
    """Each is two lengths, the words and the input."""
    data, at = log.read_bytes() if log.exists() else b"", 0
    while at < len(data):
        words, stdin = struct.unpack_from("2I", data, at)
        middle, end = at + 8 + words, at + 8 + words + stdin
        yield Call(tuple(data[at + 8 : middle - 1].decode().split("\0")), data[middle:end].decode())
        at = end


def _last_of_pipeline(line: str) -> tuple[str, ...]:
    words = shlex.split(line)
    program, *arguments = words[words.index("|") + 1 :] if "|" in words else words
    return (Path(program).name, *arguments)


def _tape(answers: list[tuple[Call, Refused]], writes: set[tuple[str, ...]]) -> bytes:
    """Of several answers between two writes the last is kept, so a link that went down is back at once."""
    entries, written = {}, 0
    for call, answer in answers:
        texts = [text.encode() for text in ("\0".join(call.argv) + "\0", answer.output, answer.errors)]
        head = struct.pack("7I", written, call.argv in writes, bool(call.stdin), answer.status, *map(len, texts))
        entries[written, call.argv] = head + b"".join(texts)
        written += call.argv in writes
    return b"".join(entries.values())
