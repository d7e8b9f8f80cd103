"""YAML to plain data. Every scalar stays text, so `on`, `1:1` and `010` mean what they say."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any

import yaml

MAX_BYTES = 2_000_000
MAX_DEPTH = 12
MAX_VALUES = 200_000
MAX_VALUE_LENGTH = 1000

Location = tuple[str | int, ...]


def folded(word: str) -> str:
    """A key or keyword in one spelling, whatever its letter case or width."""
    return unicodedata.normalize("NFKC", word).strip().lower()


@dataclass(frozen=True)
class Problem:
    location: Location
    message: str
    line: int | None = None

    @property
    def key(self) -> str:
        return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.location).lstrip(".")


@dataclass
class YamlSource:
    data: Any = None
    lines: dict[Location, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    values: int = 0
    characters: int = 0

    def line_of(self, location: Location) -> int:
        """The line of the value, or of the nearest section that holds it."""
        while location and location not in self.lines:
            location = location[:-1]
        return self.lines.get(location, 1)


class _Refused(Exception):
    def __init__(self, message: str, mark: Any) -> None:
        self.problem = Problem((), message, mark.line + 1 if mark else 1)


def plain_spaces(text: str) -> str:
    """Web pages and Chinese input methods leave spaces that look ordinary, and that YAML takes for letters."""
    return re.sub("[\u00a0\u3000]", " ", text)


def parse_document(text: str) -> YamlSource:
    document = YamlSource()
    text = plain_spaces(text)
    try:
        _check_nesting(text)
        root = yaml.compose(text, yaml.CBaseLoader)
        document.data = _convert(root, (), document) if root else None
    except _Refused as refused:
        return YamlSource(problems=[refused.problem])
    except yaml.MarkedYAMLError as error:
        return YamlSource(problems=[_syntax_problem(error, text)])
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        return YamlSource(problems=[Problem((), "holds a control character; retype this line", line)])
    return document


def _syntax_problem(error: yaml.MarkedYAMLError, text: str) -> Problem:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    if "nesting depth" in str(error.problem):  # newer libyaml has a limit of its own, which it may reach first
        return Problem((), f"is nested more than {MAX_DEPTH} levels deep", line)
    nearby = "\n".join(text.split("\n")[max(line - 2, 0) : line])
    hint = "check the indentation, brackets and quotes here and on the line before"
    if "```" in nearby:
        hint = "remove the ``` lines"
    elif re.search(r"^ *\t", nearby, re.MULTILINE):
        hint = "indent with spaces, not tabs"
    elif bare := re.search(r": +((?:[\w./-]+\[[0-9][^]]*\])+[\w./-]*(?= *[,}])|(?:[\w.-]*\{name\}[\w.-]*))", nearby):
        hint = f'YAML takes these brackets for its own, so put the value in quotes: "{bare[1][:80]}"'
    elif re.search("[：，]", nearby):
        hint = "use the ASCII colon and comma, not the full-width ones"
    return Problem((), f"not valid YAML ({error.problem}); {hint}", line)


def _check_nesting(text: str) -> None:
    """Before composing, which recurses once per level."""
    depth = 0
    for event in yaml.parse(text, yaml.CBaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise _Refused(f"is nested more than {MAX_DEPTH} levels deep", event.start_mark)


def _count(node: yaml.Node, location: Location, document: YamlSource) -> None:
    """An alias counts each time it is used, since a small file can stand for a huge one."""
    length = len(node.value) if isinstance(node, yaml.ScalarNode) else 0
    document.values += len(node.value) if isinstance(node, yaml.CollectionNode) else 0
    document.characters += length
    if length > MAX_VALUE_LENGTH:
        raise _Refused(f"has a value longer than {MAX_VALUE_LENGTH} characters", node.start_mark)
    if document.characters > MAX_BYTES:
        raise _Refused(f"is larger than {MAX_BYTES // 1_000_000} MB once its aliases are expanded", node.start_mark)
    if len(location) > MAX_DEPTH:
        raise _Refused(f"is nested more than {MAX_DEPTH} levels deep once its aliases are expanded", node.start_mark)
    if document.values > MAX_VALUES:
        raise _Refused(f"holds more than {MAX_VALUES} values once its aliases are expanded", node.start_mark)


def _convert(node: yaml.Node, location: Location, document: YamlSource) -> Any:
    document.lines.setdefault(location, node.start_mark.line + 1)
    _count(node, location, document)
    if isinstance(node, yaml.ScalarNode):
        return None if not node.style and node.value in ("", "~", "null") else node.value
    if isinstance(node, yaml.SequenceNode):
        filled = [item for item in node.value if item.value != ""]
        return [_convert(item, (*location, index), document) for index, item in enumerate(filled)]
    return _convert_mapping(node, location, document)


def _convert_mapping(node: yaml.Node, location: Location, document: YamlSource) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for key_node, value_node in node.value:
        if not isinstance(key_node, yaml.ScalarNode):
            raise _Refused("has a list or a section where a key belongs", key_node.start_mark)
        _count(key_node, location, document)
        key = re.sub("[- ]", "_", folded(key_node.value))
        line = key_node.start_mark.line + 1
        if key in own:
            first = document.lines[(*location, key)]
            document.problems.append(Problem((*location, key), f"is also given on line {first}; keep one", line))
            continue
        document.lines[(*location, key)] = line
        document.lines.setdefault((*location, key.partition(":")[0]), line)  # where `mtu:1500` is reported
        value = _convert(value_node, (*location, key), document)
        if key != "<<":
            own[key] = value
            continue
        for base in reversed(value if isinstance(value, list) else [value]):
            if not isinstance(base, dict):
                raise _Refused("`<<` needs a section to merge", key_node.start_mark)
            merged.update(base)
    # Keys without a value stay: in `{pfc: 3,4}` and `{mtu:1500}` they are all that shows the mistake.
    return merged | own
