"""Each switch's part of a plan as a text file, for a network team's change request."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from pathlib import Path

from roce_tui.engine import less_access
from roce_tui.engine.changes import Change, Plan
from roce_tui.engine.engine import Engine
from roce_tui.engine.plan import make_plan
from roce_tui.errors import BadInput
from roce_tui.model.setting import Setting
from roce_tui.site.site import Site
from roce_tui.steps.switch import QOS, VLAN
from roce_tui.storage.data_dir import data_home
from roce_tui.switches.base import SwitchDriver
from roce_tui.switches.no_login import NoLogin
from roce_tui.text.sanitize import printable, safe_name
from roce_tui.transport.manual import ManualSession

Texts = tuple[str, str]  # the commands, and their undo


def write_switch_files(engine: Engine, plan: Plan, folder: Path) -> dict[str, str]:
    """By switch, the file with its commands. The undo lies beside it."""
    _make(folder)
    names = [name for name in engine.site.switches if name not in engine.looked_at]
    return {name: _write(folder, name, _texts(engine, name, plan)) for name in names}


def write_requests(engine: Engine, folder: Path | None = None) -> dict[str, str]:
    """The same for the switches that someone else must change, from the site as it was last read.

    A request is whole, whichever step led to it. Its folder is named after its text, so that a later and shorter
    request never replaces the undo of one that has been applied.
    """
    site, written = engine.site, {}
    others = [name for name, state in site.switches.items() if site.is_read_only(name) or isinstance(state, NoLogin)]
    if not (names := [name for name in others if name not in engine.looked_at]):
        return {}
    plan = make_plan(site, (QOS, VLAN), engine.guards(), {}, site.switches.keys() - names)
    for name in (name for name in names if any(change.device == name for change in plan.changes)):
        texts = _texts(engine, name, plan)
        own = f"{safe_name(site.profile.name)}-{sha256(texts[0].encode()).hexdigest()[:8]}"
        written[name] = _write((folder or data_home()) / "requests" / own, name, texts)
        if isinstance(session := engine.sessions.opened[name], ManualSession):
            session.commands_file = written[name]
    return written


def where(engine: Engine, files: Mapping[str, str]) -> list[str]:
    kinds = {name: "Change request" if engine.site.is_read_only(name) else "Commands" for name in files}
    return [f"{kinds[name]} for {name}: {path}" for name, path in files.items()]


def _make(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _unwritable(folder, error) from None


def _write(folder: Path, name: str, texts: Texts) -> str:
    _make(folder)
    paths = folder / f"{safe_name(name)}.txt", folder / f"{safe_name(name)}.undo.txt"
    try:
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise _unwritable(folder, error) from None
    return str(paths[0])


def _unwritable(folder: Path, error: OSError) -> BadInput:
    return BadInput(f"{folder}: the switches' files could not be written: {error.strerror}")


def _texts(engine: Engine, name: str, plan: Plan) -> Texts:
    switch, changes = engine.site.switches[name], [change for change in plan.changes if change.device == name]
    if isinstance(switch, NoLogin):
        # Always from the start, since nothing shows how much of an earlier file was applied.
        intent = engine.site.switch_configs[name]
        steps = {setting.step for setting in plan.settings if setting.device == name}
        settings = switch.assumed_qos(intent) if QOS.name in steps else []
        settings += switch.assumed_vlans(intent) if VLAN.name in steps else []
        changes = [change for change in changes if change.status == "failed"] or list(map(_assumed, settings))
    return _text(engine, name, changes, undo=False), _text(engine, name, changes, undo=True)


def _assumed(setting: Setting) -> Change:
    return less_access.requested(Change(setting, setting.before, setting.wanted), setting)


def _text(engine: Engine, name: str, changes: Sequence[Change], undo: bool) -> str:
    switch = engine.site.switches[name]
    refused = [change for change in changes if change.status == "failed"]
    planned = [c for c in changes if c.status in ("planned", "requested") and not c.setting.saves_config]
    # Without what is refused, the rest would leave the switch half set up.
    planned = [] if refused else sorted(planned, key=lambda change: change.setting.stage)
    notes = [*_heading(engine.site, name, undo), *(f"Refused: {c.title}: {c.detail}" for c in refused)]
    if undo:
        notes += _notes_on_undo(planned)
        commands = [line for change in reversed(planned) for line in change.undo]
    else:
        notes += _notes_on_changes(planned, changes)
        commands = [line for change in planned for line in change.commands]
    notes.append(_closing(switch) if commands else "Nothing to send.")
    lines = [f"{switch.platform.comment} {' '.join(printable(note).replace('?', '').split())}" for note in notes]
    if commands:
        lines += switch.as_script(commands)
    return "".join(f"{line}\n" for line in lines)


def _heading(site: Site, name: str, undo: bool) -> Iterator[str]:
    switch, title = site.switches[name], f"{'Undo for' if undo else 'Changes to'} {name} of {site.profile.name}"
    yield ", ".join(filter(None, (title, switch.description.value)))
    if isinstance(switch, NoLogin):
        yield f"Written for {switch.title} with no login, so nothing below was checked against this switch."
        yield from (f"Assumes: {sentence}" for sentence in switch.assumptions)
        if not undo:
            yield "If you have applied an earlier version of this file, apply its undo first."
            yield from (found.summary for found in switch.left_out(site.switch_configs[name]))


def _notes_on_changes(planned: Sequence[Change], changes: Sequence[Change]) -> Iterator[str]:
    if any(change.status == "deferred" and not change.setting.saves_config for change in changes):
        yield "More changes can be planned only after these. Run roce-tui again for the next request."
    yield from _to_mind(why for change in planned for kind, why in change.needs.items() if kind != "unverified")
    yield from _to_mind(change.timed_undo for change in planned)


def _notes_on_undo(planned: Sequence[Change]) -> Iterator[str]:
    yield from _to_mind(why for change in planned for why in change.undo_warnings)
    yield from _to_mind(change.timed_undo for change in planned)
    yield from (f"Not undone: {change.title}: {change.no_undo_reason}" for change in planned if change.no_undo_reason)


def _to_mind(warnings: Iterable[str]) -> list[str]:
    return [f"Mind: {warning}" for warning in dict.fromkeys(warnings) if warning]


def _closing(switch: SwitchDriver) -> str:
    if isinstance(switch, NoLogin):
        return "Stop at the first line that is rejected. At the end, save the configuration."
    return "Check the result with `roce-tui check`, then save the configuration."
