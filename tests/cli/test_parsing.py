import shlex

import pytest

from roce_tui.cli.commands import parse
from roce_tui.errors import BadInput


@pytest.mark.parametrize(
    ("line", "name", "value"),
    [
        ("share a.txt -o=out.txt", "output", "out.txt"),
        ("share a.txt -oout.txt", "output", "out.txt"),
        ("import a.csv --name -1", "name", "-1"),
        ("import a.csv --name=-h", "name", "-h"),
        ("import a.csv --sheet '- x'", "tab", "- x"),
        ("import -- -h", "sheet", "-h"),
    ],
)
def test_spellings_of_a_value(line, name, value):
    assert str(parse(shlex.split(line)).params[name]) == value


@pytest.mark.parametrize("line", ["apply a.yaml --bogus -h", "apply -h --limit", "apply --help --bogus"])
def test_help_is_given_despite_a_mistake(line, capsys):
    with pytest.raises(SystemExit) as ending:
        parse(line.split())
    assert ending.value.code == 0
    assert "--limit" in capsys.readouterr().out


def test_a_flag_is_not_a_value():
    with pytest.raises(BadInput, match="expected one argument"):
        parse(["apply", "a.yaml", "--limit", "-h"])
