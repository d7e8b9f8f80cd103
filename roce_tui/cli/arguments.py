"""The command line's grammar. It imports nothing heavy, so that `--help` and the first screen are quick."""

import argparse
import re
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from roce_tui.cli.help_text import COMMANDS, WIDTH, description, examples, overview
from roce_tui.errors import BadInput

CONSENTS = ("reboot", "irreversible", "switch-wide", "busy", "lock-out", "conflict", "unverified", "stress", "firewall")
SWITCHES = ("inspur", "nxos", "eos", "cumulus", "sonic")
SHELLS = ("bash", "zsh", "fish")
NICS = ("cx3pro", "cx5", "cx6", "cx6dx", "cx7", "bf3")


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        layout = partial(argparse.RawDescriptionHelpFormatter, width=WIDTH, max_help_position=24)
        super().__init__(formatter_class=layout, add_help=False, **options)
        self.add_argument("-h", "--help", action="help", help="show this help")

    def error(self, message: str) -> NoReturn:
        if unknown := re.match(r"unrecognized arguments:.*? (--[\w-]+)", message):
            message += _suggestion(unknown[1], [flag for each in offered(self) for flag in each.option_strings])
        raise BadInput(f"{message}\nSee `{self.prog} --help`.")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from importlib.metadata import version  # slow, and completion parses at every Tab

        print(f"roce-tui {version('roce-tui')}")
        parser.exit()


def offered(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    return [action for action in parser._actions if action.help != argparse.SUPPRESS]


def _suggestion(word: str, choices: Iterable[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word.lower(), list(choices), n=1, cutoff=0.7)
    return f"; did you mean `{close[0]}`?" if close else ""


def _names(text: str) -> list[str]:
    """A comma inside brackets, as in gpu[1-4,9], separates nothing."""
    names = [name.strip() for name in re.split(r",(?![^\[]*\])", text) if name.strip()]
    if not names:
        raise argparse.ArgumentTypeError("give at least one name")
    return names


def _consents(text: str) -> list[str]:
    kinds = _names(text.lower())
    for kind in kinds:
        if kind not in (*CONSENTS, "all"):
            raise argparse.ArgumentTypeError(f"{kind!r} is not one of {', '.join(CONSENTS)}, all")
    return list(CONSENTS) if "all" in kinds else kinds


def _positive(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _count(text: str) -> int:
    return 0 if text == "0" else _positive(text)


def parse(argv: Sequence[str]) -> argparse.Namespace:
    words = [word for word in argv if not word.startswith("-")]
    if words and words[0] in COMMANDS:
        rest = list(argv)
        rest.remove(words[0])
        return parser_of(words[0]).parse_args(rest, argparse.Namespace(command=words[0]))
    if words and not Path(words[0]).exists() and not re.search(r"[./]", words[0]):
        raise BadInput(f"{words[0]!r} is neither a command nor a file{_the_commands(words[0])}")
    return parser_of(None).parse_args(argv, argparse.Namespace(command=None, json=False))


def _the_commands(word: str) -> str:
    return _suggestion(word, COMMANDS) or f". The commands are: {', '.join(COMMANDS)}"


def parser_of(name: str | None) -> argparse.ArgumentParser:
    """A command's, or the wizard's."""
    if name is None:
        return _wizard_parser()
    if name not in COMMANDS:
        raise BadInput(f"there is no command {name!r}{_the_commands(name)}")
    parser = _Parser(prog=f"roce-tui {name}", description=description(name), epilog=examples(name), allow_abbrev=False)
    parser.set_defaults(json=False, yes=False, allow=[], steps=None, limit=None, verbose=False)
    add = parser.add_argument
    if name == "help":
        add("topic", nargs="?", metavar="COMMAND", help="default: the list of commands")
    elif name == "completion":
        add("shell", type=str.lower, choices=SHELLS, help="the shell to complete in")
    elif name == "lab":
        _lab_options(parser)
    else:
        _own_options(parser, name)
        if name not in ("validate", "schema", "runs", "report", "diagnose", "import", "share"):
            _device_options(parser, name)
        as_json = "print one JSON object; progress goes to standard error"
        add("--json", action="store_true", help=argparse.SUPPRESS if name == "schema" else as_json)
    return parser


def _wizard_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="roce-tui",
        usage="roce-tui [--demo] [PROFILE]\n       roce-tui COMMAND [OPTIONS]",
        description="Commissions a RoCE v2 or InfiniBand network. With no command, opens the wizard.",
        epilog=overview(),
    )
    parser.add_argument("profile", nargs="?", type=Path, metavar="PROFILE", help="the site's YAML file")
    parser.add_argument("--demo", action="store_true", help="practise on a simulated fabric, or a twin of PROFILE")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version")
    return parser


def _own_options(parser: argparse.ArgumentParser, name: str) -> None:
    add = parser.add_argument
    if name == "export":
        add("target", type=str.lower, choices=["ansible"], help="what the files are for")
        add("--dir", type=Path, required=True, help="where they are written")
    if name == "diagnose":
        add("files", nargs="+", metavar="FILE", help="terminal output; - is standard input")
    elif name == "import":
        add("sheet", type=Path, metavar="FILE", help="CSV or xlsx, with a row for each cable; - is standard input")
        add("--base", type=Path, metavar="PROFILE", help="keep this profile's QoS, tests, logins and switch commands")
        add("--name", help="the site's name (default: the file's)")
        add("--sheet", dest="tab", metavar="NAME", help="which sheet of a workbook, where several could be meant")
    elif name == "share":
        add("source", nargs="?", metavar="RUN|FILE", help="default: the latest run; - is standard input")
        add("--profile", type=Path, help="include this profile, and replace its names too")
        add("--hide", type=_names, action="extend", default=[], metavar="WORD,...", help="also replace these words")
        add("-o", "--output", type=Path, metavar="FILE", help="a new file (default: roce-tui-shared.txt)")
    elif name in ("resume", "rollback", "report"):
        add("run", nargs="?", metavar="RUN", help="an id from `roce-tui runs` (default: the latest that applies)")
    elif name not in ("schema", "runs"):
        add("profile", type=Path, metavar="PROFILE", help="the site's YAML file")
    if name in ("resume", "rollback"):
        add("--profile", type=Path, help="take the switches' prompts, corrections and answers from this profile")
    if name in ("report", "replay"):
        add("--dir", type=Path, help="where the report is written (default: the run's own folder)")
        add("--lang", type=str.lower, choices=["en", "zh"], default="en", help="the report's language (default: en)")
    if name == "replay":
        add("--no-preflight", action="store_true", help="begin although something may stop the run half way")
    if name == "plan":
        add("--dir", type=Path, help="also write the switches' commands and DMS's requests, with their undo, here")
    if name == "cabling":
        add("--write", action="store_true", help="put what was found into PROFILE")
    if name == "watch":
        add("--seconds", type=_positive, metavar="N", help="stop after this long (default: never; with --json, 5)")


def _device_options(parser: argparse.ArgumentParser, name: str) -> None:
    add = parser.add_argument
    add("--limit", type=_names, metavar="NAME,...", help="only these devices; also ranges, such as 'gpu[1-4,9]'")
    if name not in ("cabling", "adopt", "export"):
        # `test` and `watch` have no steps. They accept the flag so that a script can give every command the same.
        steps = argparse.SUPPRESS if name in ("test", "watch") else "only these steps, such as nic-qos,switch-qos"
        add("--steps", type=_names, metavar="NAME,...", help=steps)
    if name in ("apply", "test", "replay", "resume", "rollback"):
        unasked = {"test": "sending traffic", "replay": "ordinary, reversible changes or traffic"}
        add("-y", "--yes", action="store_true", help=f"do not ask before {unasked.get(name, 'ordinary changes')}")
        kinds = f"consent to what --yes does not cover: {', '.join(CONSENTS)} or all"
        add("--allow", type=_consents, action="extend", metavar="KIND,...", help=kinds)
    if name in ("apply", "replay", "resume"):
        add("--canary", type=_count, metavar="N", help="hosts that go first, in place of the profile's rollout.canary")
        add("--batch", type=_positive, metavar="N", help="hosts in each later batch")
        add("--max-failures", type=_count, metavar="N", help="with more failed hosts, no further batch begins")
    add("--parallel", type=_positive, metavar="N", help="devices at once (default: the profile's, or 32)")
    add("-v", "--verbose", action="store_true", help="show every command and reply on standard error")


def _lab_options(parser: argparse.ArgumentParser) -> None:
    def choice(flag: str, metavar: str, choices: Sequence[str], usual: str, default: str | None = None) -> None:
        text = f"{', '.join(choices)} (default: {usual})"
        add(flag, type=str.lower, choices=choices, default=default, metavar=metavar, help=text)

    add = parser.add_argument
    add("--dir", type=Path, required=True, help="where profile.yaml and its keys are written")
    add("--hosts", type=_positive, default=2, metavar="N", help="how many hosts (default: 2)")
    choice("--switch", "PLATFORM", SWITCHES, "inspur, or with --from as the profile says")
    choice("--nic", "MODEL", NICS, "cx6, or cx6dx for a profile that asks for ZTR-CC")
    choice("--stack", "DRIVERS", ["ofed", "inbox"], "ofed", "ofed")
    choice("--fabric", "KIND", ["ethernet", "infiniband"], "ethernet")
    fault = "start commissioned, but for this finding, such as pfc-off; may be repeated"
    add("--fault", type=str.lower, action="append", default=[], metavar="ID", help=fault)
    condition = "give hosts or switches a condition that healthy ones have, such as firewall; may be repeated"
    add("--as-found", type=str.lower, action="append", default=[], metavar="NAME", help=condition)
    add("--from", dest="twin", type=Path, metavar="PROFILE", help="simulate this profile's devices; none is contacted")
