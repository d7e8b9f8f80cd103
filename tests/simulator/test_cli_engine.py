"""The engine under the simulated command lines, with dialects that are made up for the test."""

from dataclasses import replace

import pytest

from roce_tui.simulator.model import Refused
from roce_tui.simulator.switches.catalog import SWITCHES
from roce_tui.simulator.switches.cli.dialect import Dialect
from roce_tui.simulator.switches.cli.table import CommandTable

TABLE = CommandTable()
TABLE.on("exec", "system-view")(lambda cli: cli.enter("system"))
TABLE.block("system", "interface WORD", "port")
TABLE.line("port", "mtu = <1500-9216>", "undo mtu", default="1500")
TABLE.show("display this")(lambda switch: switch.running.peek("interface 100GE1").render(""))
TABLE.show("display data", form="json")(lambda _switch: [])
VIEWS = Dialect(
    TABLE,
    modes={"system": "HUAWEI", "port": "{parent}-{0}"},
    errors={"invalid": "unknown", "incomplete": "unfinished", "ambiguous": "unclear"},
    mode_format="[~{}]",
    top_prompt="<HUAWEI>",
    mode_prompt="{mode}",
    exit="quit",
    end="return",
    negation="undo",
    show="dis",
    pipes={"no-more": "text", "json": "json"},
)


def speaking(dialect):
    switch = SWITCHES["nxos"]("sw1", 2)
    switch.dialect = dialect
    return switch.cli()


@pytest.mark.parametrize(
    ("changes", "prompts"),
    [
        ({}, ["<HUAWEI>", "[~HUAWEI]", "[~HUAWEI-100GE1]"]),
        ({"top_prompt": "ops@qfx>", "mode_prompt": "ops@qfx#"}, ["ops@qfx>", "ops@qfx#", "ops@qfx#"]),
        (
            {
                "modes": {"system": "config", "port": "config interface {0}"},
                "mode_format": "({})",
                "top_prompt": "{host} [master] {level}",
                "mode_prompt": "{host} [master] {mode} {level}",
            },
            ["switch [master] #", "switch [master] (config) #", "switch [master] (config interface 100GE1) #"],
        ),
    ],
)
def test_prompts_and_exits_come_from_the_dialect(changes, prompts):
    cli, seen = speaking(replace(VIEWS, **changes)), []
    for line in ("sys", "interface 100GE1", "quit", "interface 100GE1", "return"):
        cli.run(line)
        seen.append(cli.switch.prompt(cli.mode, "#"))
    assert seen == [prompts[depth] for depth in (1, 2, 1, 2, 0)]


@pytest.mark.parametrize("undoing", ["undo mtu", "mtu 1500"])
def test_a_stored_line_is_replaced_and_removed(undoing):
    cli = speaking(VIEWS)
    for line in ("system-view", "interface 100GE1", "mtu 4000", "mt 9000"):
        cli.run(line)
    assert (cli.run("dis this | no-more"), cli.mode) == ("mtu 9000", "[~HUAWEI-100GE1]")
    cli.run(undoing)
    assert (cli.run("display this"), cli.run("display data | json")) == ("", "[]")


@pytest.mark.parametrize(
    ("changes", "line", "error"),
    [
        ({}, "mtu 9217", "unknown"),
        ({}, "mtu", "unfinished"),
        ({}, "exit", "unknown"),
        ({}, "mtu 9000 | no-more", "unknown"),
        ({}, "display this | count", "unknown"),
        ({"abbreviates": False}, "mt 9000", "unknown"),
        ({"tries_outer_modes": False}, "interface 100GE2", "unknown"),
    ],
)
def test_a_refused_line_changes_nothing(changes, line, error):
    cli = speaking(replace(VIEWS, **changes))
    cli.run("system-view")
    cli.run("interface 100GE1")
    before = cli.mode, cli.switch.snapshot()
    with pytest.raises(Refused) as refusal:
        cli.run(line)
    assert (refusal.value.errors, (cli.mode, cli.switch.snapshot())) == (error, before)
