"""Open points: what is left to do or to show. The commands, the wizard and the report all take them from here."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from roce_tui.engine import less_access, obstacles
from roce_tui.findings.finding import Finding, OpenPoint
from roce_tui.profile.schema import Profile
from roce_tui.text.phrases import counted
from roce_tui.text.summarize import DevicePort, grouped

# The findings that are work left over, unless they are errors.
LEFT_TO_DO = (
    "switch-not-configured",
    "change-requested",
    "address-unmanaged",
    "not-as-profile",
    "switch-needs-input",
    "switch-qos-kept",
    "not-persistent",
    "left-in-place",
)


def with_acceptances(profile: Profile, findings: Iterable[Finding]) -> list[Finding]:
    """A finding that the profile accepts is marked with the reason, and is at most a warning."""
    marked = []
    for found in findings:
        if entry := profile.accepted(found.id, found.device, found.port):
            severity = "warning" if found.severity == "error" else found.severity
            marked.append(replace(found, severity=severity, accepted=entry.reason))
        else:
            marked.append(found)
    return marked


def is_open(found: Finding) -> bool:
    return found.accepted is not None or (found.id in LEFT_TO_DO and found.severity != "error")


def of_findings(findings: Iterable[Finding]) -> list[OpenPoint]:
    points = (OpenPoint(f.id, f.device, f.port, f.summary, f.fix, f.accepted) for f in findings if is_open(f))
    return list(dict.fromkeys(points))


def of_site(
    profile: Profile,
    findings: Iterable[Finding],
    unverified: Iterable[tuple[str, str]],
    of_test: Iterable[OpenPoint] = (),
) -> list[OpenPoint]:
    """`unverified` has the device and name of each setting that was sent or ticked off, and never read back."""
    points = of_findings(with_acceptances(profile, findings))
    said = {(point.id, point.device, point.port) for point in points}
    for point in of_test:
        if (point.id, point.device, point.port) not in said:
            entry = profile.accepted(point.id, point.device, point.port)
            points.append(replace(point, accepted=entry.reason) if entry else point)
    points += _not_read_back(unverified)
    points += [*less_access.open_points(profile), *obstacles.open_points(profile)]
    if profile.persist is False and not profile.infiniband:
        summary = "The profile has `persist: false`, so roce-tui does not make the settings survive a reboot."
        points.append(
            OpenPoint("not-persistent", None, None, summary, "Arrange that yourself, or set `persist: true`.")
        )
    return list(dict.fromkeys(points))


def _not_read_back(unverified: Iterable[tuple[str, str]]) -> Iterator[OpenPoint]:
    for own in grouped(sorted(set(unverified)), lambda setting: setting[0]):
        summary = f"These settings were made, but could not be read back: {', '.join(name for _, name in own)}."
        yield OpenPoint("not-read-back", own[0][0], None, summary, "Check them on the device.")


def alike_points(points: Iterable[OpenPoint]) -> list[tuple[OpenPoint, list[DevicePort]]]:
    """Those that differ only in their place, once."""
    groups = grouped(points, lambda point: replace(point, device=None, port=None))
    return [(own[0], [(point.device, point.port) for point in own]) for own in groups]


def with_count(headline: str, points: Sequence[OpenPoint]) -> str:
    return f"{headline}; {counted(len(points), 'open point')}" if points else headline
