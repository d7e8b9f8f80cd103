"""What a traffic test meets: drift, then symptoms, then what it did not exercise."""

from roce_tui.findings.catalog.marking import MARK_BOTH_ENDS
from roce_tui.findings.finding_type import Case, FindingType
from roce_tui.i18n import N_

CHECK_PFC = N_("Check PFC on this priority at every hop, and the buffer that it uses.")


class NotAsProfile(FindingType):
    """A setting differs from the profile when the test runs. An error on the traffic's path; elsewhere, or if it
    cannot be read, a note.
    """

    id = "not-as-profile"
    evidence = "The settings"
    remedy = "Apply that step"
    on_path = Case("error", N_("{step} is not as the profile wants, on the traffic's path: {settings}."))
    off_path = Case("info", N_("{step} is not as the profile wants, or does not read back."))
    step_not_done = Case("info", N_("The {step} step is not done: {settings}."))
    unknown_guid = Case(
        "warning",
        N_("A rule names a GUID that no linked port has, so it matches no path."),
        N_("Give the port's GUID from `ibstat`, which is not its node's."),
    )


class PeerUnreachable(FindingType):
    """Wrong VLAN, address or cable."""

    id = "peer-unreachable"
    evidence = "Ping fails"
    remedy = "Correct the path"
    in_pasted_text = True
    same_network = Case(
        "error",
        N_("No ping passes to {peer} ({address})."),
        N_("Apply the switch-vlan step. If that changes nothing, check that the cables are where the profile says."),
        steps=("switch-vlan",),
    )
    routed = Case(
        "error",
        N_("No ping passes to {peer} ({address})."),
        N_("Check the routes of both hosts, both gateways, and that the switches route between the two networks."),
    )


class PerftestNoServer(FindingType):
    """perftest's control connection failed."""

    id = "perftest-no-server"
    evidence = "`Couldn't connect`"
    remedy = "Start the server; open its port"
    in_pasted_text = True
    sending = Case("error", N_("{test} to {peer} did not run."))
    receiving = Case("error", N_("{test} from {peer} did not run."))


class TrafficFailed(FindingType):
    """The transfer did not finish."""

    id = "traffic-failed"
    evidence = "perftest's message"
    remedy = "Depends on the message"
    in_pasted_text = True
    sending = Case("error", N_("{test} to {peer} did not run."))
    receiving = Case("error", N_("{test} from {peer} did not run."))
    no_result = Case(
        "info",
        N_("perftest shows no result: it failed, it hung, or the text was cut."),
        N_("If it hung, check the GIDs, the MTU of every hop, and any firewall on UDP 4791."),
    )


class TrafficOnLossyPriority(FindingType):
    """The traffic runs where there is no PFC."""

    id = "traffic-on-lossy-priority"
    evidence = "Bytes by priority"
    remedy = "Mend trust and marking"
    in_pasted_text = True
    in_test = Case("error", N_("Traffic{how} was counted on priority {counted_on}, not {priority}."))
    unmarked_application = Case(
        "info",
        N_("A verbs application that does not mark its traffic gets lossy priority {counted_on}."),
        N_("Have applications set the traffic class {tos}."),
    )
    by_counters = Case(
        "error",
        N_("The traffic was counted on priority {counted_on}, which has no PFC."),
    )
    by_option = Case("warning", N_("{option} is {given}, and that is not on a priority with PFC."), MARK_BOTH_ENDS)


class PauseStorm(FindingType):
    """A stalled receiver pauses without end."""

    id = "pause-storm"
    evidence = "Storm events"
    remedy = "Mend the host; use the PFC watchdog"
    in_pasted_text = True
    counted = Case(
        "error",
        N_("The NIC stalled and paused the switch without a break, which stops unrelated flows."),
        N_("Find why this host stops receiving (PCIe, memory, a hung driver), and turn on the switch's PFC watchdog."),
    )


class SwitchDrops(FindingType):
    """The switch dropped lossless packets."""

    id = "switch-drops"
    evidence = "Its discards"
    remedy = "PFC at every hop; buffers"
    on_exit = Case("error", N_("Packets of priority {priority} were dropped."), CHECK_PFC)
    on_entry = Case(
        "error",
        N_("Packets of priority {priority} were dropped as they entered the switch."),
        N_("Check the port's headroom and cable length, and that the other end obeys PFC on this priority."),
    )
    between_switches = Case(
        "error",
        N_("Packets of priority {priority} were dropped on a link between switches."),
        N_("Check PFC on this priority at both ends of the link, and the buffer that it uses."),
    )
    infiniband = Case(
        "error",
        N_("The port discarded packets."),
        N_("Look for a stalled receiver behind this port, or a link that went down."),
    )


class ReceiverDrops(FindingType):
    """The NIC dropped packets."""

    id = "receiver-drops"
    evidence = "Its discards"
    remedy = "PFC at every hop; buffers"
    in_pasted_text = True
    lossless_priority = Case("error", N_("Packets of priority {priority} were dropped."), CHECK_PFC)
    unknown_priority = Case(
        "warning", N_("The NIC dropped packets, of a priority that its counter does not say."), CHECK_PFC
    )
    other_priority = Case(
        "warning",
        N_("Packets of priority {dropped} were dropped, which matters if RoCE traffic is there."),
        N_("Mark RoCE traffic for priority {priority}, and check that its bytes are counted there."),
    )


class SequenceErrors(FindingType):
    """Packets were lost or reordered."""

    id = "sequence-errors"
    evidence = "RDMA counters"
    remedy = "Look for discards"
    in_pasted_text = True
    counted = Case(
        "warning",
        N_("RDMA packets arrived out of sequence: they were lost, or reordered."),
        N_("Look for discards on the receiving NIC and on the switch, and check PFC at every hop."),
    )


class BandwidthLow(FindingType):
    """Below `min_percent` of the ceiling."""

    id = "bandwidth-low"
    evidence = "perftest's rates; on a large site, with [several partners](traffic.md#naming-the-port)"
    remedy = "Drops, other traffic, limits, NUMA"
    pair = Case("error", N_("{gbps:.1f} Gb/s to {peer} is below {percent}% of {expected:.1f} Gb/s."))
    port = Case(
        "error",
        N_("This is the slow port: {ways}, it reaches only {percent}% of its ceiling."),
        N_("Look at this port's cable, slot and processor, and for a rate limit or other traffic on it."),
    )


class IncastCollapse(FindingType):
    """Several senders together fill much less of the link than one does."""

    id = "incast-collapse"
    evidence = "perftest's rates in an incast"
    remedy = "Check the ECN thresholds and the DCQCN parameters"
    at_receiver = Case(
        "error",
        N_("Under congestion, this port received only {gbps:.1f} Gb/s, {percent:.0f}% of {expected:.1f} Gb/s."),
        N_(
            "The senders slow down too much. Check the ECN thresholds and their unit on its switch port, and the "
            "senders' DCQCN parameters."
        ),
    )


class IbShareOff(FindingType):
    """A class did not get its share."""

    id = "ib-share-off"
    evidence = "`ib_send_bw` on each level"
    remedy = "Check the driver"
    measured = Case(
        "error",
        N_("The service levels did not get their shares."),
        N_("If the tables read back as wanted, look at the adapter's driver: mlx4 needs enable_qos."),
    )


class WorseTogether(FindingType):
    """A trial did badly in its round, and well when repeated."""

    id = "worse-together"
    evidence = "Both results"
    remedy = "A shared uplink or PCIe switch, or a fault that comes and goes"
    then_well = Case(
        "warning",
        N_("{tests} did badly while others ran, and well when tested again."),
        N_("Look for what they share, such as an uplink or a PCIe switch, or for a fault that comes and goes."),
    )


class LinkUntested(FindingType):
    """An open point: a listed link carried no test traffic, or no pause."""

    id = "link-untested"
    evidence = "Its counters"
    remedy = "Route over it, or take it out of `links`"


class RouteUntested(FindingType):
    """An open point: no traffic ran between two networks that route to each other."""

    id = "route-untested"
    evidence = "The trials"
    remedy = "Check the gateways"
