"""A switch that is a Linux machine, and the table of the programs that it has."""

import json
import re
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from roce_tui.simulator.model import Refused
from roce_tui.simulator.switches.base import SimulatedSwitch

H = TypeVar("H", bound=Callable[..., Any])


class _Rule(NamedTuple):
    tokens: list[str]
    takes_more: bool
    reads_stdin: bool
    handler: Callable[..., Any]


class ProgramTable:
    """In a pattern, `*` is any word, `<...>` a regular expression, PORT a port's name, and `...` all other words.

    A handler is given the switch and those parts, a port as its number. It returns text, nothing, or data for JSON.
    Of the patterns that fit, the longest wins.
    """

    def __init__(self, *parts: "ProgramTable") -> None:
        self._rules: dict[str, list[_Rule]] = defaultdict(list)
        for part in parts:
            for program, rules in part._rules.items():
                self._rules[program] += rules

    def on(self, *patterns: str, reads_stdin: bool = False) -> Callable[[H], H]:
        def register(handler: H) -> H:
            for pattern in patterns:
                program, *tokens = pattern.removesuffix(" ...").split()
                self._rules[program].append(_Rule(tokens, pattern.endswith(" ..."), reads_stdin, handler))
            return handler

        return register

    def run(self, switch: "LinuxSwitch", argv: list[str], stdin: str) -> str:
        for rule in sorted(self._rules.get(argv[0], ()), key=lambda rule: (-len(rule.tokens), rule.takes_more)):
            if (arguments := _arguments(rule, argv[1:], switch)) is not None:
                shown = rule.handler(switch, *arguments, **({"stdin": stdin} if rule.reads_stdin else {}))
                return json.dumps(shown) + "\n" if isinstance(shown, dict | list) else shown or ""
        raise switch.not_found(argv)


def _arguments(rule: _Rule, words: list[str], switch: SimulatedSwitch) -> list[str | int] | None:
    rest = words[len(rule.tokens) :]
    if len(words) < len(rule.tokens) or (rest and not rule.takes_more):
        return None
    arguments: list[str | int] = []
    for token, word in zip(rule.tokens, words, strict=False):
        if token == "PORT" and (number := switch.port_named(word)):
            arguments.append(number)
        elif token == "*" or (token[0] == "<" and re.fullmatch(token[1:-1], word)):
            arguments.append(word)
        elif token != word:
            return None
    return [*arguments, *rest]


class LinuxSwitch(SimulatedSwitch):
    programs: ProgramTable

    @abstractmethod
    def not_found(self, argv: list[str]) -> Refused:
        """For a command that no pattern fits."""

    def execute(self, argv: list[str], stdin: str) -> str:
        """Raises Refused with the status and both outputs."""
        return self.programs.run(self, argv, stdin)
