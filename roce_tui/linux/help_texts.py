"""Whether an installed program has the options that a command gives it."""

import re
from dataclasses import dataclass
from typing import Literal

from roce_tui.model.command import Command, Reply, RunCommand, command

NOT_INSTALLED = 127
_PERFTEST = re.compile(r"ib_(send|write|read)_(bw|lat)")
_HELP_FLAGS = {"mlnx_qos": "--help", "ping": "-h", "ethtool": "-h"}
# getopt's words, in glibc, musl and BusyBox, and those of Python's optparse.
_NO_SUCH_OPTION = r"(?i)(?:unrecognized|invalid|illegal|unknown|no such) option\b[-: '`\"]*{}(?![\w-])"
_DCB_WORD = re.compile(r"[a-z]+(-[a-z]+)*")


@dataclass(frozen=True)
class Use:
    program: str
    help: Command
    options: frozenset[str]


@dataclass(frozen=True)
class OptionSupport:
    """`unlisted` is only a doubt, since a help text may leave out what the program takes."""

    state: Literal["listed", "taken", "unlisted", "refused", "help-unread", "not-installed"]
    reply: Reply


def use_of(sent: Command) -> Use | None:
    """None for a program whose help is not known. perftest is found behind `timeout` and `stdbuf`."""
    start = next((at for at, word in enumerate(sent.argv) if _PERFTEST.fullmatch(word)), 0)
    program, *words = sent.argv[start if sent.argv[0] == "timeout" else 0 :]
    if program == "dcb":
        keywords = filter(_DCB_WORD.fullmatch, words[words.index("dev") + 2 :] if "dev" in words else ())
        return Use(program, command("dcb", words[0], "help"), frozenset([words[1], *keywords]))
    if flag := "--help" if _PERFTEST.fullmatch(program) else _HELP_FLAGS.get(program):
        options = (re.match(r"--[A-Za-z][\w-]*|-[A-Za-z]", word) for word in words)
        return Use(program, command(program, flag), frozenset(option[0] for option in options if option))
    return None


def check(use: Use, option: str, ask: RunCommand) -> OptionSupport:
    """An option that the help lacks is tried, with nothing to act on. Only the program's own refusal counts."""
    shown = ask(use.help)
    text = f"{shown.output}\n{shown.errors}"
    if shown.status == NOT_INSTALLED and "not found" in text:
        return OptionSupport("not-installed", shown)
    if use.program == "dcb" and f'Object "{use.help.argv[1]}" is unknown' in text:
        return OptionSupport("refused", shown)
    if "usage" not in text.lower():
        return OptionSupport("help-unread", shown)
    if _lists(text, option):
        return OptionSupport("listed", shown)
    if use.program in ("dcb", "ethtool"):  # they have no way to try an option that is sure to change nothing
        return OptionSupport("unlisted", shown)
    flag = use.help.argv[1]
    tried = ask(command(use.program, option, flag, flag))  # the first may be taken for the option's value
    refusal = re.search(_NO_SUCH_OPTION.format(re.escape(option.lstrip("-"))), f"{tried.output}\n{tried.errors}")
    return OptionSupport("refused" if refusal else "taken", tried)


def _lists(text: str, option: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(option)}(?![\w-])", text))


def remedy(program: str) -> str:
    if _PERFTEST.fullmatch(program):
        return "Install a newer perftest, or remove the option from `test` in the profile if it is set there."
    return {
        "mlnx_qos": "Install a newer mlnx-tools package, or set this to `keep` in the profile.",
        "ping": "Install the ping of iputils (the package iputils-ping, or iputils).",
        "dcb": "Install iproute2 5.12 or later.",
    }.get(program, f"Install a newer {program}.")
