"""A simulated switch behind SSH: its own command line, or the shell of a Linux machine."""

import shlex

import paramiko

from roce_tui.simulator.fabric import Fabric
from roce_tui.simulator.model import Host
from roce_tui.simulator.server import Serve
from roce_tui.simulator.shell import Shell
from roce_tui.simulator.switches.accounts import Account
from roce_tui.simulator.switches.base import SimulatedSwitch
from roce_tui.simulator.switches.cli.engine import CliSwitch
from roce_tui.simulator.terminal import CliQuirks, Terminal


def serving(fabric: Fabric, switch: SimulatedSwitch, quirks: CliQuirks, account: Account) -> Serve:
    machine = Host(switch.name, fabric, ofed=False, is_reachable=lambda: quirks.is_reachable())
    machine.interfere = lambda line: quirks.interfere(line)

    def execute(_machine: Host, argv: list[str], stdin: str) -> str:
        return quirks.rewrite(shlex.join(argv), switch.execute(argv, stdin))

    def serve(channel: paramiko.Channel, command: str | None) -> None:
        if isinstance(switch, CliSwitch):
            if command is None:
                Terminal(fabric, switch, quirks, channel.recv, channel.sendall).serve()
            else:
                channel.sendall(b"% Invalid command\r\n")
        elif command is None:
            channel.sendall(f"{switch.banner}\r\n{switch.linux_prompt.format(switch.name)} ".encode())
            channel.recv(1)
        else:
            Shell(machine, channel, execute, account.may_sudo).serve(command)

    return serve
