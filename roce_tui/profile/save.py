"""Saving a profile: all or nothing, and with the comments of the file that it replaces."""

import os
import re
import tempfile
from collections import defaultdict, deque
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from roce_tui.errors import BadInput
from roce_tui.profile.hostlist.compact import folded_like
from roce_tui.profile.load import InvalidProfile, parse_profile, read_text, validate_profile
from roce_tui.profile.schema import Profile
from roce_tui.profile.yaml_source import MAX_BYTES, Location, YamlSource, parse_document, plain_spaces


def profile_text(profile: Profile, like: str | None = None) -> str:
    """`like` is the text of the valid profile that this one was made from, whose brief forms and comments it keeps."""
    if like is None:
        return _dump(profile.as_data())
    data = folded_like(profile, parse_document(like).data)
    try:
        same = validate_profile(data) == profile
    except InvalidProfile:
        same = False
    return _with_comments(_dump(data if same else profile.as_data()), like)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _dump(data: dict[str, Any]) -> str:
    return yaml.dump(data, None, _Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=10**6)


def save_profile(profile: Profile, path: Path, source: Path | None = None) -> None:
    """A new file takes its brief forms and comments from `source`, the file that the profile was read from."""
    validate_profile(profile.as_data())  # model_copy checks nothing, and a typed line may hold a password
    try:
        old = read_text(path) if path.exists() else None
        if old is not None and parse_profile(old).as_data() == profile.as_data():
            return
        text = profile_text(profile, old or _valid_text(source))
        if len(text.encode()) > MAX_BYTES:
            raise BadInput(f"{path}: would be larger than a profile may be; split the site")
        _replace(path.resolve(), text)
    except InvalidProfile:
        raise BadInput(f"{path} exists and is not a valid profile; choose another name") from None
    except OSError as error:
        raise BadInput(f"{path}: could not be saved: {error.strerror}") from None


def _valid_text(path: Path | None) -> str | None:
    with suppress(BadInput):
        if path and parse_profile(text := read_text(path)):
            return text
    return None


def _replace(path: Path, text: str) -> None:
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
        draft.chmod(path.stat().st_mode if path.exists() else 0o644)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _comments(text: str) -> list[tuple[int, str]]:
    """Each comment with its line. Comments are what lies between YAML's tokens."""
    found = []
    for before, after in pairwise(yaml.scan(plain_spaces(text), yaml.CBaseLoader)):
        start, end = before.end_mark.index, after.start_mark.index
        if getattr(after, "style", None) in ("|", ">"):  # its first line may end in a comment
            end += len(text[end : after.end_mark.index].partition("\n")[0])
        for match in re.finditer("#[^\r\n\x85\u2028\u2029]*", text[start:end]):
            found.append((before.end_mark.line + 1 + text.count("\n", start, start + match.start()), match[0]))
    return found


def _by_name(document: YamlSource) -> dict[Location, int]:
    """Lines by location, with names in place of list positions, which shift when a device is removed."""
    lines = {}
    for location, line in document.lines.items():
        value: Any = document.data
        named: list[str | int] = []
        for part in location:
            value = value and (value[part] if isinstance(part, int) else value.get(part))
            named.append(str(value.get("name", part)) if isinstance(part, int) and isinstance(value, dict) else part)
        lines[tuple(named)] = line
    return lines


def _with_comments(text: str, old: str) -> str:
    """Puts each old comment above the line that now holds the setting it stood at."""
    old_lines, new_lines = _by_name(parse_document(old)), _by_name(parse_document(text))
    lines = text.splitlines()
    above = defaultdict(list)
    ahead = deque(at for at in old_lines if at)
    for line, comment in _comments(old):
        while ahead and old_lines[ahead[0]] < line:
            ahead.popleft()
        location = ahead[0] if ahead else None
        while location and location not in new_lines:
            location = location[:-1]
        above[new_lines[location] if location else len(lines) + 1].append(comment)
    result = []
    for number, content in enumerate([*lines, ""], 1):
        indent = " " * (len(content) - len(content.lstrip()))
        result += [indent + comment for comment in above[number]] + [content]
    return "\n".join(result)
