"""Stands for a switch that is set by hand. Nothing is dialled: what would be sent is put to the engineer."""

from collections.abc import Iterator, Sequence

from roce_tui.model.command import Command, Instruction, Reply
from roce_tui.transport.operator import Operator


class ManualSession:
    alive = True
    simulated = False
    target = None

    def __init__(self, name: str, site: str, operator: Operator) -> None:
        self.name = name
        self.identity = f"by hand {site} {name}"
        self.commands_file = ""  # where the person finds what is to be applied
        self._operator = operator

    def read(self, commands: Sequence[Command]) -> list[Reply]:
        return [Reply(command, 1, "", "the switch is set by hand") for command in commands]

    def write(self, commands: Sequence[Command]) -> Iterator[Reply]:
        """Stops at the first instruction that is not ticked off. Other commands belong to the one before them."""
        where = f", from {self.commands_file}" if self.commands_file else ""
        tasks = {command: command.argv[0] + where for command in commands if isinstance(command, Instruction)}
        ticked = self._operator.checklist(self.name, list(tasks.values()))
        for command in commands:
            done = command not in tasks or tasks[command] in ticked
            if command in tasks:
                self._operator.transcript(self.name, "note", f"{'ticked' if done else 'not ticked'}: {tasks[command]}")
            yield Reply(command, 0 if done else 1, "", "" if done else "not ticked off")
            if not done:
                return

    def close(self) -> None:
        pass
