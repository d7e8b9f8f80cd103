"""`nv set ... -h`, laid out as NVIDIA's guide prints it. NVUE's sentences about each word are left out."""

import re

from roce_tui.simulator.model import Refused
from roce_tui.simulator.switches.cumulus.schema import Schema

_IDENTIFIERS = {  # by the word before
    "member": "member",
    "vlan": "vid",
    "address": "ip-prefix",
    "traffic-class": "qos-tc",
    "switch-priority": "qos-sp",
    "dscp": "qos-dscp",
    "traffic-pool": "traffic-pool",
}
_OF_A_NAME = ("interface", "domain", "vrf", "neighbor", "user", "ignore")


def _identifier(before: str) -> str:
    name = before if before in _OF_A_NAME else _IDENTIFIERS.get(before, "profile")
    return "<vid>" if name == "vid" else f"<{name}-id>"


def usage(schema: Schema, verb: str, words: list[str]) -> str:
    """What may follow these words. No sample shows the help of a wrong word, so that is refused as the line is."""
    if not (rules := schema.continuing(words)):
        raise Refused(f"Error: Invalid Command: {verb} {' '.join(words)}\n")
    at = len(words)
    path = [_identifier(words[n - 1]) if rules[0][0][n].isupper() else word for n, word in enumerate(words)]
    following = {part for rule, _ in rules if len(rule) > at for part in rule[at].split("|")}
    attributes = sorted(part for part in following if not part.isupper())
    ends = [f"[{name} ...]" for name in attributes]
    if following - {*attributes}:
        ends.append(_identifier(words[-1]))
    if verb == "set":
        ends += [_value(pattern) for rule, pattern in rules if pattern and len(rule) == at]
    return _laid_out(verb, path, ends, attributes)


def _value(pattern: str) -> str:
    return f"({pattern})" if re.fullmatch(r"[\w-]+(\|[\w-]+)+", pattern) else "<arg>"


def _laid_out(verb: str, path: list[str], ends: list[str], attributes: list[str]) -> str:
    sections = {
        "usage": [" ".join(["nv [options]", verb, *path, end]).rstrip() for end in ends or [""]],
        "Description": path[-1:],
        "Identifiers": [word for word in (*path, *ends) if word.startswith("<") and word != "<arg>"],
        "Attributes": attributes,
        "General Options": [f"{'-h, --help':22}Show help."],
    }
    return "\n".join(f"{title}:\n" + "".join(f"  {row}\n" for row in rows) for title, rows in sections.items() if rows)
