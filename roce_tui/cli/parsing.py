"""How roce-tui uses Click: its help layout, and usage errors as `BadInput`, which can be printed as JSON."""

import re
from collections.abc import Iterable, Sequence
from inspect import getdoc
from itertools import pairwise
from typing import Any

import click
from click.shell_completion import CompletionItem

from roce_tui.errors import BadInput


class Command(click.Command):
    """Its callback returns the exit code. The first line of its help is its line in the list of commands."""

    def __init__(self, name: str, documented: object, params: Sequence[click.Parameter], **more: Any) -> None:
        settings = {"terminal_width": 79, "allow_extra_args": True}
        super().__init__(
            name, settings, params=[_HELP, *params], help=getdoc(documented), add_help_option=False, **more
        )

    @property
    def summary(self) -> str:
        first = (self.help or "").partition("\n")[0].rstrip(".")
        return first[:1].lower() + first[1:]

    @property
    def flags(self) -> list[str]:
        """Those that are offered."""
        options = (each for each in self.params if isinstance(each, click.Option) and not each.hidden)
        return [flag for option in options for flag in option.opts]

    def parse(self, words: Sequence[str]) -> click.Context:
        try:
            context = self.make_context(self.name, self._for_click(words))
            if context.args:
                raise click.UsageError(f"unrecognized arguments: {' '.join(context.args)}")
        except click.UsageError as error:
            raise BadInput(f"{self._explain(error)}\nSee `{self.name} --help`.") from None
        return context

    def help_text(self) -> str:
        return self.get_help(click.Context(self, info_name=self.name, **self.context_settings))

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write(f"\n{self.epilog}")  # as it is laid out

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem[str]]:
        return super().shell_complete(ctx, incomplete or "-")  # once every argument is given, only flags are left

    def _for_click(self, words: Sequence[str]) -> list[str]:
        """Click would take `--dir --json` for a folder's name, `-o=a` for `=a`, and refuse a mistake before `-h`."""
        options = (each for each in self.params if isinstance(each, click.Option) and not each.is_flag)
        with_value = {flag for option in options for flag in option.opts}
        end = words.index("--") if "--" in words else len(words)
        spelled = []
        for word, following in pairwise([*words[:end], "--"]):
            if word in _HELP.opts:
                return [word]
            if word in with_value and _looks_like_flag(following):
                raise click.UsageError(f"argument {word}: expected one argument")
            flag, equals, value = word.partition("=")
            spelled += [flag, value] if equals and flag in with_value else [word]
        return [*spelled, *words[end:]]

    def _explain(self, error: click.UsageError) -> str:
        if isinstance(error, click.NoSuchOption):
            return f"unrecognized arguments: {error.option_name}{suggestion(error.option_name, self.flags)}"
        if isinstance(error, click.BadParameter) and error.param:
            name = error.param.opts[-1] if isinstance(error.param, click.Option) else error.param.human_readable_name
            if isinstance(error, click.MissingParameter):
                return f"the following arguments are required: {name}"
            return f"argument {name}: {error.message}"
        return error.format_message()


def _looks_like_flag(word: str) -> bool:
    return word.startswith("-") and " " not in word and not re.fullmatch(r"-(\d*\.?\d+)?", word)


def suggestion(word: str, choices: Iterable[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word.lower(), list(choices), n=1, cutoff=0.7)
    return f"; did you mean `{close[0]}`?" if close else ""


def _show_help(context: click.Context, _option: click.Parameter, given: bool) -> None:
    if given and not context.resilient_parsing:
        print(context.get_help())
        raise SystemExit(0)


_HELP = click.Option(
    ["-h", "--help"], is_flag=True, is_eager=True, expose_value=False, callback=_show_help, help="show this help"
)
