"""A switch's prompt: finding it at the login, and knowing it again afterwards."""

import re

# A mode begins with `conf`. Any other bracket, such as a supervisor's (s1) or a VRF's, is part of the name.
_MODE = r"\(conf[^()]*\)"
_NAME = r"\w[\w.@:/-]{0,63}(?:\((?!conf)[^()]{1,40}\)){0,3}"
_ENDING = r"(?P<mode>\([^()]*\))?(?P<level>[#>])"
_TIME = re.compile(r"\d{1,2}(?::\d\d){1,2}")

USUAL = re.compile(f" *(?P<prompt>(?P<name>{_NAME}){_ENDING})")
ANY = re.compile(r".*[#>$%:\]]")  # where a login comes to rest at this, waiting longer is in vain


def stated(prompt: str) -> re.Pattern[str]:
    """From the profile's `prompt`, in which * stands for any text. The mode may stand anywhere in it."""
    text, level = prompt[:-1], prompt[-1]
    body = "".join((".{0,40}" if key == "*" else re.escape(key)) + f"(?:{_MODE})?" for key in text)
    ending = "[#>]" if level in "#>" else re.escape(level)
    return re.compile(f"(?=(?:.*?(?P<mode>{_MODE}))?) *(?P<prompt>(?P<name>{body})(?P<level>{ending}))")


def like(first: re.Match[str]) -> re.Pattern[str]:
    """The prompts that the switch which showed this one will show."""
    if first.re is not USUAL:
        return first.re
    name = _TIME.pattern.join(map(re.escape, _TIME.split(first["name"])))
    return re.compile(f" *(?P<prompt>(?P<name>{name}){_ENDING})")


def changed(first: re.Match[str]) -> re.Pattern[str]:
    """What is probably the same switch's prompt, where it is not `like` the first."""
    word = max(re.findall(r"[^\W\d]+", first["name"]), key=len, default=first["name"])
    return re.compile(f" *(?:{_NAME}(?:{_MODE})?|.{{0,60}}{re.escape(word)}.{{0,60}})[#>]")


def lasting_name(first: re.Match[str], stated_prompt: str | None) -> str:
    return stated_prompt or _TIME.sub("", first["name"])


def example(shown: str) -> str:
    """As the profile might state it: with * for a date or a time."""
    return re.sub(r"\d+(?:[-:/]\d+)+", "*", re.sub(_MODE, "", shown)).strip()[:80]


def advice(shown: str) -> str:
    return f"if that is its prompt, give the switch `prompt: '{example(shown)}'`, with * for any part that changes"
