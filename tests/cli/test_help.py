import re
import shlex
import subprocess
import sys

import click
import pytest

from roce_tui.cli.commands import COMMANDS, WIZARD, parse
from roce_tui.cli.main import main


@pytest.mark.parametrize("command", [None, *COMMANDS])
def test_every_help_is_whole_and_fits(command, capsys):
    words = [command] if command else []
    with pytest.raises(SystemExit, match="0"):
        main([*words, "--help"])
    text = capsys.readouterr().out
    assert max(map(len, text.splitlines())) < 80
    assert all(each.help or each.hidden for each in COMMANDS.get(command, WIZARD).params)
    assert main(["help", *words]) == 0
    assert capsys.readouterr().out == text
    examples = re.findall(r"(?m)^  roce-tui (.*?)(?: >.*|  .*)?$", text)
    assert examples
    assert all(isinstance(parse(shlex.split(example)), click.Context) for example in examples)


@pytest.mark.parametrize(
    ("words", "meant"),
    [("aply", "apply"), ("help rolback", "rollback"), ("Plan", "plan"), ("plan site.yaml --limt a", "--limit")],
)
def test_a_slip_gets_a_suggestion(words, meant, capsys):
    assert main(words.split()) == 2
    assert f"did you mean `{meant}`?" in capsys.readouterr().err


@pytest.mark.parametrize("words", ["test site.yaml --steps ip", "watch site.yaml --steps ip", "schema --json"])
def test_a_flag_with_no_effect_is_accepted_and_not_offered(words):
    command, flag = re.match(r"(\w+).* (--\w+)", words).groups()
    assert parse(words.split()).command is COMMANDS[command]
    assert flag not in COMMANDS[command].help_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("plan", "the following arguments are required: PROFILE"),
        ("export ansible a.yaml", "the following arguments are required: --dir"),
        ("plan a.yaml b.yaml", "unrecognized arguments: b.yaml"),
        ("plan a.yaml --lim node1", "unrecognized arguments: --lim"),
        ("plan a.yaml --parallel 0", "argument --parallel: '0' is not a whole number above 0"),
        ("apply a.yaml --allow everything", "argument --allow: 'everything' is not one of reboot,"),
        ("report --lang fr", "argument --lang: 'fr' is not one of"),
        ("report --dir", "argument --dir: expected one argument"),
    ],
)
def test_bad_usage_gives_2_and_json(words, message, roce):
    result = roce(*words.split())
    assert result.code == 2 and message in result.errors
    assert result.errors.endswith(f"See `roce-tui {words.split()[0]} --help`.")


def test_flags_may_come_first_and_be_repeated():
    given = parse(["--json", "-yv", "apply", "--allow=Busy", "a.yaml", "--allow", "reboot,stress"]).params
    assert (given["json"], given["yes"], given["verbose"]) == (True, True, True)
    assert given["allow"] == ["busy", "reboot", "stress"]
    assert parse(["a.yaml", "--dem"]).params["demo"]


def test_a_closed_pipe_gives_no_traceback():
    process = subprocess.Popen([sys.executable, "-m", "roce_tui", "schema"], stdout=-1, stderr=-1)
    process.stdout.close()
    assert process.stderr.read() == b""
    assert process.wait() == 1
