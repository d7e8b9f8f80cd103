"""NIC QoS: DCBX owner, trust and DSCP map, global pause, PFC, ETS and receive buffers."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any, Protocol

from roce_tui.findings.finding import Finding
from roce_tui.linux import dcb, ethtool
from roce_tui.model.command import Command, RunCommand
from roce_tui.model.fact import known, parsed
from roce_tui.model.nic import PortQos
from roce_tui.model.setting import ReadBackRules, Risk, Setting, UndoRules, plain
from roce_tui.nics.nvidia import dms, mlnx_qos, via_dms
from roce_tui.profile.schema import Qos
from roce_tui.profile.values import KEEP
from roce_tui.site.port import PhysicalPort
from roce_tui.site.site import Site
from roce_tui.steps import nic_buffers
from roce_tui.steps.step import Step
from roce_tui.text.number_ranges import by_number, by_range

_DEFAULT_MAP = {dscp: dscp >> 3 for dscp in range(64)}


class QosTool(nic_buffers.BufferTool, Protocol):
    RETURNS_DCBX_TO_FIRMWARE: bool

    def read(self, netdev: str, ask: RunCommand) -> PortQos: ...
    def set_dcbx(self, netdev: str, owner: str) -> list[Command]: ...
    def set_dscp_map(self, netdev: str, old: dict[int, int], new: dict[int, int]) -> list[Command]: ...
    def set_pfc(self, netdev: str, priorities: list[int]) -> list[Command]: ...
    def set_ets(self, netdev: str, ets: dict[str, list[Any]]) -> list[Command]: ...


def qos_tool(port: PhysicalPort) -> QosTool:
    return mlnx_qos if "mlnx_qos" in port.host.tools else dcb


def read_qos(port: PhysicalPort, ask: RunCommand) -> None:
    if not port.waits_for_netdev:
        port.nic.qos = qos_tool(port).read(port.netdev, ask)
        if {"mlnx_qos", "dcb"} <= port.host.tools:  # mlnx_qos does not say
            port.nic.qos = replace(port.nic.qos, traffic_classes=dcb.read_traffic_classes(port.netdev, ask))
        port.nic.pause = parsed(ask(ethtool.show_pause(port.netdev)), ethtool.parse_pause)
        via_dms.read(port, ask, dms.TRUST, dms.PFC)
    if port.adapter.mlx4:  # the kernel stores a DSCP map for it, which nothing obeys
        port.nic.qos = replace(port.nic.qos, dscp_map=known({}, f"a {port.adapter.model} trusts PCP only"))


def _settings(site: Site) -> Iterator[Setting]:
    for port in site.focused_ports:
        # Pause goes off before PFC goes on, so that undo turns it on last: doing that clears PFC.
        for setting in (_dcbx(port), _trust(port), _pause(port), _pfc(port), _ets(port)):
            setting.deferred_reason = port.waits_for_netdev
            if not port.waits_for_netdev and not {"mlnx_qos", "dcb"} & port.host.tools:
                setting.deferred_reason = "neither mlnx_qos nor dcb is installed yet"
            if port.is_soft_roce and setting.observed.state == "unsupported":
                setting.wanted = KEEP
            if port.adapter.mlx4 and (setting.name == "trust" or (setting.name == "ets" and _lacks_ets(port))):
                setting.wanted = KEEP
            yield setting.repeated_at_boot({"trust": "pcp", "map": {}})
        if nic_buffers.apply_to(port):
            yield nic_buffers.setting(port, qos_tool(port))


def _lacks_ets(port: PhysicalPort) -> bool:
    """With some firmware, mlx4 offers PFC and nothing else."""
    return port.nic.qos.pfc.known and not port.nic.qos.ets.known


def _dcbx(port: PhysicalPort) -> Setting:
    tool = qos_tool(port)
    one_way = "" if tool.RETURNS_DCBX_TO_FIRMWARE else "`dcb` cannot hand DCBX back to the firmware; a reboot does"
    return port.setting(
        "dcbx",
        port.nic.qos.dcbx,
        port.qos.dcbx,
        move=lambda _old, new: tool.set_dcbx(port.netdev, new),
        describe={"os": "OS", "firmware": "firmware"}.__getitem__,
        risk=Risk(needs={"irreversible": one_way} if one_way else {}, disturbs="port"),
        undo=UndoRules(impossible_reason=one_way),
    )


def _wanted_map(qos: Qos, now: dict[int, int]) -> dict[int, int]:
    """All 64 entries, since one that is not listed keeps a hidden value in firmware."""
    wanted = _DEFAULT_MAP | now
    if qos.cnp != KEEP:
        wanted[qos.cnp.dscp] = qos.cnp.priority
    if qos.dscp != KEEP and qos.priority != KEEP:
        wanted[qos.dscp] = qos.priority
    return wanted


@cache
def _trust_value(entries: tuple[tuple[int, int], ...]) -> dict[str, Any]:
    """Thousands of ports have the same two or three maps."""
    return {"trust": "dscp" if entries else "pcp", "map": by_range(dict(entries))}


def _trust(port: PhysicalPort) -> Setting:
    def value(dscp_map: dict[int, int]) -> dict[str, Any]:
        return _trust_value(tuple(dscp_map.items()))

    def describe(trust: dict[str, Any]) -> str:
        entries = by_number(trust["map"])
        shown = [dscp for dscp in (port.qos.dscp, KEEP if port.qos.cnp == KEEP else port.qos.cnp.dscp) if dscp != KEEP]
        notes = [f"{dscp}→{entries.get(dscp, '?')}" for dscp in shown] + [f"{len(entries)} of 64"] * (len(entries) < 64)
        return ", ".join(["DSCP", *notes]) if entries else "PCP"

    now = port.nic.qos.dscp_map
    wanted = _wanted_map(port.qos, now.otherwise({})) if port.qos.trust == "dscp" else {}
    setting = port.setting(
        "trust",
        now.map(value),
        KEEP if port.qos.trust == KEEP else value(wanted),
        move=lambda old, new: qos_tool(port).set_dscp_map(port.netdev, by_number(old["map"]), by_number(new["map"])),
        describe=describe,
        risk=Risk(disturbs="port"),
    )
    return via_dms.route_trust(setting, port, value(_DEFAULT_MAP))


def _pause(port: PhysicalPort) -> Setting:
    return port.setting(
        "global-pause",
        port.nic.pause,
        KEEP if port.qos.pause == KEEP else dict.fromkeys(("rx", "tx"), port.qos.pause),
        move=lambda _old, new: [ethtool.set_pause(port.netdev, new)],
        describe=lambda pause: plain(pause["rx"] if pause["rx"] == pause["tx"] else pause),
        risk=Risk(disturbs="port"),
    )


def _pfc(port: PhysicalPort) -> Setting:
    setting = port.setting(
        "pfc",
        port.nic.qos.pfc,
        port.qos.lossless,
        move=lambda _old, new: qos_tool(port).set_pfc(port.netdev, new),
        describe=lambda priorities: f"priority {plain(priorities)}" if priorities else "off",
        risk=Risk(disturbs="port"),
    )
    return via_dms.route(setting, port, dms.PFC, dms.pfc_text)


def _by_priority(ets: dict[str, list[Any]]) -> list[Any]:
    return [ets["shares"][number] for number in ets["classes"]]


def _describe_ets(ets: dict[str, list[Any]]) -> str:
    shares = _by_priority(ets)
    text = f"all {shares[0]}" if len(set(shares)) == 1 else plain(shares)
    return text if len(set(ets["classes"])) == 8 else f"{text} (classes {plain(ets['classes'])})"


def _ets(port: PhysicalPort) -> Setting:
    shares, count = port.qos.shares, port.nic.qos.traffic_classes.otherwise(0)
    more_classes = "Set NUM_OF_TC_P1 and NUM_OF_TC_P2 to 0 (8 classes) with mlxconfig and reboot, or use `ets: keep`."
    return port.setting(
        "ets",
        port.nic.qos.ets,
        KEEP if shares == KEEP else {"classes": list(range(8)), "shares": shares},
        move=lambda _old, new: qos_tool(port).set_ets(port.netdev, new),
        describe=_describe_ets,
        # The factory map swaps priorities 0 and 1, which matters only if their shares differ.
        accepts=lambda ets: len(set(ets["classes"])) == 8 and _by_priority(ets) == shares,
        risk=Risk(disturbs="marking"),
        blocked=f"the adapter has {count} traffic classes, and ETS needs 8. {more_classes}" if 0 < count < 8 else "",
        read_back=ReadBackRules(
            advice="" if count else f"The adapter may have fewer than 8 traffic classes. {more_classes}"
        ),
    )


def _findings(site: Site) -> Iterator[Finding]:
    yield from via_dms.findings(site)
    for port in site.ports:
        if port.is_soft_roce and port.nic.qos.pfc.state == "unsupported":
            summary = "This Soft-RoCE port has no DCB, so trust, PFC and ETS do not apply to it."
            yield port.finding("step-does-not-apply", "info", summary)


STEP = Step(
    "nic-qos",
    "NIC QoS",
    "Makes the NIC sort packets by DSCP or PCP, pause only the lossless priority, and share the link. "
    "Changing PFC bounces the link.",
    _settings,
    _findings,
    (read_qos, nic_buffers.read_cable_length),
)
