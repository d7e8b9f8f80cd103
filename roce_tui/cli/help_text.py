"""What `--help` says of each command."""

from textwrap import fill
from typing import NamedTuple

WIDTH = 79


class HelpEntry(NamedTuple):
    summary: str
    more: str
    examples: tuple[str, ...]


def _entry(summary: str, more: str, *examples: str) -> HelpEntry:
    return HelpEntry(summary, more, examples)


_GROUPS = {
    "describe a site": {
        "validate": _entry("check a profile offline", "", "validate site.yaml"),
        "import": _entry(
            "make a profile from a cabling sheet",
            "It goes to standard output.",
            "import cables.csv --base policy.yaml > site.yaml",
        ),
        "adopt": _entry(
            "make a profile from the settings that the devices have now",
            "PROFILE names the devices, and is not changed. The result goes to standard output.",
            "adopt site.yaml > as-found.yaml",
        ),
        "cabling": _entry(
            "find the switch port of each NIC, from LLDP or the MAC tables", "", "cabling site.yaml --write"
        ),
        "schema": _entry("print the JSON Schema of a profile", "", "schema > profile.schema.json"),
    },
    "commission it": {
        "plan": _entry(
            "show the changes with their commands; changes nothing",
            "",
            "plan site.yaml",
            "plan site.yaml --limit node1 --steps nic-qos",
        ),
        "preflight": _entry(
            "list everything that would stop replay; changes nothing",
            "It exits 0 if nothing would.",
            "preflight site.yaml",
        ),
        "apply": _entry(
            "make the changes and read them back",
            "It shows them and asks first. `roce-tui rollback` undoes them.",
            "apply site.yaml",
            "apply site.yaml --yes --allow switch-wide",
        ),
        "test": _entry(
            "run traffic, and give findings and the verdict",
            "The traffic fills each link.",
            "test site.yaml --limit node1,node2,sw1",
        ),
        "replay": _entry("apply, test and write the report in one run", "", "replay site.yaml --yes --dir handover"),
        "report": _entry("write a run's handover report", "", "report --dir handover"),
        "export": _entry(
            "write an inventory and a playbook for Ansible or AWX", "", "export ansible site.yaml --dir fleet"
        ),
    },
    "find a fault": {
        "check": _entry(
            "audit for drift and faults; changes nothing, sends no traffic",
            "It exits 1 if there is drift or an error.",
            "check site.yaml",
        ),
        "watch": _entry("show the live counters of whatever traffic is running", "", "watch site.yaml"),
        "diagnose": _entry(
            "give findings from pasted terminal output; needs no device",
            "It reads mlnx_qos, ethtool, show_gids, perftest and other host tools.",
            "diagnose node1.txt node2.txt",
        ),
        "share": _entry(
            "write a transcript with names, addresses and secrets replaced",
            "It sends nothing. Free text can still hold a name or a secret, so read the file before you send it. "
            "`plan` and `check` store no run: save what they print with -v, and share that.",
            "share --hide acme",
            "check site.yaml -v > check.log 2>&1",
            "share check.log --profile site.yaml",
        ),
    },
    "go back": {
        "runs": _entry("list the stored runs", "They are in your data directory, or in $ROCE_TUI_HOME.", "runs"),
        "resume": _entry("finish a run that was cut short", "It uses the profile that the run stored.", "resume"),
        "rollback": _entry(
            "undo a run",
            "It shows what it would undo and asks first.",
            "rollback",
            "rollback 20260105-091500-3fa2 --steps nic-qos",
        ),
    },
    "learn": {
        "lab": _entry(
            "serve a simulated fabric on loopback until interrupted",
            "Use DIR/profile.yaml from another terminal.",
            "lab --dir practice",
            "lab --dir practice --switch eos --fault pfc-mismatch",
        ),
        "completion": _entry(
            "print the script that completes commands in your shell",
            "",
            "completion bash > ~/.roce-tui.bash   # source it in ~/.bashrc",
            "completion zsh > ~/.roce-tui.zsh     # source it after compinit",
            "completion fish > ~/.config/fish/completions/roce-tui.fish",
        ),
        "help": _entry("explain a command", "", "help apply"),
    },
}
COMMANDS = {name: entry for group in _GROUPS.values() for name, entry in group.items()}
_CLOSING = """\
examples:
  roce-tui --demo                  try the wizard, with no hardware
  roce-tui plan site.yaml          see what would change
  roce-tui replay site.yaml        commission, prove and report

exit codes: 0 as required, 1 not so, 2 bad input or no consent, 3 unreachable"""


def overview() -> str:
    groups = [
        "\n".join([f"{title}:", *(f"  {name:12}{entry.summary}" for name, entry in group.items())])
        for title, group in _GROUPS.items()
    ]
    return "\n\n".join([*groups, _CLOSING])


def description(name: str) -> str:
    summary, more, _ = COMMANDS[name]
    return fill(f"{summary[0].upper()}{summary[1:]}. {more}", WIDTH)


def examples(name: str) -> str:
    return "\n".join(["examples:", *(f"  roce-tui {line}" for line in COMMANDS[name].examples)])
