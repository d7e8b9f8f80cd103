"""A switch's prompt: finding it at the login, and knowing it again afterwards."""

import re
from dataclasses import dataclass

from roce_tui.i18n import _

_TIME = re.compile(r"\d{1,2}(?::\d\d){1,2}")
_WILDCARD = ".{0,40}"


@dataclass(frozen=True)
class PromptStyle:
    """What the prompts of a CLI look like. Each field is a regular expression, without flags."""

    # {name} stands for the switch's name. The group `mode` holds text only in configuration mode, and other text in
    # each block. The group `level`, if there is one, is > while the login still needs `enable`.
    form: str
    last_sign: str
    name: str = r"\w[\w.@:/-]{0,63}"
    heading: str = ""  # a line above the prompt that belongs to it; in configuration mode, it names the block
    movable_mode: str = ""  # the mode's text, where a switch's owner can put that anywhere in a prompt of their own

    def pattern(self, stated: str | None = None) -> re.Pattern[str]:
        """For any prompt of this style, or for the profile's `prompt`, in which * stands for any text."""
        if not stated:
            return self._named(self.name)
        if self.movable_mode:
            return self._with_mode_anywhere(stated)
        whole = self._named(".+").fullmatch(stated)
        name = whole["name"] if whole else stated
        return self._named(f"{_WILDCARD}?".join(map(re.escape, name.split("*"))))  # short, to leave the mode its text

    def like(self, first: re.Match[str]) -> re.Pattern[str]:
        """The prompts that the switch which showed this one will show."""
        return self._named(_TIME.pattern.join(map(re.escape, _TIME.split(first["name"]))))

    def changed(self, first: re.Match[str]) -> re.Pattern[str]:
        """What is probably the same switch's prompt, where it is not `like` the first."""
        word = max(re.findall(r"[^\W\d]+", first["name"]), key=len, default=first["name"])
        return re.compile(f"{self.pattern().pattern}| *.{{0,60}}{re.escape(word)}.{{0,60}}{self.last_sign}")

    def example(self, shown: str) -> str:
        """As the profile might state it: with * for a date or a time."""
        return re.sub(r"\d+(?:[-:/]\d+)+", "*", re.sub(self.movable_mode, "", shown)).strip()[:80]

    def advice(self, shown: str) -> str:
        stated = self.example(shown)
        return _(
            "if that is its prompt, give the switch `prompt: '{stated}'`, with * for any part that changes",
            stated=stated,
        )

    def _named(self, name: str) -> re.Pattern[str]:
        return re.compile(f" *(?P<prompt>{self.form.replace('{name}', f'(?P<name>{name})')})")

    def _with_mode_anywhere(self, stated: str) -> re.Pattern[str]:
        text, last, mode = stated[:-1], stated[-1], self.movable_mode
        body = "".join((_WILDCARD if key == "*" else re.escape(key)) + f"(?:{mode})?" for key in text)
        level = self.last_sign if re.fullmatch(self.last_sign, last) else re.escape(last)
        return re.compile(f"(?=(?:.*?(?P<mode>{mode}))?) *(?P<prompt>(?P<name>{body})(?P<level>{level}))")


def lasting_name(first: re.Match[str]) -> str:
    return _TIME.sub("", first["name"])
