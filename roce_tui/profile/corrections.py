"""What the engineer has found out about a switch, where roce-tui guessed wrong."""

import re
import shlex
from functools import lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from roce_tui.profile import values as v
from roce_tui.profile.section import Section
from roce_tui.text.redaction import without_secrets

PORT, SESSION = "{port}", "{session}"
_PLACEHOLDER = re.compile(r"\{(port|session)\}")
# These would make a switch's CLI do something other than take the line as one command.
_SPECIAL = re.compile(r"[?;|`]|&&|\$\(|\\$")


def _command(text: str) -> str:
    if without_secrets(text) != text:
        raise ValueError("seems to hold a password or a key, which a profile never does; type it on the switch")
    if not (words := text.split()):
        raise ValueError("is empty; to leave a setting out, name it under `skip`")
    if len(_PLACEHOLDER.findall(text)) > 3:
        raise ValueError(f"has {PORT} more than three times")
    try:
        shlex.split(text)
    except ValueError:
        raise ValueError("has a quote that is not closed, or ends in \\") from None
    return " ".join(words)


def _prompt(text: str) -> str:
    if len(text) > 80 or text.count("*") > 3 or text.endswith("*") or len(text.replace("*", "")) < 2:
        raise ValueError("is not a prompt such as `[*] leaf1#`: write it whole, with at most three * for what changes")
    return text


def _typed(answer: Any) -> Any:
    """YAML reads a bare yes or no as true or false."""
    if isinstance(answer, bool):
        return "yes" if answer else "no"
    return answer


def _keys(answer: str) -> str:
    if len(answer) > 80 or not answer.isprintable() or "?" in answer:
        raise ValueError("is not an answer of one short line, without ?")
    return answer


CommandText = Annotated[v.Line, AfterValidator(_command)]
Prompt = Annotated[v.Line, AfterValidator(_prompt)]
SettingNames = Annotated[
    list[Annotated[v.Line, AfterValidator(str.lower)]],
    BeforeValidator(lambda names: re.split(r"\s*[,;，]\s*", names.strip()) if isinstance(names, str) else names),
]


class Correction(Section):
    """Wherever roce-tui would send `line`, it sends `use`. Where the switch shows `use`, it reads `line`."""

    line: CommandText = Field(description="As roce-tui sends it. `{port}` stands for any port's name.")
    use: CommandText

    @model_validator(mode="after")
    def _one_command(self) -> "Correction":
        if added := set(_SPECIAL.findall(self.use)) - set(_SPECIAL.findall(self.line)):
            raise ValueError(f"`use` must be one command, without {' '.join(sorted(added))}")
        if lacking := set(_PLACEHOLDER.findall(self.use)) - set(_PLACEHOLDER.findall(self.line)):
            raise ValueError(f"`use` has {{{min(lacking)}}}, so `line` needs it too")
        if SESSION in self.line and SESSION not in self.use:
            raise ValueError(f"`use` needs {SESSION} too, or changes could go live with no way to take them back")
        return self

    def to_send(self, text: str) -> str | None:
        return _rewritten(text, self.line, self.use)

    def as_expected(self, text: str) -> str | None:
        return _rewritten(text, self.use, self.line)


class Answer(Section):
    """Letter case, spacing and numbers do not count, so that one answer serves every port."""

    question: v.Line = Field(description="Text that the switch's question holds.")
    answer: Annotated[str, BeforeValidator(_typed), AfterValidator(_keys), v.TEXT_OR_NUMBER]
    after: v.Line | None = Field(None, description="The line that makes the switch ask. Default: any line.")

    def fits(self, question: str, line: str | None) -> bool:
        same_line = self.after is None or line is None or gist(self.after) == gist(line)
        return same_line and gist(self.question) in gist(question)


def gist(text: str) -> str:
    return re.sub(r"\d+", "0", " ".join(re.sub(r"roce-tui-\w+", SESSION, text).casefold().split()))


def _rewritten(text: str, old: str, new: str) -> str | None:
    match = _pattern(old).fullmatch(text)
    return match and _PLACEHOLDER.sub(lambda name: match.groupdict().get(name[1], name[0]), new)


@lru_cache(maxsize=256)
def _pattern(line: str) -> re.Pattern[str]:
    pattern, seen = "", set()
    for at, part in enumerate(_PLACEHOLDER.split(line)):
        if at % 2 == 0:
            pattern += re.escape(part)
        else:
            pattern += f"(?P={part})" if part in seen else rf"(?P<{part}>[\w/.:-]{{1,64}})"
            seen.add(part)
    return re.compile(pattern)
