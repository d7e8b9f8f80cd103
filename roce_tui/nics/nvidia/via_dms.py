"""`via: dms`: the settings that the DOCA Management Service has a path for are sent through it.

Its answers may only repeat what it was told. So where the driver shows a value too, that is the one that counts.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from roce_tui.findings.finding import Finding
from roce_tui.model.command import Command, RunCommand
from roce_tui.model.fact import UNREAD, Fact
from roce_tui.model.setting import Render, Risk, Setting
from roce_tui.nics.nvidia import dms
from roce_tui.nics.nvidia.dms import Leaf
from roce_tui.site.port import PhysicalPort
from roce_tui.site.site import Site


def client(port: PhysicalPort) -> dms.Client | None:
    if port.congestion.via != "dms" or port.is_soft_roce or port.waits_for_netdev:
        return None
    return dms.Client(port.congestion.dms, port.nic.pci or "", port.netdev)


def read(port: PhysicalPort, ask: RunCommand, *leaves: Leaf) -> None:
    """Each path is asked for before it is relied on."""
    if not (service := client(port)):
        return
    if not port.nic.dms and not port.nic.dms_problem:
        # A login that one port was refused is not tried for the next.
        refused = (nic.dms_problem for nic in port.host.nics if nic.dms_problem and service.access.user)
        port.nic.dms_problem = next(refused, "") or service.problem(ask)
    if not port.nic.dms_problem:
        port.nic.dms |= {leaf.path: service.read(leaf, ask) for leaf in leaves}


def answer(port: PhysicalPort, leaf: Leaf) -> Fact[Any]:
    return port.nic.dms.get(leaf.path, UNREAD)


def obstacle(port: PhysicalPort, *leaves: Leaf) -> str:
    lacking = ((leaf, fact) for leaf in leaves if not (fact := answer(port, leaf)).known)
    return port.nic.dms_problem or next((f"DMS has no {leaf.path} here: {fact.reason}" for leaf, fact in lacking), "")


def route(
    setting: Setting, port: PhysicalPort, leaf: Leaf, convert: Callable[[Any], Any] = lambda value: value
) -> Setting:
    if service := client(port):
        _reroute(setting, port, leaf, lambda _old, new: [service.update(leaf, convert(new))])
    return setting


def route_trust(setting: Setting, port: PhysicalPort, default: dict[str, Any]) -> Setting:
    """DMS has the mode, which brings the `default` map, but no path for the map's entries."""
    service, direct = client(port), setting.move
    if not service or not direct:
        return setting

    def move(old: dict[str, Any], new: dict[str, Any]) -> Sequence[Command]:
        if old["trust"] == new["trust"]:
            return direct(old, new)
        if new["trust"] == "dscp":
            return [service.update(dms.TRUST, "dscp"), *direct(default, new)]
        # No source shows that DMS takes this word, so the driver's own tool follows it.
        return [replace(service.update(dms.TRUST, dms.NOT_DSCP), accepts=(0, 1, 123)), *direct(old, new)]

    _reroute(setting, port, dms.TRUST, move)
    return setting


def _reroute(setting: Setting, port: PhysicalPort, leaf: Leaf, move: Render) -> None:
    setting.boot.unattended = setting.move
    setting.blocked = setting.blocked or obstacle(port, leaf)
    if not obstacle(port, leaf):  # otherwise an undo still works, without DMS
        setting.move = move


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

    return (setting(leaf, wanted) for leaf, wanted in further_leaves(port).items() if not port.is_soft_roce)


def findings(site: Site) -> Iterator[Finding]:
    for port in (port for port in site.ports if port.nic.dms_problem):
        problem = port.nic.dms_problem
        fix = dms.HOW_TO_START
        if "does not answer" in problem:
            fix = "Check `congestion.dms` against dmsd's login, its TLS settings and the cards in its -target_pci."
        elif "not installed" in problem:
            fix = f"Install DOCA with its Management Service. {fix}"
        yield port.finding("dms-unavailable", "error", "DMS cannot be used.", problem, fix=fix)
