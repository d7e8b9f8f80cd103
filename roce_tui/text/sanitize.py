"""Text from a device or a user, made safe for a terminal or a file name."""

import re

_ESCAPE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_PLAIN = b"\t\n" + bytes(range(0x20, 0x7F))


def printable(text: str) -> str:
    """The text without anything that a terminal would act on, apart from tabs and newlines."""
    if text.isascii() and not text.encode().translate(None, _PLAIN):  # ten times as quick as the patterns
        return text
    return _CONTROL.sub("", _ESCAPE.sub("", text))


def is_one_line(text: str) -> bool:
    return printable(text) == text and "\n" not in text and "\t" not in text


def whole_lines(text: str) -> str:
    """Without a last line that has no end: cut short, 1200 would read as 12."""
    return text[: text.rfind("\n") + 1]


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2].strip()


def safe_name(name: str) -> str:
    """For a file; different names stay different."""
    return re.sub(r"[^\w.-]", lambda match: f"%{ord(match[0]):x}", name)
