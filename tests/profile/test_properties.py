"""Seeded: any input is read or explained, and no text becomes a command or an escape."""

import random
import re
import subprocess
import unicodedata

import pytest

from roce_tui.errors import BadInput
from roce_tui.linux import dcb, ethtool, iproute, sysfs
from roce_tui.model.command import CliLine, Command
from roce_tui.nics.nvidia import mlnx_qos
from roce_tui.profile.load import InvalidProfile, anchored, parse_profile, read_profile, validate_profile
from roce_tui.profile.save import profile_text, save_profile
from roce_tui.switches.inspur import DIALECT
from roce_tui.text.redaction import without_secrets
from roce_tui.text.sanitize import printable
from tests.profile.samples import EXAMPLES, site

YAML = ["", "~", "keep", "on", "0", "-1", "3", "1:1", "9" * 30, "1.5", "²", "٣", "节点", "[]", "{}", "[[1]]", "[~]"]
YAML += [
    "{a: 1}",
    "{keep}",
    "[keep]",
    "&a",
    "*a",
    "<<",
    "!!binary",
    "? ",
    "- ",
    ": ",
    ",",
    "#",
    "|",
    ">",
    "'",
    '"',
    "\t",
]
YAML += ["\n", "\n---\n", "%", "\x00", "\x85", "\ufeff", r'"\e[2J"', r'"a\nb"', r'"\ud800"', "~x/y", "0.0.0.0/0", "qos"]
# Whatever a quoting mistake would run only leaves a file in the test's own folder.
HOSTILE = ["'", '"', "\\", " ", "\n", "\r", "\t", ";", "&&", "|", "?", "*", "~", "#", "$HOME", "a", "节", "%s", "\\c"]
HOSTILE += ["$(touch ran)", "`touch ran`", ";touch ran;", "\ntouch ran\n", ">ran", "{a,b}", "[red]", "\x03", "\x1a"]
HOSTILE += ["\x1b[2J", "\x1b]0;title\x07", "\x1b", "\x9b1m", "\x1bP", "\x08", "\x7f", "\x85", "\u2028", "\u202e"]


def hostile(seed, count):
    chance = random.Random(seed)
    return ["".join(chance.choices(HOSTILE, k=chance.randint(1, 4))) for _ in range(count)] + HOSTILE


def acted_on(text):
    """The characters that a terminal or a line reader does more with than show."""
    return {c for c in text if unicodedata.category(c) in ("Cc", "Zl", "Zp", "Cs") or c == "\u202e"}


def mutated(text, chance):
    pieces = re.findall(r"[\w./-]+|\{[^{}]*\}(?=\n\w)|\[.*?\]|\s+|.", text)
    words = [index for index, piece in enumerate(pieces) if len(piece.strip()) > 1 or piece.isalnum()]
    for _ in range(chance.randint(1, 2)):
        index = chance.choice(words) if chance.random() < 0.8 else chance.randrange(len(pieces))
        pieces[index] = chance.choice(YAML if chance.random() < 0.7 else pieces)
    return "".join(pieces)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_any_edit_is_read_or_explained(example, tmp_path):
    chance, valid, path = random.Random(1), 0, tmp_path / "site.yaml"
    for _ in range(150):
        text = mutated(example.read_text(encoding="utf-8").replace("-256]", "-003]"), chance)
        path.write_text(text, encoding="utf-8")
        try:
            profile = read_profile(path)
            anchored(profile, tmp_path)
        except BadInput as refused:
            assert not acted_on(str(refused)) - {"\n", "\t"}, text
            assert all(problem.line for problem in getattr(refused, "problems", [])), text
            continue
        valid += 1
        assert validate_profile(profile.as_data()) == parse_profile(profile_text(profile)) == profile, text
        renamed = profile.model_copy(update={"name": "renamed"})
        save_profile(renamed, path)
        assert read_profile(path) == renamed, text
    assert 3 < valid < 140


def sh(script, folder):
    ran = subprocess.run(["sh"], input=script.encode(), cwd=folder, capture_output=True, check=True)
    assert not (folder / "ran").exists()
    return ran.stdout.decode().split("\0")[:-1]


def test_text_stays_one_word_for_the_shell(tmp_path):
    commands = []
    for text in hostile(2, 200):
        commands += [*mlnx_qos.set_pfc(text, [3]), *dcb.set_ets(text, {"classes": [0], "shares": [text]})]
        commands += [ethtool.show_pause(text), iproute.add_vlan(text, text, 1), sysfs.grep(text)]
    script = "".join(f"printf '%s\\0' {command.words}\n" for command in commands)
    assert sh(script, tmp_path) == [word for command in commands for word in command.argv]


def test_a_command_as_shown_gives_its_input_unchanged(tmp_path):
    inputs = [f"{text}\n" for text in hostile(3, 100)]
    assert sh("".join(f"{Command(('cat',), stdin=text)}; printf '\\0'\n" for text in inputs), tmp_path) == inputs


def test_text_is_refused_or_stays_one_switch_line():
    accepted = []
    for text in hostile(4, 500):
        try:
            accepted.append(str(CliLine(("description", text))))
        except ValueError:
            continue
    assert len(accepted) > 20
    assert [line for line in accepted if acted_on(line) or set(line) & set(";?")] == []


@pytest.mark.parametrize("key", ["context", "command", "undo"])
def test_a_switch_line_in_a_valid_profile_is_one_command(key):
    data, lines = site().as_data(), []
    for text in hostile(5, 150):
        data["switches"][0]["extra"] = [{"context": "vlan 1", "command": "a", "undo": "no a", key: f"a{text}"}]
        try:
            extra = validate_profile(data).switches[0].extra[0]
        except InvalidProfile:
            continue
        lines += map(str, DIALECT.block(extra.context, extra.command, extra.undo))
    assert len(lines) > 40
    assert [line for line in lines if acted_on(line) or re.search(r"[;?|`]|&&|\$\(|\\$", line)] == []


def test_printable_leaves_nothing_for_a_terminal_to_act_on():
    every = "".join(map(chr, range(0xE000)))
    for text in [every, *hostile(6, 2000)]:
        assert acted_on(printable(text)) <= {"\n", "\t"}
    assert printable("\x1b[31m节点\x1b[0m\t[ok]\r\n") == "节点\t[ok]\n"


@pytest.mark.parametrize("line", ["username a password 0 x9z", "snmp-server community x9z ro", "psk=x9z", "key\tx9z"])
def test_secrets_in_switch_lines_are_hidden(line):
    assert "x9z" not in without_secrets(line)
