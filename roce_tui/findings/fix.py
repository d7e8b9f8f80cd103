"""What to do about a finding: advice for a person, with the steps or commands in it kept apart for the program."""

from collections.abc import Iterable

from roce_tui.i18n import Message, _, joined


class Fix(Message):
    """As text it is the whole advice."""

    __slots__ = ("advice", "commands", "steps")
    advice: str  # the text without its commands
    steps: tuple[str, ...]  # those that the wizard's fix key applies
    commands: tuple[str, ...]  # to run as root

    @classmethod
    def of(cls, *advice: str, steps: Iterable[str] = (), commands: Iterable[object] = ()) -> "Fix":
        """A Fix among the sentences of `advice` brings its steps along."""
        lines = tuple(map(str, commands))
        as_root = _("As root: {commands}", commands=" && ".join(lines)) if lines else ""
        sentences = joined(" ", advice)
        text = joined(" ", [sentences, as_root])
        fix = cls(text)
        fix.template, fix.plural, fix.values = text.template, text.plural, text.values
        fix.advice, fix.commands = sentences, lines
        fix.steps = (*(step for part in advice if isinstance(part, Fix) for step in part.steps), *steps)
        return fix


def apply_step(step: str) -> Fix:
    return Fix.of(_("Apply the {step} step.", step=step), steps=[step])
