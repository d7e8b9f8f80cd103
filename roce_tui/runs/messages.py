"""Keeps the template and values of each message in a journal record, so that it can be translated later.

The record holds the English text as before. Its `messages` list each distinct message, with the paths to its places.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from roce_tui.i18n import Message
from roce_tui.text.redaction import without_secrets

_Path = tuple[str | int, ...]


def with_templates(record: dict[str, Any]) -> dict[str, Any]:
    places: dict[tuple[Message, str], list[_Path]] = {}
    for path, message in _messages(record, ()):
        places.setdefault((message, message.template), []).append(path)
    stored = [message.as_data() | {"paths": paths} for (message, _), paths in places.items() if _is_safe(message)]
    return record | {"messages": stored} if stored else record


def restore_templates(record: dict[str, Any]) -> None:
    """A template that does not give the stored text is ignored."""
    for data in record.pop("messages", ()):
        with suppress(LookupError, ValueError, TypeError, AttributeError):
            message = Message.from_data(data)
            for *parents, key in data["paths"]:
                holder: Any = record
                for parent in parents:
                    holder = holder[parent]
                if holder[key] == message:
                    holder[key] = message


def _messages(data: Any, path: _Path) -> Iterator[tuple[_Path, Message]]:
    items = data.items() if isinstance(data, dict) else enumerate(data)
    for key, value in items:
        if isinstance(value, Message):
            yield (*path, key), value
        elif isinstance(value, (dict, list, tuple)):
            yield from _messages(value, (*path, key))


def _is_safe(message: Message) -> bool:
    """Secrets are recognised by the English words around them, which a translation would lose."""
    return _shows_its_values(message) and without_secrets(message) == message


def _shows_its_values(message: Message) -> bool:
    texts = [value for value in message.values.values() if isinstance(value, str)]
    nested = (text for text in texts if isinstance(text, Message))
    return all(text in message for text in texts) and all(map(_shows_its_values, nested))
