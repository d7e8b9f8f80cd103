"""Both ends of a link that is down or slow, side by side, and what would mend it. Pure."""

import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from roce_tui.findings.finding import Finding, Severity
from roce_tui.model.fact import UNREAD, Fact, known
from roce_tui.profile.schema import Cable
from roce_tui.profile.values import KEEP
from roce_tui.site.site import Site, SitePort
from roce_tui.switches.ports import PortFacts
from roce_tui.text.phrases import port_title


@dataclass(frozen=True)
class CableEnd:
    device: str
    port: str
    step: str  # the one that sets it
    enabled: Fact[bool] = UNREAD
    forced: Fact[float | None] = UNREAD
    fec: Fact[str] = UNREAD
    optic: Fact[str | None] = UNREAD
    top: float | None = None

    @property
    def title(self) -> str:
        return f"{self.device} {port_title(self.port)}"

    def __str__(self) -> str:
        shown: dict[str, Fact[Any]] = {
            "admin": self.enabled.map(lambda on: "up" if on else "down"),
            "speed": self.forced.map(lambda gbps: f"{gbps:g} Gb/s" if gbps else "negotiated"),
            "FEC": self.fec,
            "module": self.optic.map(lambda kind: kind or "none"),
        }
        return f"{self.title}: " + ", ".join(f"{k} {f.otherwise('unread')}" for k, f in shown.items())

    @property
    def medium(self) -> str | None:
        """Modules that talk to each other share these letters. A direct cable is one piece, so it always fits."""
        found = re.search(r"(?i)(?<![a-z])(SR|LR|ER|FR|DR|CWDM|PSM)\d?(?![a-z])", self.optic.value or "")
        return found and found[1].upper()

    @property
    def rated(self) -> float | None:
        found = re.search(r"(?i)(?<![\dx.])(\d{2,3})G", self.optic.value or "")
        return int(found[1]) if found else None


@dataclass(frozen=True)
class Fault:
    finding: Finding
    cable: Cable
    remedy: dict[str, Any]  # what the profile should say of that cable; empty where that would not help


def faults(site: Site) -> Iterator[Fault]:
    for port in site.ports:
        facts = site.switch_facts(port.spec.switch or "", port.switch_port or "")
        if not port.link or port.waits_for_netdev:
            continue
        ends = [_nic_end(port), *([_switch_end(port.spec.switch or "", facts)] if facts else [])]
        if not port.link.carrier:
            yield _down(ends, port.spec)
        elif facts and (facts.enabled.value is False or (facts.link.value is False and facts.optic == known(None))):
            summary = "The port has a link, and the switch port that the profile gives it can have none."
            fix = "Find where it is with `roce-tui cabling PROFILE`."
            yield Fault(port.finding("miscabled", "error", summary, *map(str, ends), fix=fix), port.spec, {})
        else:
            yield from _slow(ends, port.spec, port.nic.speed.value)
    for link, pair in zip(site.profile.links, site.link_directions[::2], strict=True):
        read = [(name, facts) for name, port in pair if (facts := site.switch_facts(name, port))]
        ends = [_switch_end(*end) for end in read]
        if any(facts.link.value is False for _, facts in read):
            yield _down(ends, link)
        elif read:
            yield from _slow(ends, link, read[0][1].speed.value)


def with_remedies(data: dict[str, Any], site: Site) -> dict[str, Any]:
    """The site's profile, as plain data, with the speed or FEC that would mend each cable."""
    data, profile = deepcopy(data), site.profile
    cables = [*profile.links, *(port for host in profile.hosts for port in host.ports)]
    entries = [*data.get("links", []), *(port for host in data["hosts"] for port in host.get("ports", []))]
    for fault in faults(site):
        for cable, entry in zip(cables, entries, strict=False):
            entry |= fault.remedy if cable is fault.cable else {}
    return data


def findings(site: Site) -> Iterator[Finding]:
    return (fault.finding for fault in faults(site))


def _nic_end(port: SitePort) -> CableEnd:
    nic, modes, up = port.nic, port.nic.link_modes.value, known(bool(port.link and port.link.up))
    return CableEnd(
        port.device, port.label, "ip", up, nic.forced_speed, nic.fec, nic.optic, modes.top if modes else None
    )


def _switch_end(switch: str, port: PortFacts) -> CableEnd:
    return CableEnd(switch, port.name, "switch-vlan", port.enabled, port.forced_speed, port.fec, port.optic)


def _fault(
    id: str, severity: Severity, ends: list[CableEnd], cable: Cable, summary: str, fix: str, **remedy: Any
) -> Fault:
    if remedy:
        stated = ", ".join(f"`{key}: {value}`" for key, value in remedy.items())
        fix = f"Give this cable {stated} in the profile. Apply the ip step. Apply the switch-vlan step."
    return Fault(
        Finding(id, severity, ends[0].device, ends[0].port, summary, tuple(map(str, ends)), fix), cable, remedy
    )


def _down(ends: list[CableEnd], cable: Cable) -> Fault:
    def fault(cause: str, fix: str = "", **remedy: Any) -> Fault:
        return _fault("link-down", "error", ends, cable, f"The port has no link{cause}.", fix, **remedy)

    for end in ends:
        if end.enabled.value is False:
            return fault(f": {end.title} is shut down", f"Apply the {end.step} step.")
    for end in ends:
        if end.optic.known and not end.optic.value:
            return fault(f": {end.title} holds no module", "Plug the cable in, or correct the profile.")
    if len({end.medium for end in ends} - {None}) > 1:
        return fault(": its modules are of different kinds", "Fit modules of one kind at both ends.")
    for end in ends:
        if _strays(end.forced, cable.speed) or _strays(end.fec, cable.fec):
            return fault(f": {end.title} has another speed or FEC than the profile", _apply(end))
    forced, best = {end.forced.value for end in ends if end.forced.known}, _best(ends)
    speeds = [gbps for gbps in forced if gbps]
    if speeds and (len(speeds) > 1 or (best and max(speeds) > best)):
        return fault(": its ends are set to different speeds", speed=int(best or max(speeds)))
    codings = {end.fec.value for end in ends if end.fec.known}
    if len(codings) > 1:
        gbps = max(speeds, default=best or 100)
        return fault(": its ends differ in FEC", fec="off" if gbps in (10, 40) else "rs")
    if len(forced) > 1:
        return fault(": one end negotiates its speed, and the other does not", speed=int(speeds[0]))
    if len(ends) > 1 and all(fact.known for end in ends for fact in (end.enabled, end.forced, end.fec)):
        return fault(", though both ends are set alike", "Reseat or replace the cable and its modules.")
    return fault(
        "", "Check the cable, the optics, the speed and FEC, and that the switch-vlan step has enabled its port."
    )


def _slow(ends: list[CableEnd], cable: Cable, gbps: float | None) -> Iterator[Fault]:
    """A speed that the profile states is what the link should have."""
    best = _best(ends) if cable.speed == KEEP else cable.speed
    if not gbps or not best or gbps >= best:
        return
    summary, fix = f"The link runs at {gbps:g} Gb/s, not {best:g}.", "Reseat or replace the cable and its modules."
    stray = next((end for end in ends if _strays(end.forced, cable.speed)), None)
    remedy = {"speed": int(best)} if cable.speed == KEEP and any(end.forced.value for end in ends) else {}
    yield _fault("link-slow", "warning", ends, cable, summary, _apply(stray) if stray else fix, **remedy)


def _best(ends: list[CableEnd]) -> float | None:
    """What the modules and the adapter can all do, where a module says what it can."""
    rated = [end.rated for end in ends if end.rated]
    return min(rated + [end.top for end in ends if end.top]) if rated else None


def _strays(fact: Fact[Any], wanted: object) -> bool:
    return wanted != KEEP and fact.known and fact.value != wanted


def _apply(end: CableEnd) -> str:
    return f"Apply the {end.step} step."
