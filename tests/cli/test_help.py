import argparse
import re
import shlex
import subprocess
import sys

import pytest

from roce_tui.cli.arguments import offered, parse, parser_of
from roce_tui.cli.help_text import COMMANDS
from roce_tui.cli.main import main


@pytest.mark.parametrize("command", [None, *COMMANDS])
def test_every_help_is_whole_and_fits(command, capsys):
    words = [command] if command else []
    with pytest.raises(SystemExit, match="0"):
        main([*words, "--help"])
    text = capsys.readouterr().out
    assert max(map(len, text.splitlines())) < 80
    assert all(action.help for action in offered(parser_of(command)))
    assert main(["help", *words]) == 0
    assert capsys.readouterr().out == text
    examples = re.findall(r"(?m)^  roce-tui (.*?)(?: >.*|  .*)?$", text)
    assert examples
    assert all(isinstance(parse(shlex.split(example)), argparse.Namespace) for example in examples)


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
    assert parse(words.split()).command == command
    assert flag not in parser_of(command).format_help()


def test_a_closed_pipe_gives_no_traceback():
    process = subprocess.Popen([sys.executable, "-m", "roce_tui", "schema"], stdout=-1, stderr=-1)
    process.stdout.close()
    assert process.stderr.read() == b""
    assert process.wait() == 1
