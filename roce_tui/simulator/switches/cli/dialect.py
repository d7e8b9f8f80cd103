"""All that differs between the command lines of two platforms."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from roce_tui.simulator.model import Refused
from roce_tui.simulator.switches.cli.table import CommandTable, Form, Problem


@dataclass(frozen=True)
class Dialect:
    """The defaults are those of Cisco's IOS, which most platforms copy. The top mode is always named `exec`."""

    commands: CommandTable
    # Each mode's part of the prompt. `{parent}` is that of the mode around it; `{0}` is from the line that entered it.
    modes: Mapping[str, str]
    errors: Mapping[Problem, str]
    mode_format: str = "({})"
    top_prompt: str = "{host}{level}"
    mode_prompt: str = "{host}{mode}{level}"
    after_prompt: str = " "
    exit: str = "exit"  # leaves one mode, or logs out
    end: str = "end"  # leaves all modes
    negation: str = "no"
    comment: str = "!"
    abbreviates: bool = True  # a keyword may be cut short
    tries_outer_modes: bool = True  # for a line that the present mode lacks
    show: str = "sh"  # how a line that takes a pipe begins
    pipes: Mapping[str, Form] = field(default_factory=dict)  # with the form of output that each asks for
    pager: str = " --More-- "
    no_help: str = ""  # where it is not the error for an invalid line
    read_only_words: tuple[str, ...] = ("sh", "sho", "show", "terminal")  # a read-only login's lines begin with these
    denied: str = "% Permission denied"  # for its other lines; `{}` is the line

    def refusal(self, problem: Problem = "invalid") -> Refused:
        return Refused(self.errors[problem])
