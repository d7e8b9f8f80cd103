"""Shell completion. The scripts know no command: at each Tab they ask `roce-tui --complete`, which reads the grammar.

The answer is `files`, `folders`, or `words` and then a line for each, with a tab before its description.
"""

import re
from argparse import Action
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from roce_tui.cli.arguments import CONSENTS, offered, parser_of
from roce_tui.cli.help_text import COMMANDS
from roce_tui.errors import RoceError

SCRIPTS = {
    "bash": r"""_roce_tui() {
    local kind word rest
    COMPREPLY=()
    {
        read -r kind
        while read -r word rest; do COMPREPLY+=("$word"); done
    } < <(roce-tui --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
    case $kind in
        files) compopt -o default 2>/dev/null ;;
        folders) compopt -o dirnames 2>/dev/null ;;
    esac
    return 0
}
if type compopt >/dev/null 2>&1; then
    complete -F _roce_tui roce-tui
else  # bash 3, as on macOS
    complete -o default -F _roce_tui roce-tui
fi
""",
    "zsh": r"""_roce_tui() {
    local -a lines found
    lines=("${(@f)$(roce-tui --complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)}")
    case $lines[1] in
        files) compset -P '--*='; _files ;;
        folders) compset -P '--*='; _files -/ ;;
        words)
            found=("${(@)${(@)lines[2,-1]//:/\\:}/$'\t'/:}")
            _describe roce-tui found ;;
    esac
}
compdef _roce_tui roce-tui
""",
    "fish": r"""function __roce_tui_complete
    set -l before (commandline -opc)
    set -e before[1]
    set -l word (commandline -ct)
    set -l lines (roce-tui --complete $before "$word" 2>/dev/null)
    switch "$lines[1]"
        case files
            __fish_complete_path "$word"
        case folders
            __fish_complete_directories "$word"
        case words
            set -e lines[1]
            string join \n -- $lines
    end
end
complete -c roce-tui -f -a '(__roce_tui_complete)'
""",
}
_PLAIN = re.compile(r"[\w.,:=+@-]+")  # needs no quoting in any of them


def answer(typed: Sequence[str]) -> str:
    """`typed` follows the program's name, and ends with the word under the cursor."""
    *before, word = typed or [""]
    before, word = [each for each in before if each != "="], "" if word == "=" else word  # bash splits --flag=value
    command = next((each for each in before if not each.startswith("-")), None)
    if command in COMMANDS:
        before.remove(command)
    else:
        command = None
    parser = parser_of(command)
    flags = {flag: action for action in parser._actions for flag in action.option_strings}
    given, waiting = [], None
    for each in before:
        if not waiting and (each == "-" or not each.startswith("-")):
            given.append(each)
        waiting = flags[each] if not waiting and each in flags and flags[each].nargs != 0 else None

    head = ""
    if not waiting and "=" in word and (waiting := flags.get(word.partition("=")[0])):
        head = word[: word.index("=") + 1]
    places = [action for action in parser._actions if not action.option_strings]
    place = next((each for at, each in enumerate(places) if at == len(given) or each.nargs == "+"), None)
    if not waiting and (word.startswith("-") or not place):
        return _words(word, {flag: each.help or "" for each in offered(parser) for flag in each.option_strings})
    action = waiting or place
    assert action
    if not command and not before:
        summaries = {name: entry.summary for name, entry in COMMANDS.items()}
        profiles = {path.name: "profile" for ending in ("yaml", "yml") for path in Path().glob(f"*.{ending}")}
        return _words(word, summaries | profiles, otherwise="files")
    values = list(_values(action, command, given))
    if str(action.metavar).endswith(",..."):
        listed = word[len(head) :].split(",")[:-1]
        head += "".join(f"{each}," for each in listed)
        values = [value for value in values if value not in listed]
    paths = "folders" if action.dest == "dir" else "files" if action.type is Path else "words"
    if "FILE" in str(action.metavar):
        paths, values = "files", values if word[:1].isdecimal() else []
    return _words(word, {head + value: "" for value in values}, otherwise=paths)


def _words(start: str, described: dict[str, str], otherwise: str = "words") -> str:
    fitting = [word for word in described if word.startswith(start) and _PLAIN.fullmatch(word)]
    lines = [f"{word}\t{described[word]}".rstrip() for word in fitting]
    return "\n".join(["words", *lines]) if lines else otherwise


def _values(action: Action, command: str | None, given: list[str]) -> Iterable[str]:
    """Only steps, faults and devices are worth the time that loading the engine takes."""
    match action.dest:
        case "allow":
            return (*CONSENTS, "all")
        case "topic":
            return COMMANDS
        case "run" | "source":
            from roce_tui.storage.data_dir import data_home

            return sorted(path.parent.name for path in data_home().glob("runs/*/journal.jsonl"))
        case "steps":
            from roce_tui.steps.catalog import BY_NAME

            return [*BY_NAME, *["traffic"] * (command == "replay")]
        case "fault":
            from roce_tui.simulator.faults import FAULTS, SUBNET_FAULTS

            return FAULTS | SUBNET_FAULTS
        case "as_found":
            from roce_tui.simulator.conditions import CONDITIONS, SWITCH_CONDITIONS

            return [*CONDITIONS, *SWITCH_CONDITIONS]
        case "limit" if given:
            from roce_tui.profile.load import read_profile

            with suppress(RoceError):
                return [device.name for device in read_profile(Path(given[-1]).expanduser()).devices]
    return action.choices or ()
