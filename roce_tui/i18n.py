"""Text for people, marked for gettext. A message keeps its template and values, so it can be translated later."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from gettext import NullTranslations
from string import Formatter
from typing import Any


class Message(str):
    """English text that remembers how it was made. Joining or slicing it gives a plain string, which does not."""

    __slots__ = ("plural", "template", "values")
    template: str
    plural: str  # the template for a `count` other than 1, if that differs
    values: Mapping[str, Any]

    def as_data(self) -> dict[str, Any]:
        """As a journal stores it."""
        values = {name: value.as_data() if isinstance(value, Message) else value for name, value in self.values.items()}
        data = {"template": self.template, "plural": self.plural, "values": values}
        return {key: value for key, value in data.items() if value}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Message":
        stored = data.get("values", {})
        values = {name: cls.from_data(value) if isinstance(value, dict) else value for name, value in stored.items()}
        return _message(data["template"], data.get("plural", ""), values)


def _message(template: str, plural: str, values: Mapping[str, object]) -> Message:
    plain = {name: value if isinstance(value, (str, int, float)) else str(value) for name, value in values.items()}
    chosen = plural if plural and plain["count"] != 1 else template
    message = Message(chosen.format_map(plain))
    message.template, message.plural, message.values = template, plural, plain
    return message


def _(template: str, /, **values: object) -> Message:
    """As in _("PFC is off on {port}.", port=name). The template is a literal, and a whole sentence where it can be."""
    return _message(template, "", values)


def ngettext(singular: str, plural: str, count: int, /, **values: object) -> Message:
    """Both templates may use {count}."""
    return _message(singular, plural, {"count": count, **values})


def N_(template: str) -> str:
    """Marks a template that gets its values later, from `fill`."""
    return template


def fill(template: str, values: Mapping[str, object]) -> Message:
    """Values that the template does not name are left out."""
    return _message(template, "", {name: values[name] for name in placeholders(template)})


@lru_cache(maxsize=1024)
def placeholders(template: str) -> tuple[str, ...]:
    return tuple(name for _text, name, _spec, _conversion in Formatter().parse(template) if name is not None)


def joined(separator: str, parts: Iterable[str]) -> Message:
    """As str.join, keeping each part translatable. Empty parts are left out."""
    values = {f"part{number}": part for number, part in enumerate(filter(None, parts))}
    if isinstance(only := values.get("part0"), Message) and len(values) == 1:
        return only
    return fill(separator.join(f"{{{name}}}" for name in values), values)


def translated(text: str, translations: NullTranslations) -> str:
    if not isinstance(text, Message) or not text:
        return text
    if text.plural:
        template = translations.ngettext(text.template, text.plural, text.values["count"])
    else:
        template = translations.gettext(text.template)
    values = text.values.items()
    return template.format_map({name: translated(v, translations) if isinstance(v, str) else v for name, v in values})
