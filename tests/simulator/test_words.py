import shlex
from itertools import product

from roce_tui.simulator.words import split_words


def outcome(split, line):
    try:
        return split(line)
    except ValueError:
        return "unfinished"


def test_every_short_line_is_split_as_shlex_splits_it():
    lines = ("".join(keys) for length in range(7) for keys in product("a \n'\"\\", repeat=length))
    assert [line for line in lines if outcome(split_words, line) != outcome(shlex.split, line)] == []
