"""The priority trace: one packet's way from the application to the receiver, and the CNP's way back."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from roce_tui.model.fact import UNREAD, Fact
from roce_tui.model.setting import plain
from roce_tui.nics.nvidia.dcqcn import CNP_DSCP
from roce_tui.profile.values import KEEP
from roce_tui.site.site import Site, SitePort
from roce_tui.traffic.counters import nic_of, switch_of, total
from roce_tui.traffic.perftest_run import PerftestRun, priority_of, tos_of
from roce_tui.traffic.verdict import cc_feedback, marking

HopState = Literal["ok", "wrong", "unknown"]
_UNCONGESTED = "not congested, so not seen to act"


@dataclass(frozen=True, slots=True)
class Hop:
    name: str
    place: str = ""
    setting: str = ""
    evidence: str = ""
    state: HopState = "unknown"


@dataclass(frozen=True)
class Trace:
    title: str
    hops: list[Hop]

    @property
    def first_wrong(self) -> Hop | None:
        return next((hop for hop in self.hops if hop.state == "wrong"), None)


def traces(
    site: Site, runs: Sequence[PerftestRun], feedback: Mapping[PerftestRun, cc_feedback.CcFeedback]
) -> list[Trace]:
    """One for each pair that carried traffic. Soft-RoCE has no priorities to follow."""
    worked, algorithms = (
        [run for run in runs if run.worked and not run.superseded],
        cc_feedback.algorithms_at(site),
    )
    incasts: dict[SitePort, list[PerftestRun]] = defaultdict(list)
    for run in (run for run in worked if run.kind in ("incast", "stress")):
        for port in run.ports:
            incasts[port].append(run)

    def trace(run: PerftestRun) -> Trace:
        near = list(dict.fromkeys(incast for port in run.ports for incast in incasts[port]))
        return Trace(run.title, list(_hops(site, run, near, algorithms[run.receiver] == "dcqcn", feedback)))

    return [trace(run) for run in worked if run.kind in ("verbs", "marking") and not run.receiver.is_soft_roce]


def _state(is_wrong: bool, is_shown: bool) -> HopState:
    return "wrong" if is_wrong else "ok" if is_shown else "unknown"


def _hops(
    site: Site,
    run: PerftestRun,
    incasts: Sequence[PerftestRun],
    by_marks: bool,
    feedback: Mapping[PerftestRun, cc_feedback.CcFeedback],
) -> Iterator[Hop]:
    sender, receiver = run.senders[0], run.receiver
    at_sender, *in_switch, at_receiver = marking.hops(run)
    yield from _marking(sender)
    yield _nic("sender", sender, at_sender)
    for seen in in_switch:
        yield from _switch(site, run, seen, incasts)
        if by_marks:
            yield _ecn(site, run, seen, incasts)
    yield _nic("receiver", receiver, at_receiver)
    if by_marks:
        yield _cnp(run, [i for i in incasts if i.receiver is receiver and i.kind == "incast"], feedback)


def _marking(sender: SitePort) -> Iterator[Hop]:
    nic, tos = sender.nic, tos_of(sender)
    defaults = {"RDMA-CM": nic.cm_tos, "forced": nic.forced_traffic_class}
    read = {name: fact.value for name, fact in defaults.items() if fact.known}
    unmarked = sender.qos.tos != KEEP and any(value != tos for value in read.values())
    level = f", SL {priority_of(sender)}" * sender.by_pcp
    yield Hop("application", sender.title, f"ToS {tos}{level}", plain(read), _state(unmarked, bool(read)))
    mode = f"RDMA-CM uses RoCE {nic.cm_mode.otherwise('?')}"
    yield Hop("dscp", sender.title, f"DSCP {tos >> 2}", mode, _state(nic.cm_mode.value == "v1", nic.cm_mode.known))


def _nic(name: str, port: SitePort, seen: marking.HopEvidence) -> Hop:
    qos, priority = port.nic.qos, priority_of(port)
    mapped = qos.dscp_map.otherwise({}).get(tos_of(port) >> 2)
    trust = "trust unread" if not qos.dscp_map.known else f"priority {mapped}" if qos.dscp_map.value else "trusts PCP"
    pfc = f"PFC {plain(qos.pfc.value) if qos.pfc.value else 'off' if qos.pfc.known else 'unread'}"
    lossy = port.qos.lossless != [] and qos.pfc.known and priority not in qos.pfc.otherwise([])
    state = _state(lossy or seen.state == "wrong", seen.state == "ok" and qos.pfc.known)
    return Hop(name, port.title, f"{trust}, {pfc}", seen.evidence, state)


def _switch(site: Site, run: PerftestRun, seen: marking.HopEvidence, incasts: Sequence[PerftestRun]) -> Iterator[Hop]:
    sender, priority = run.senders[0], priority_of(run.receiver)
    entry = f"{sender.spec.switch} port {sender.switch_port}" if sender.spec.switch else seen.where
    by_queue = {
        "ok": "the queue shows that it does",
        "wrong": "the queue shows that it does not",
        "unknown": "not shown",
    }
    yield Hop("switch-trust", entry, f"must trust DSCP {tos_of(sender) >> 2}", by_queue[seen.state], seen.state)
    yield Hop("switch-queue", seen.where, f"queue {priority}", seen.evidence, seen.state)

    ingress = site.switches.get(sender.spec.switch or "")
    pfc: Fact[list[int]] = ingress.pfc(sender.switch_port or "") if ingress else UNREAD
    sent_into = [incast for incast in incasts if sender in incast.senders]
    pauses = sum(incast.pauses_received(sender) for incast in sent_into)
    drops = sum(i.at(switch_of(i.receiver)).get(f"discards.{priority}", 0) for i in (run, *sent_into))
    off = sender.qos.lossless != [] and pfc.known and priority not in pfc.otherwise([])
    evidence = f"{pauses:,} pauses reached the sender, {drops:,} drops" if sent_into or drops else _UNCONGESTED
    setting = f"PFC {plain(pfc.value) if pfc.value else 'off' if pfc.known else 'unread'}"
    yield Hop("switch-pfc", entry, setting, evidence, _state(off or bool(drops), bool(pauses)))


def _ecn(site: Site, run: PerftestRun, seen: marking.HopEvidence, incasts: Sequence[PerftestRun]) -> Hop:
    receiver, priority = run.receiver, priority_of(run.receiver)
    egress = site.switches.get(receiver.spec.switch or "")
    ecn: Fact[bool] = egress.marks_ecn(receiver.switch_port or "", priority or 0) if egress else UNREAD
    received = [incast for incast in incasts if incast.receiver is receiver]
    marks = sum(total(incast.at(nic_of(receiver)), "ecn_marks") or 0 for incast in received)
    state = _state(ecn.value is False and receiver.qos.ecn != KEEP, bool(marks))
    setting = f"ECN {plain(ecn.value) if ecn.known else 'unread'}"
    return Hop("switch-ecn", seen.where, setting, f"{marks:,} marks arrived" if received else _UNCONGESTED, state)


def _cnp(
    run: PerftestRun, incasts: Sequence[PerftestRun], feedback: Mapping[PerftestRun, cc_feedback.CcFeedback]
) -> Hop:
    sender, receiver, priority = run.senders[0], run.receiver, priority_of(run.receiver)
    ends = (("sender", sender), ("receiver", receiver))
    roles = [port.nic.control.roles.otherwise({}).get(f"{role} {priority}") for role, port in ends]
    dscp, wanted = receiver.nic.control.parameters.otherwise({}).get(CNP_DSCP), receiver.qos.cnp
    off, misclassified = False in roles, dscp is not None and wanted != KEEP and dscp != wanted.dscp
    setting = "not shown by this driver" if dscp is None else f"DSCP {dscp}"
    setting += ", DCQCN off" if off else ", DCQCN on" * all(roles)
    sent = sum(incast.at(nic_of(receiver)).get("cnps_sent", 0) for incast in incasts)
    handled = sum(incast.at(nic_of(port)).get("cnps_handled", 0) for incast in incasts for port in incast.senders)
    evidence = f"{sent:,} sent, {handled:,} handled" if incasts else _UNCONGESTED
    state = _state(off or misclassified, any(feedback[incast].closed for incast in incasts))
    return Hop("cnp", f"{receiver.device} → {sender.device}", setting, evidence, state)
