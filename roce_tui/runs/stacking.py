"""A later run builds on an earlier one. Its undo would bring the earlier run's values back, so it must go first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from roce_tui.errors import BadInput
from roce_tui.i18n import _
from roce_tui.model.setting import SettingKey
from roce_tui.runs.entry import Entry
from roce_tui.runs.journal import Journal
from roce_tui.steps import firewall
from roce_tui.text.hostlist import fold_names


def built_on(journal: Journal, entries: Iterable[Entry], journals: Iterable[Journal]) -> dict[SettingKey, Journal]:
    """For each of the entries that a later run has built on, the latest such run."""
    ours = [entry for entry in entries if _counts(entry)]
    found = {}
    for later in (other for other in journals if other.sequence > journal.sequence and other.in_effect):
        names = dict(_same_devices(journal, later))
        ports: dict[tuple[str, str], set[str | None]] = defaultdict(set)
        for entry in (entry for entry in later.in_effect if entry.device in names and _counts(entry)):
            ports[names[entry.device], _area(entry)].add(entry.port)
        for entry in ours:
            changed = ports.get((entry.device, _area(entry)), ())
            if changed and (entry.port is None or entry.port in changed):
                found[entry.key] = later
    return found


def require_later_runs_undone(journal: Journal, later: dict[SettingKey, Journal]) -> None:
    """A run whose own rollback has failed does not hold this one up, or neither could ever be undone."""
    standing = {key: run for key, run in later.items() if not (run.undoing and run.outcome == "failed")}
    if standing:
        newest = max(standing.values(), key=lambda run: run.sequence)
        devices = fold_names(key[0] for key, run in standing.items() if run is newest)
        raise BadInput(
            _(
                "the later run {run} has changed the same settings on {devices}, so nothing was undone. Undo it "
                "first with `roce-tui rollback {run}`, or with Resume a run on the wizard's first screen. Then "
                "undo {other_run}.",
                run=newest.id,
                devices=devices,
                other_run=journal.id,
            )
        )


def _counts(entry: Entry) -> bool:
    changed_something = entry.status != "failed" or entry.in_doubt
    return changed_something and entry.step != firewall.STEP_NAME and not entry.is_save


def _area(entry: Entry) -> str:
    """A switch's two steps share its ports and policies."""
    return "switch" if entry.step.startswith("switch-") else entry.step


def _same_devices(ours: Journal, other: Journal) -> Iterator[tuple[str, str]]:
    """Its name there, and here. Switches of different sites can have the same factory host key, prompt and address."""
    our_hosts, their_hosts = _host_addresses(ours), _host_addresses(other)
    by_identity = defaultdict(list)
    for name, identity in ours.identities.items():
        by_identity[identity].append(name)
    pairs = [(theirs, name) for theirs, identity in other.identities.items() for name in by_identity[identity]]
    hosts = [(a, b) for a, b in pairs if a in their_hosts and (a == b or their_hosts[a] == our_hosts.get(b))]
    yield from hosts
    if hosts or ours.site == other.site:
        yield from ((a, b) for a, b in pairs if a == b and a not in their_hosts)


def _host_addresses(journal: Journal) -> dict[str, object]:
    hosts = (host for profile in journal.profiles for host in profile.get("hosts", []))
    return {host["name"]: (host.get("address"), host.get("login")) for host in hosts}
