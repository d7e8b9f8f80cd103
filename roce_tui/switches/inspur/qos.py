"""Strict scheduler, PFC, ECN, buffer profiles and the profile's extra commands."""

import re
from collections.abc import Iterator

from roce_tui.i18n import _
from roce_tui.model.command import Command
from roce_tui.model.fact import Fact
from roce_tui.model.setting import ReadBackRules, Risk, Setting, Stage, UndoRules
from roce_tui.profile.schema import Ecn, ExtraCommand, Qos
from roce_tui.profile.values import KEEP
from roce_tui.switches.base import EcnCurve
from roce_tui.switches.inspur import DIALECT, commands, parsers
from roce_tui.switches.inspur.commands import BUFFER_PROFILES, ECN_PROFILE, SCHEDULER
from roce_tui.switches.inspur.facts import InspurFacts
from roce_tui.switches.inspur.settings import object_setting, port_settings
from roce_tui.text.number_ranges import by_range

_UNIT_BYTES = {None: 1, "bytes": 1, "kb": 1000, "kib": 1024}
_DEFAULT_SCHEDULER = "(default)"


def settings(switch: InspurFacts, policies: dict[int, Qos]) -> Iterator[Setting]:
    yield from _scheduler(switch, policies)
    pfc = {port: qos.lossless for port, qos in policies.items() if qos.lossless != KEEP}
    yield from port_settings(
        switch, "pfc", pfc, switch.pfc, commands.pfc_lines, assumed_value=lambda _value: [], is_plain=switch.lists_pfc
    )
    yield from _ecn(switch, policies)
    yield from _buffers(switch, policies)
    for extra in switch.spec.extra:
        yield _extra(switch, extra)


def _bindings(switch: InspurFacts, name: str, kind: str, wanted: dict[int, dict[int, str]]) -> list[Setting]:
    wanted = {port: queues for port, queues in wanted.items() if queues}
    # The report clears a default scheduler first. Only the table would show which one that is.
    hidden = _DEFAULT_SCHEDULER if kind == "scheduler" and not switch.binding_tables[kind].known else None

    def observe(port: int) -> Fact[dict[str, str | None]]:
        return switch.bindings(port, kind).map(lambda now: by_range({q: now.get(q, hidden) for q in wanted[port]}))

    def lines(old: dict[str, str | None], new: dict[str, str | None]) -> list[str]:
        restorable = {queues: None if name == _DEFAULT_SCHEDULER else name for queues, name in new.items()}
        return commands.binding_lines(kind, old, restorable)

    found = list(
        port_settings(
            switch,
            name,
            {port: by_range(queues) for port, queues in wanted.items()},
            observe,
            lines,
            assumed_value=lambda port: by_range(dict.fromkeys(wanted[port], hidden)),
            describe=lambda value: ", ".join(f"q{queues} {bound or 'none'}" for queues, bound in value.items()),
            is_plain=lambda _value: switch.binding_tables[kind].known,
        )
    )
    for setting in found:
        if _DEFAULT_SCHEDULER in str(setting.before):
            setting.risk.needs["irreversible"] = _(
                "the default scheduler's name cannot be read, so undo cannot bind it again"
            )
    return found


def _scheduler(switch: InspurFacts, policies: dict[int, Qos]) -> Iterator[Setting]:
    strict = {
        port: {queue: SCHEDULER for queue, share in enumerate(qos.shares) if share == "strict"}
        for port, qos in policies.items()
    }
    if any(strict.values()):
        yield object_setting(switch, "scheduler-profile", f"qos scheduler {SCHEDULER}", ["type strict"])
        yield from _bindings(switch, "scheduler", "scheduler", strict)


def _ecn(switch: InspurFacts, policies: dict[int, Qos]) -> Iterator[Setting]:
    names: dict[Ecn, str] = {}
    bound = {}
    for port, qos in policies.items():
        if qos.ecn != KEEP and qos.priority != KEEP:
            name = names.setdefault(qos.ecn, f"{ECN_PROFILE}{len(names) + 1}" if names else ECN_PROFILE)
            bound[port] = {qos.priority: name}
    unit = _UNIT_BYTES[switch.spec.threshold_unit]
    for ecn, name in names.items():
        lines = [
            f"green min-threshold {round(ecn.min / unit)}",
            f"green max-threshold {round(ecn.max / unit)}",
            f"green probability {ecn.probability}",
            "random-detect",
            "ecn",
        ]
        yield object_setting(switch, "ecn-profile", f"qos queue-profile {name}", lines)
    yield from _bindings(switch, "ecn", "queue-profile", bound)


def ecn_curves(switch: InspurFacts) -> Iterator[EcnCurve]:
    unit = _UNIT_BYTES[switch.spec.threshold_unit]
    for body in re.split(r"(?m)^\s*qos queue-profile ", switch.running_config.otherwise(""))[1:]:
        green = dict(reversed(re.findall(r"green (\S+) (\d+)", body)))
        if curve := EcnCurve.from_fields(*map(green.get, ("min-threshold", "max-threshold", "probability"))):
            yield EcnCurve(curve.min * unit, curve.max * unit, curve.probability)


def _buffer_keys(qos: Qos, way: str) -> dict[int, str]:
    if qos.lossless == KEEP:
        return {}
    return {queue: f"{way}_{'lossless' if queue in qos.lossless else 'lossy'}" for queue in range(8)}


def empty_buffer_profiles(switch: InspurFacts) -> list[str]:
    """Those that neither the profile nor the switch gives a body."""
    if switch.spec.buffers == KEEP:
        return []
    return [
        key
        for key, name in BUFFER_PROFILES.items()
        if not getattr(switch.spec.buffers, key) and not switch.block(f"qos buffer-profile {name}").value
    ]


def _buffers(switch: InspurFacts, policies: dict[int, Qos]) -> Iterator[Setting]:
    if switch.spec.buffers == KEEP:
        return
    for way in ("ingress", "egress"):
        keys = {port: _buffer_keys(qos, way) for port, qos in policies.items()}
        used = sorted({key for queues in keys.values() for key in queues.values()})
        for key in used:
            context = f"qos buffer-profile {BUFFER_PROFILES[key]}"
            name = f"buffer-{key.replace('_', '-')}"
            yield object_setting(switch, name, context, getattr(switch.spec.buffers, key))
        wanted = {port: {q: BUFFER_PROFILES[key] for q, key in queues.items()} for port, queues in keys.items()}
        for setting in _bindings(switch, f"{way}-buffers", f"buffer-profile {way}", wanted):
            if set(used) & set(empty_buffer_profiles(switch)):
                setting.risk.needs["irreversible"] = _(
                    "binds buffer profiles that have no body, with an effect that is not known; give the "
                    "switch `buffers`, or `buffers: keep`"
                )
            yield setting


def _extra(switch: InspurFacts, extra: ExtraCommand) -> Setting:
    line = " ".join(extra.command.split())
    contexts = parsers.contexts(extra.context) if extra.context else [""]
    ports = [port for context in contexts if (port := parsers.port_of(context.removeprefix("interface ")))]

    def move(_old: str | None, new: str | None) -> list[Command]:
        sent = extra.command if new else extra.undo
        return DIALECT.block(extra.context, sent) if sent else []

    return Setting(
        switch.spec.name,
        "extra",
        switch.blocks.map(lambda blocks: line if all(line in blocks.get(at, []) for at in contexts) else None),
        line,
        move,
        port=extra.context,
        subject=f"{extra.context or ''}: {line}",
        stage=Stage.SWITCH,
        risk=Risk(
            needs={} if extra.undo else {"irreversible": "the profile gives this command no undo"},
            switch_ports=lambda _old, _new: list(map(str, ports)),
        ),
        undo=UndoRules(impossible_reason="" if extra.undo else _("the profile gives this command no undo")),
        read_back=ReadBackRules(assumed_value=None),
    )
