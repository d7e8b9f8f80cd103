"""`preflight`, and the same check at the start of `replay`."""

import shlex
from collections.abc import Sequence

from roce_tui.cli.operator import TerminalOperator, say
from roce_tui.cli.result import Outcome
from roce_tui.cli.text_output import INDENT
from roce_tui.engine.changes import Plan
from roce_tui.engine.engine import Engine
from roce_tui.errors import BadInput, ConsentMissing, RoceError
from roce_tui.findings.finding import Finding
from roce_tui.findings.order import causes_first
from roce_tui.i18n import _
from roce_tui.preflight import check, scope, summary
from roce_tui.preflight.result import Preflight
from roce_tui.steps import catalog
from roce_tui.steps.step import Step
from roce_tui.text.hostlist import fold_names
from roce_tui.text.summarize import fold_findings, fold_places


def preflight(engine: Engine, steps: Sequence[Step], testing: bool, outcome: Outcome, as_json: bool) -> None:
    plan, found = check.check(engine, steps, testing)
    outcome.extra["preflight"], outcome.as_required = found.as_data(), not found.all_blockers
    if as_json:  # as text they are `plan`'s to show, and would bury the blockers
        outcome.changes, outcome.findings = plan.changes, causes_first(plan.findings)
    outcome.summary += [f"{'checked':<10} {line}" for line in summary.checked(found)]
    outcome.summary += [*_listed("note", found.notes), *_consents(found), *_listed("blocker", found.all_blockers)]
    outcome.summary.append(f"{summary.headline(found)} {summary.effect(found)}")
    if not found.all_blockers:
        allow = f" --allow {','.join(found.allow)}" if found.allow else ""
        command = f"roce-tui replay {engine.profile_path}{_scope(engine, steps, testing)} --yes{allow}"
        outcome.summary.append(_("Next: {command}", command=command))


def _scope(engine: Engine, steps: Sequence[Step], testing: bool) -> str:
    names = [*(step.name for step in steps), *(["traffic"] if testing else [])]
    limit = f" --limit {shlex.quote(fold_names(engine.limit).replace(' ', ''))}" if engine.limit else ""
    return limit + (f" --steps {','.join(names)}" if len(names) <= len(catalog.SAFE_ORDER) else "")


class BeforeReplay:
    """Sees the plan before anything is sent, and raises if the run would stop half way."""

    def __init__(
        self, engine: Engine, steps: Sequence[Step], testing: bool, terminal: TerminalOperator, outcome: Outcome
    ) -> None:
        self._engine, self._steps, self._testing = engine, steps, testing
        self._terminal, self._outcome = terminal, outcome

    def __call__(self, plan: Plan) -> None:
        engine, terminal = self._engine, self._terminal
        if not terminal.yes and not terminal.present:  # the run is about to be refused in any case
            return
        found = check.check_locked(engine, self._steps, plan, self._testing)
        self._outcome.extra["preflight"] = found.as_data(every_output=False)
        hosts = [host for host in engine.profile.hosts if host.name in engine.devices]
        stops = scope.stops_the_run(found.blockers, plan, hosts)
        blockers = _listed("blocker", found.all_blockers)
        if terminal.yes:
            refusal = self._missing_consents(found) if plan.to_send or not stops else None
            if refusal or stops:
                self._outcome.summary += blockers
                raise refusal or _stop(found, plan)
        say("\n".join([*blockers, *([] if terminal.yes else _consents(found)), summary.headline(found)]))
        if stops and not (plan.to_send and terminal.confirm(_("Go on regardless?"))):
            raise _stop(found, plan)
        if found.blockers and not stops and (held := scope.held_hosts(found.blockers, hosts)):
            say(_("The run goes on for the other hosts, and {devices} will not be finished.", devices=fold_names(held)))

    def _missing_consents(self, found: Preflight) -> ConsentMissing | None:
        required = (needed for needed in found.consents if needed.required)
        if not (missing := [each for each in required if not self._terminal.consent(each.kind, each.reasons)]):
            return None
        lines = [f"  {needed.kind}: {reason}" for needed in missing for reason in needed.reasons]
        kinds = ",".join(needed.kind for needed in missing)
        return ConsentMissing("\n".join([f"This needs consent (--allow {kinds}):", *lines]))


def _stop(found: Preflight, plan: Plan) -> RoceError:
    for change in plan.to_send:
        change.becomes("skipped", "not sent, because of the preflight check")
    kind = BadInput if any(each.id == "bad-profile" for each in found.blockers) else RoceError
    return kind(f"{summary.headline(found)} {summary.effect(found)} To go on regardless, add --no-preflight.")


def _listed(title: str, findings: Sequence[Finding]) -> list[str]:
    lines = []
    for shared in fold_findings(findings):
        found = shared.finding
        lines.append(f"{title:<10} {': '.join(filter(None, (fold_places(shared.places), found.summary)))} [{found.id}]")
        lines += [INDENT + line for text in (*found.evidence, f"fix: {found.fix}") for line in text.splitlines()]
    return lines


def _consents(found: Preflight) -> list[str]:
    lines = []
    for title, reasons in summary.consents(found):
        lines += [f"{'consent':<10} {title}", *(INDENT + reason for reason in reasons)]
    return [*lines, f"The run will ask for: --allow {','.join(found.allow)}"] if lines else []
