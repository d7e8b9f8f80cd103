"""Answers `roce-tui --complete` with what Click offers.

The answer is `files`, `folders`, or `words` and then a line for each, with a tab before its description.
"""

import re
from collections.abc import Sequence

from click.shell_completion import ShellComplete

from roce_tui.cli.commands import choose

_PLAIN = re.compile(r"[\w.,:=+@-]+")  # needs no quoting in any shell
_PATHS = {"file": "files", "dir": "folders"}


def answer(typed: Sequence[str]) -> str:
    """`typed` follows the program's name, and ends with the word under the cursor."""
    *before, word = typed or [""]
    command, before = choose([each for each in before if each != "="])  # bash splits --flag=value
    flag = ""
    if word.startswith("-") and "=" in word:
        flag, word = re.split("(?<==)", word, maxsplit=1)
        before.append(flag.removesuffix("="))
    offers = ShellComplete(command, {}, "roce-tui", "").get_completions(before, word)
    if offers and offers[0].type in _PATHS:
        return _PATHS[offers[0].type]
    lines = [f"{flag}{offer.value}\t{offer.help or ''}".rstrip() for offer in offers if _PLAIN.fullmatch(offer.value)]
    return "\n".join(["words", *lines])
