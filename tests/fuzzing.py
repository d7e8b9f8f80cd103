"""Seeded randomness for the property tests. ROCE_TEST_FUZZ=N makes each of them N times as long."""

import json
import logging
import os
import re

LENGTH = int(os.environ.get("ROCE_TEST_FUZZ") or 1)
NUMBERS = ["0", "-1", "8", "64", "4096", "99999", str(2**64), "9" * 5000, "1.5", "1e999", "nan", "²", "٣", "", "N/A"]
LINES = ["", "stray", "a:b", ":", "/", "% Invalid input", "警告: 节点", "[bold]x[/", "--More--", "{", "0 0 0 0", "\t1"]
VALUES = [None, True, -1, 99999, 1.5, "", "x", [], {}, [None], [[]], {"x": None}, [{}]]


def mutated(text, chance):
    """With one of the faults that another release, a log line or a lost connection can cause."""
    lines = text.split("\n")
    at = chance.randrange(len(lines))
    kind = chance.choice(["number"] * 4 + ["word", "word", "cut", "drop", "repeat", "insert", "swap", "only"])
    if text.lstrip()[:1] in ("{", "[") and chance.random() < 0.6:
        try:
            return json.dumps(_mutated_value(json.loads(text), chance))
        except ValueError:
            pass
    if kind in ("number", "word"):
        if found := list(re.finditer(r"\d+" if kind == "number" else r"[\w.]+|\S", text)):
            start, end = chance.choice(found).span()
            return text[:start] + chance.choice(NUMBERS if kind == "number" else LINES) + text[end:]
    elif kind == "cut":
        return text[: chance.randrange(len(text) + 1)]
    elif kind == "drop":
        del lines[at : at + chance.choice([1, 1, 5])]
    elif kind == "repeat":
        lines.insert(chance.randrange(len(lines)), lines[at])
    elif kind == "insert":
        lines.insert(at, chance.choice(LINES))
    elif kind == "swap":
        lines[at - 1], lines[at] = lines[at], lines[at - 1]
    else:
        return chance.choice(LINES)
    return "\n".join(lines)


def _mutated_value(data, chance):
    if not (data and isinstance(data, dict | list)) or chance.random() < 0.08:
        return chance.choice(VALUES)
    key = chance.choice(list(data) if isinstance(data, dict) else range(len(data)))
    if chance.random() < 0.1:
        del data[key]
    else:
        data[key] = _mutated_value(data[key], chance)
    return data


def faults(caplog):
    """What the product caught, and logged as a fault of its own."""
    return [record for record in caplog.records if record.name == "roce_tui" and record.levelno >= logging.ERROR]
