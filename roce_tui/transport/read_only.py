"""Sessions to a switch with `access: read-only`. Whoever holds one can send it nothing that changes it."""

import re
from collections.abc import Iterator, Sequence

from roce_tui.errors import DeviceError
from roce_tui.i18n import _
from roce_tui.model.command import CliLine, Command, Replies, Reply
from roce_tui.profile.schema import Login, Switch
from roce_tui.transport.cli_session import SwitchSession
from roce_tui.transport.host_session import Stream
from roce_tui.transport.linux_switch import LinuxSwitchSession
from roce_tui.transport.operator import Operator
from roce_tui.transport.ssh import Connector

_HELD_BACK = _("not sent, because the profile has `access: read-only`, and this is not known to be a read")


class ReadOnly(DeviceError):
    def __init__(self, device: str) -> None:
        advice = _("ask the network team, or set `access: manage`")
        super().__init__(device, f"has `access: read-only`, so only commands that read are sent; {advice}")


class ReadOnlyCli(SwitchSession):
    def read(self, commands: Sequence[Command]) -> list[Reply]:
        allowed = [line for line in commands if self._is_read(line)]
        return _in_order(commands, super().read(allowed), self.name, self._operator)

    def write(self, commands: Sequence[Command]) -> Iterator[Reply]:
        raise ReadOnly(self.name)

    def type(self, line: str) -> Reply:
        if not self.dialect.only_reads(line):
            raise ReadOnly(self.name)
        return super().type(line)

    def _is_read(self, line: Command) -> bool:
        if not isinstance(line, CliLine) or line.configures or line.enters:
            return False
        return self.dialect.only_reads(str(line)) or str(line) in self.dialect.setup


class ReadOnlyShell(LinuxSwitchSession):
    """Runs as the login's own user, with no sudo."""

    as_root = False

    def __init__(
        self, switch: Switch, login: Login, connector: Connector, operator: Operator, reads: re.Pattern[str]
    ) -> None:
        self._reads = reads
        super().__init__(switch, login, connector, operator)

    def read(self, commands: Sequence[Command]) -> list[Reply]:
        allowed = [line for line in commands if not line.stdin and self._reads.fullmatch(" ".join(line.argv))]
        return _in_order(commands, super().read(allowed), self.name, self._operator)

    def write(self, commands: Sequence[Command]) -> Iterator[Reply]:
        raise ReadOnly(self.name)

    def write_and_read(self, writes: Sequence[Command], reads: Sequence[Command]) -> tuple[list[Reply], Replies]:
        raise ReadOnly(self.name)

    def stream(self, command: Command) -> Stream:
        raise ReadOnly(self.name)


def _in_order(asked: Sequence[Command], replies: Sequence[Reply], device: str, operator: Operator) -> list[Reply]:
    """What was held back fails, so that its fact is unread and the other facts still count."""
    answered = {reply.command: reply for reply in replies}
    for line in asked:
        if line not in answered:
            operator.transcript(device, "note", f"`{line}` was {_HELD_BACK}")
    return [answered.get(line) or Reply(line, 126, "", _HELD_BACK) for line in asked]
