"""A switch with a command line of its own, and one login's way through its modes."""

from __future__ import annotations

from typing import Any, Generic, NamedTuple, TypeVar

from roce_tui.simulator.model import Refused
from roce_tui.simulator.switches.base import SimulatedSwitch
from roce_tui.simulator.switches.cli.dialect import Dialect
from roce_tui.simulator.switches.cli.section import Section
from roce_tui.simulator.switches.cli.table import Form, Match, Problem


class CliSwitch(SimulatedSwitch):
    dialect: Dialect
    running: Section  # unless its `Cli` overrides `open_sections`

    def cli(self) -> Cli[Any]:
        return Cli(self)

    def prompt(self, mode: str, level: str) -> str:
        template = self.dialect.mode_prompt if mode else self.dialect.top_prompt
        return template.format(host=self.name_in_prompt(), mode=mode, level=level)

    def name_in_prompt(self) -> str:
        return "switch"

    def question(self, mode: str, line: str) -> str:
        """What the switch asks before it runs this line, if anything. It then runs only if the answer is yes."""
        return ""


S_co = TypeVar("S_co", bound=CliSwitch, covariant=True)


class Frame(NamedTuple):
    mode: str  # its name in the dialect
    label: str  # in the prompt
    header: str  # of its section, under that of the frame before


class Cli(Generic[S_co]):
    """Runs one login's lines by its switch's dialect."""

    def __init__(self, switch: S_co) -> None:
        self.switch, self.dialect = switch, switch.dialect
        self.frames = [Frame("exec", "", "")]
        self.words: list[str] = []  # of the line that is running, with keywords in full
        self.form: Form = "text"

    @property
    def mode(self) -> str:
        """As the prompt shows it; empty at the top."""
        return self.dialect.mode_format.format(self.frames[-1].label) if len(self.frames) > 1 else ""

    @property
    def negated(self) -> bool:
        return self.words[0] == self.dialect.negation

    @property
    def config(self) -> Section:
        """What this login's lines change."""
        return self.switch.running

    @property
    def section(self) -> Section:
        section = self.config
        for frame in self.frames:
            section = section.open(frame.header) if frame.header else section
        return section

    def open_sections(self) -> list[Section]:
        """Those that a line here changes: several where the mode is for a range of ports."""
        return [self.section]

    def enter(self, mode: str, header: str = "", *names: object) -> None:
        label = self.dialect.modes[mode].format(*names, parent=self.frames[-1].label)
        self.frames.append(Frame(mode, label, header))
        self.open_sections()

    def run(self, line: str) -> str:
        """Raises Refused with the error text."""
        dialect, words = self.dialect, self._take_pipe(line).split()
        if not words or (dialect.comment and words[0].startswith(dialect.comment)):
            return ""
        if self.mode and words in ([dialect.exit], [dialect.end]):
            self.frames = self.frames[:-1] if words == [dialect.exit] else self.frames[:1]
            return ""
        problem: Problem = "invalid"
        outermost = 1 if dialect.tries_outer_modes else len(self.frames)
        for depth in range(len(self.frames), outermost - 1, -1):
            found = dialect.commands.match(self.frames[depth - 1].mode, words, dialect.abbreviates)
            if isinstance(found, Match):
                return self._run_at(depth, found)
            if problem == "invalid":
                problem = found
        return self.run_unlisted(" ".join(words), problem)

    def run_unlisted(self, line: str, problem: Problem) -> str:
        raise self.dialect.refusal(problem)

    def help(self, typed: str) -> str:
        dialect, words = self.dialect, typed.split()
        begun = words.pop() if words and not typed.endswith(" ") else ""
        following = dialect.commands.next_words(self.frames[-1].mode, words, dialect.abbreviates)
        lines = [f"  {word}" for word in following if word.startswith(begun)]
        return "\n".join(lines) or dialect.no_help or dialect.errors["invalid"]

    def _take_pipe(self, line: str) -> str:
        text, piped, pipe = line.partition(" | ")
        if not piped or not self.dialect.pipes:
            self.form = "text"
            return line
        if pipe not in self.dialect.pipes or not text.startswith(self.dialect.show):
            raise self.dialect.refusal()
        self.form = self.dialect.pipes[pipe]
        return text

    def _run_at(self, depth: int, match: Match) -> str:
        """A line of an outer mode leaves the inner ones, unless it is refused or is of the top mode, as `show` is."""
        before, self.frames = self.frames, self.frames[:depth]
        self.words = list(map(str, match.values))
        try:
            output = match.handler(self, *match.arguments)
        except Refused:
            self.frames = before
            raise
        if len(self.frames) == 1:
            self.frames = before
        return output or ""
