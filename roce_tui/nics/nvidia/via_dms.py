"""`via: dms`: the settings that the DOCA Management Service has a path for are sent through it.

Its answers may only repeat what it was told. So where the driver shows a value too, that is the one that counts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from roce_tui.findings.catalog.adapter import DmsUnavailable
from roce_tui.findings.finding import Finding
from roce_tui.i18n import N_, _, joined
from roce_tui.model.command import Command, RunCommand
from roce_tui.model.fact import UNREAD, Fact
from roce_tui.model.nic import DEFAULT_DSCP_MAP
from roce_tui.model.setting import Render, Risk, Setting
from roce_tui.nics.nvidia import dms
from roce_tui.nics.nvidia.dms import Leaf
from roce_tui.nics.nvidia.facts import CardFacts, card
from roce_tui.site.port import PhysicalPort
from roce_tui.text.number_ranges import by_range

LEAVES = {"mtu": dms.MTU, "trust": dms.TRUST, "pfc": dms.PFC, "cm-tos": dms.TOS}  # by the name of the setting
UNAVAILABLE = DmsUnavailable.case("error", N_("DMS cannot be used."))
_START = _(
    "Give dmsd a login or client certificates, as NVIDIA's DOCA Management Service Guide describes, and run "
    "`systemctl start dmsd`. Or leave out `via: dms`."
)
_FIXES = {
    "not-installed": joined(" ", [_("Install DOCA with its Management Service."), _START]),
    "not-running": _START,
    "no-answer": _("Check `congestion.dms` against dmsd's login, its TLS settings and the cards in its -target_pci."),
}


def client(port: PhysicalPort) -> dms.Client | None:
    if port.congestion.via != "dms" or port.waits_for_netdev:
        return None
    return dms.Client(port.congestion.dms, port.nic.pci or "", port.netdev)


def read(port: PhysicalPort, ask: RunCommand, *leaves: Leaf) -> None:
    """Each path is asked for before it is relied on."""
    if not (service := client(port)):
        return
    facts = card(port)
    if not facts.dms and not facts.dms_problem:
        # A login that one port was refused is not tried for the next.
        earlier = (nic.vendor_facts.of(CardFacts).dms_problem for nic in port.host.nics if service.access.user)
        facts.dms_problem = next(filter(None, earlier), None) or service.problem(ask)
    if not facts.dms_problem:
        facts.dms |= {leaf.path: service.read(leaf, ask) for leaf in leaves}


def answer(port: PhysicalPort, leaf: Leaf) -> Fact[Any]:
    return card(port).dms.get(leaf.path, UNREAD)


def obstacle(port: PhysicalPort, *leaves: Leaf) -> str:
    if problem := card(port).dms_problem:
        return problem.text
    for leaf in leaves:
        if not (fact := answer(port, leaf)).known:
            return _("DMS has no {path} here: {reason}", path=leaf.path, reason=fact.reason)
    return ""


def route(setting: Setting, port: PhysicalPort) -> Setting:
    """For one of the LEAVES."""
    service, leaf, direct = client(port), LEAVES[setting.name], setting.move
    if not service or not direct:
        return setting
    setting.boot.unattended = direct
    if reason := obstacle(port, leaf):  # an undo still works, without DMS
        setting.blocked = setting.blocked or reason
    elif leaf == dms.TRUST:
        setting.move = _trust_move(service, direct)
    else:
        setting.move = lambda _old, new: [service.update(leaf, dms.pfc_text(new) if leaf == dms.PFC else new)]
    return setting


def _trust_move(service: dms.Client, direct: Render) -> Render:
    """DMS has the mode, which brings the default map, but no path for the map's entries."""

    def move(old: dict[str, Any], new: dict[str, Any]) -> Sequence[Command]:
        if old["trust"] == new["trust"]:
            return direct(old, new)
        if new["trust"] == "dscp":
            default = {"trust": "dscp", "map": by_range(DEFAULT_DSCP_MAP)}
            return [service.update(dms.TRUST, "dscp"), *direct(default, new)]
        # No source shows that DMS takes this word, so the driver's own tool follows it.
        return [replace(service.update(dms.TRUST, dms.NOT_DSCP), accepts=(0, 1, 123)), *direct(old, new)]

    return move


def further_leaves(port: PhysicalPort) -> dict[Leaf, Any]:
    stated = {Leaf(extra.path, extra.type): extra.value for extra in port.congestion.dms.paths}
    return {leaf: leaf.value_of(text) for leaf, text in stated.items()}


def further_settings(port: PhysicalPort) -> Iterator[Setting]:
    """Those that the profile adds."""
    service = dms.Client(port.congestion.dms, port.nic.pci or "", port.netdev)

    def setting(leaf: Leaf, wanted: Any) -> Setting:
        return port.setting(
            f"dms {leaf.path}",
            answer(port, leaf),
            wanted,
            move=lambda _old, new: [service.update(leaf, new)],
            deferred_reason=port.waits_for_netdev,
            blocked=obstacle(port, leaf),
            risk=Risk(disturbs="port"),  # nothing says what it does
        ).repeated_at_boot()

    return (setting(leaf, wanted) for leaf, wanted in further_leaves(port).items())


def findings(port: PhysicalPort) -> Iterator[Finding]:
    if problem := card(port).dms_problem:
        yield UNAVAILABLE.on(port, problem.text, fix=_FIXES[problem.code])
