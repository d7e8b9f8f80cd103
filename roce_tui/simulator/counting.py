"""What traffic does to the counters of NICs and switches: marks, pauses and losses."""

import math

from roce_tui.simulator.flows import Flow
from roce_tui.simulator.paths import Hop


def queue_at(hop: Hop, flow: Flow) -> int:
    return hop.switch.queue_of(hop.entry, flow.dscp)


def _slows_down(flow: Flow, hops: list[Hop], packets: float, marks: bool) -> bool:
    """Counts the congestion-control loop, and says whether it closed."""
    sender, receiver = flow.sender, flow.receiver
    sent_on, received_on = map(flow.priority_at, (sender, receiver))
    marked = int(packets * 0.02) if marks else 0
    notifies = bool(receiver.congestion_control) and receiver.runs_dcqcn("np", received_on)
    # A CNP in a queue that is not strict waits behind the congestion that it reports.
    way_back = [(hop, hop.switch.queue_of(hop.exit, receiver.state.tuning["np_cnp_dscp"])) for hop in hops]
    arrives = notifies and bool(hops) and all(hop.switch.is_strict(hop.entry, queue) for hop, queue in way_back)
    obeys = bool(sender.congestion_control) and sender.runs_dcqcn("rp", sent_on)
    receiver.counters.update(np_ecn_marked_roce_packets=marked, np_cnp_sent=marked // 2 if notifies else 0)
    sender.counters["rp_cnp_handled" if obeys else "rp_cnp_ignored"] += marked // 2 if arrives else 0
    by_delay = notifies and sender.congestion_control == receiver.congestion_control == "ztr"
    return obeys and (by_delay or (marks and arrives))


def _push_back(flow: Flow, hops: list[Hop], packets: float) -> int:
    """Pauses pass from the full queue toward the sender. Returns what is dropped at the first hop that cannot."""
    sender, fabric, pauses = flow.sender, flow.sender.host.fabric, math.ceil(packets / 500)
    for before, hop in reversed(list(zip([None, *hops], hops, strict=False))):
        queue = queue_at(hop, flow)
        sent_on = queue_at(before, flow) if before else flow.priority_at(sender)
        heeded = fabric.pauses_on(before.switch, before.exit) if before else sender.state.pfc
        if queue != sent_on or queue not in fabric.pauses_on(hop.switch, hop.entry) & heeded:
            hop.switch.asic_counters[hop.exit][f"drops{queue}"] += int(packets * 0.03)
            return int(packets * 0.03)
        hop.switch.asic_counters[hop.entry][f"pauses_sent{queue}"] += pauses
        if before:
            before.switch.asic_counters[before.exit][f"pauses_received{queue}"] += pauses
        else:
            sender.counters[f"rx_prio{queue}_pause"] += pauses
    return 0 if hops else int(packets * 0.03)


def _hold_back(flow: Flow, hops: list[Hop], packets: float) -> int:
    """A NIC that cannot keep up pauses whatever feeds it. Returns what it drops where that does not work."""
    receiver, priority, pauses = flow.receiver, flow.priority_at(flow.receiver), math.ceil(packets / 500)
    if priority not in receiver.state.pfc:
        return int(packets * 0.03)
    receiver.counters[f"tx_prio{priority}_pause"] += pauses
    if not hops:
        flow.sender.counters[f"rx_prio{priority}_pause"] += pauses
        return 0 if priority in flow.sender.state.pfc else int(packets * 0.03)
    hops[-1].switch.asic_counters[hops[-1].exit][f"pauses_received{priority}"] += pauses
    return 0 if priority in receiver.host.fabric.pauses_on(hops[-1].switch, hops[-1].exit) else int(packets * 0.03)


def _spill(flow: Flow, hop: Hop, packets: float) -> int:
    """What a faulty port drops, whatever its PFC."""
    spilled = math.ceil(packets * flow.sender.host.fabric.dropping.get((hop.switch, hop.exit), 0))
    hop.switch.asic_counters[hop.exit][f"drops{queue_at(hop, flow)}"] += spilled
    return spilled


def carry(flow: Flow, hops: list[Hop], packets: float, congesting_pairs: int, outruns_receiver: bool) -> None:
    sender, receiver = flow.sender, flow.receiver
    sent_on, received_on = map(flow.priority_at, (sender, receiver))
    marks = bool(congesting_pairs) and any(hop.switch.marks(hop.exit, queue_at(hop, flow)) for hop in hops[-1:])
    controlled = _slows_down(flow, hops, packets, marks)
    overflows = congesting_pairs > (sender.host.fabric.controlled_queue_pairs if controlled else 0)
    dropped = _push_back(flow, hops, packets) if overflows else 0
    damaged = overrun = 0
    if packets > 100:
        dropped += sum(_spill(flow, hop, packets) for hop in hops)
        damaged, overrun = math.ceil(packets * receiver.corrupts), math.ceil(packets * receiver.overruns)
    overrun += _hold_back(flow, hops, packets) if outruns_receiver else 0
    lost, frames = dropped + damaged + overrun, int(packets) * (flow.payload + 62)

    flow.delivered += max(packets - 8 * lost, 0) * flow.payload  # a loss costs the packets behind it too
    for port, way, priority in ((sender, "tx", sent_on), (receiver, "rx", received_on)):
        port.counters.update({f"{way}_prio{priority}_bytes": frames, f"{way}_prio{priority}_packets": int(packets)})
        port.counters[f"{way}_bytes_phy"] += frames
    sender.counters.update(packet_seq_err=lost)
    receiver.counters.update(out_of_sequence=lost, rx_crc_errors_phy=damaged, rx_discards_phy=overrun)
    receiver.counters[f"rx_prio{received_on}_discards"] += overrun
    if sender.adaptive_retransmit and packets > 100:  # its timer runs out while the packet still waits in a queue
        sender.counters["roce_adp_retrans"] += 1
        receiver.counters["duplicate_request"] += 1
    if receiver.stalled:
        receiver.counters.update({"tx_pause_storm_warning_events": 1, f"tx_prio{received_on}_pause": int(packets)})
    for hop in hops:
        queue, marked = queue_at(hop, flow), int(packets * 0.02) if marks and hop is hops[-1] else 0
        hop.switch.asic_counters[hop.entry]["rx"] += int(packets)
        counted = {f"packets{queue}": int(packets), f"bytes{queue}": frames, f"marks{queue}": marked}
        hop.switch.asic_counters[hop.exit].update(counted)
