"""Reading or changing some devices alone, while a step's page goes on showing the whole site."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from roce_tui.engine.changes import Plan
from roce_tui.engine.engine import Engine
from roce_tui.findings.catalog.link import LinkDown
from roce_tui.steps.step import Step


def read_again(engine: Engine, step: Step, earlier: Plan, names: Collection[str]) -> Plan:
    """The others are not contacted, and those of them that failed stay failed."""
    sessions = engine.sessions
    was_stopped = sessions.stopping.is_set()
    sessions.try_again(names)
    if was_stopped:
        sessions.stopping.set()
    return _with_history(engine.plan([step], only=names), _without(earlier, names))


@contextmanager
def limited_to(engine: Engine, names: Sequence[str] | None) -> Iterator[None]:
    """Afterwards the other devices are in the site again, as they were last read."""
    before, limit = engine.site, engine.limit
    engine.limit = limit if names is None else list(names)
    try:
        yield
    finally:
        engine.limit, now = limit, engine.site
        if names is not None:
            engine.site = replace(now, hosts=before.hosts | now.hosts, switches=before.switches | now.switches)


def after_applying(engine: Engine, step: Step, earlier: Plan, result: Plan, names: Collection[str]) -> Plan:
    others = _without(earlier, names)
    history = Plan(changes=others.changes + result.changes, findings=others.findings + result.findings)
    plan = _with_history(engine.plan([step], only=()), history)
    journal = engine.journal
    if journal and journal.unfinished and not journal.undoing and step.name in journal.steps and plan.achieved:
        # That was the last device that the step was waiting for.
        left = [name for name in journal.steps if name != step.name]
        journal.end("failed" if left or any(entry.status == "sending" for entry in journal.entries) else "done", left)
    return plan


def _without(plan: Plan, names: Collection[str]) -> Plan:
    left_out = set(names)
    return Plan(
        changes=[change for change in plan.changes if change.device not in left_out],
        findings=[found for found in plan.findings if found.device not in left_out],
    )


def _with_history(plan: Plan, history: Plan) -> Plan:
    """A fresh plan knows what is left to do, and not what was made, refused or lost on the way."""
    fresh = {change.key: change for change in plan.changes}
    for change in history.changes:
        moot = "verified" if change.key in fresh else "skipped"
        if change.status not in (moot, "planned", "deferred", "requested"):
            fresh[change.key] = change
    lost_links = [found for found in history.findings if (found.id, found.severity) == (LinkDown.id, "error")]
    return replace(plan, changes=list(fresh.values()), findings=list(dict.fromkeys([*lost_links, *plan.findings])))
