"""A question that a switch asks after a line, and the keys that answer it."""

import re
from dataclasses import dataclass

YES_OR_NO = re.compile(r"(?i).*(?:[\[(]y(?P<whole>es)?/no?(?:/\w+)?[\])]|\[confirm\]).{0,20}")
OPEN = re.compile(r".*\w.*\?(?: ?\[[^\[\]]*\])? ?:?")  # such as `Destination filename [startup-config]?`
FIELD = re.compile(r"(?i)(?!.*pass(?:word|phrase)).*\w.*[:\]]")
SUDO = re.compile(r"\[sudo\] password for .*:")
CANCEL = "\x03"
_LINES_SHOWN = 8


@dataclass(frozen=True)
class Question:
    line: str  # what was typed
    text: str  # the last lines of the reply, down to the question itself

    @classmethod
    def after(cls, line: str, reply: list[str], asking: str) -> "Question":
        return cls(line, "\n".join([*reply[-_LINES_SHOWN:], asking]).strip())

    @property
    def asking(self) -> str:
        return self.text.rpartition("\n")[2].strip()

    @property
    def is_yes_or_no(self) -> bool:
        return bool(YES_OR_NO.fullmatch(self.asking))

    def entry(self, answer: str) -> dict[str, str]:
        """For the profile's `answers`. It names the line too, since `Continue?` can follow any."""
        return {"after": self.line, "question": self.asking[-200:], "answer": answer}

    def keys(self, answer: str | None) -> str:
        """None declines. Yes and no are spelled as the switch wants them."""
        choice = YES_OR_NO.fullmatch(self.asking)
        if not choice:
            return CANCEL if answer is None else f"{answer}\r"
        word = {"y": "yes", "yes": "yes", "n": "no", "no": "no"}.get("no" if answer is None else answer.lower())
        if word is None:
            return f"{answer}\r"
        return f"{word}\r" if choice["whole"] else f"{word[0]}\r"
