"""The two shapes that Inspur settings take: a block of its own, and one value on many ports."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from roce_tui.i18n import _
from roce_tui.model.fact import Fact
from roce_tui.model.setting import ReadBackRules, Risk, Setting, Stage, UndoRules, plain
from roce_tui.switches.inspur import commands
from roce_tui.switches.inspur.facts import InspurFacts
from roce_tui.text.number_ranges import by_number, by_range, format_ranges


def object_setting(switch: InspurFacts, name: str, context: str, lines: list[str], port: str | None = None) -> Setting:
    """Lines of the block that the profile does not speak of are kept."""
    observed = switch.block(context)
    ours = set(map(commands.keyword, lines))
    kept = [line for line in observed.otherwise([]) if commands.keyword(line) not in ours]

    def accepts(body: list[str] | None) -> bool:
        # `random-detect` is on in a new profile, so the switch may not print it.
        implied = [] if body is None or "no random-detect" in body else ["random-detect"]
        return body is not None and set(lines) <= {*body, *implied}

    setting = Setting(
        switch.spec.name,
        name,
        observed,
        kept + lines,
        partial(commands.object_commands, context),
        subject=context,
        stage=Stage.SWITCH_FIRST_PORT,
        describe=lambda body: "none" if body is None else "; ".join(body) or "exists",
        accepts=accepts,
        read_back=ReadBackRules(assumed_value=None),
        undo=UndoRules(deletes_block=True),
        port=port,
    )
    if observed.value and context.startswith("qos"):
        setting.risk.needs["switch-wide"] = _(
            "`{context}` exists with other values, and other ports may use it", context=context
        )
    return setting


def differing(old: dict[str, Any], new: dict[str, Any]) -> list[int]:
    before = by_number(old)
    return [port for port, value in by_number(new).items() if before[port] != value]


def port_settings(
    switch: InspurFacts,
    name: str,
    wanted: Mapping[int, Any],
    observe: Callable[[int], Fact[Any]],
    lines: commands.RenderLines,
    assumed_value: Callable[[int], Any],
    describe: Callable[[Any], str] = plain,
    accepts: Callable[[Any, Any], bool] = lambda observed, wanted: observed == wanted,
    is_plain: Callable[[int], bool] = lambda port: False,
) -> Iterator[Setting]:
    """One setting for the first port, which is tried and read back alone, and one for the rest.

    `is_plain` says that the switch states the port's value. A line that is merely missing may be printed another way.
    """

    def described(values: dict[str, Any]) -> str:
        if len(values) == 1:
            return describe(*values.values())
        return "; ".join(f"port {ports}: {describe(value)}" for ports, value in values.items())

    def all_accepted(values: dict[str, Any]) -> bool:
        return all(accepts(value, wanted[port]) for port, value in by_number(values).items())

    in_order = list(wanted)
    for ports, stage in ((in_order[:1], Stage.SWITCH_FIRST_PORT), (in_order[1:], Stage.SWITCH)):
        if not ports:
            continue
        facts = {port: observe(port) for port in ports}
        values = {port: fact.value for port, fact in facts.items()}
        doubt = next((fact for fact in facts.values() if not fact.known), None)
        good = {port for port in ports if facts[port].known and accepts(values[port], wanted[port])}
        yield Setting(
            switch.spec.name,
            name,
            doubt or Fact("known", by_range(values), facts[ports[0]].source),
            by_range({port: values[port] if port in good else wanted[port] for port in ports}),
            partial(commands.on_ports, lines),
            port=format_ranges(ports),
            subject=format_ranges(ports),
            stage=stage,
            bounces_link=name == "pfc",
            describe=described,
            accepts=all_accepted,
            risk=Risk(switch_ports=lambda old, new: list(map(str, differing(old, new)))),
            read_back=ReadBackRules(
                shown_plainly=any(facts[port].known and is_plain(port) for port in ports if port not in good),
                assumed_value=by_range(
                    {port: values[port] if facts[port].known else assumed_value(port) for port in ports}
                ),
            ),
        )
