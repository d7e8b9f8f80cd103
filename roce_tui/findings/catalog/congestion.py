"""Findings on ECN and congestion control."""

from roce_tui.findings.finding_type import Case, FindingType
from roce_tui.findings.fix import apply_step
from roce_tui.i18n import N_

NAME_THE_PRIORITY = N_("Name `qos.priority` and apply the congestion step, or set `congestion: keep`.")


class EcnOff(FindingType):
    """The switch does not mark."""

    id = "ecn-off"
    evidence = "Its configuration; pauses without marks"
    remedy = "Enable ECN on the queue"
    by_config = Case(
        "error",
        N_("Queue {priority} of the port to {peer} does not mark ECN, so senders are never slowed."),
        apply_step("switch-qos"),
    )
    by_counters = Case(
        "error",
        N_("The queue filled until PFC paused the senders, yet no packet arrived with an ECN mark."),
        N_("Apply the switch-qos step. If ECN is bound already, lower its thresholds or check their unit."),
        steps=("switch-qos",),
    )


class DcqcnOff(FindingType):
    """A host ignores marks or CNPs."""

    id = "dcqcn-off"
    evidence = "`ecn/*/enable`, CNP counters"
    remedy = "Enable both roles"
    in_pasted_text = True
    everywhere = Case(
        "error", N_("DCQCN is off for every priority, so congestion is not met as planned."), NAME_THE_PRIORITY
    )
    for_priority = Case(
        "error",
        N_("DCQCN is off for priority {priority}, so congestion is not met as planned."),
        apply_step("congestion"),
    )
    as_sender = Case("warning", N_("DCQCN is off: the port does not slow down when it is told of congestion."))
    as_receiver = Case("warning", N_("DCQCN is off: the port does not tell senders of ECN marks."))
    cnps_ignored = Case(
        "error", N_("The sender ignored CNPs."), N_("Turn its `{role}` role on for all eight priorities.")
    )
    no_cnps_sent = Case(
        "error",
        N_("The receiver got ECN marks and sent no CNP."),
        N_("Turn its `{role}` role on for all eight priorities."),
    )


class ZtrOff(FindingType):
    """ZTR-CC is wanted and does not run."""

    id = "ztr-off"
    evidence = "The PPCC register"
    remedy = "Apply the step"
    not_running = Case("error", N_("The port does not run ZTR-CC."), apply_step("congestion"))
    everywhere = Case(
        "error", N_("ZTR-CC is off for every priority, so congestion is not met as planned."), NAME_THE_PRIORITY
    )
    for_priority = Case(
        "error",
        N_("ZTR-CC is off for priority {priority}, so congestion is not met as planned."),
        apply_step("congestion"),
    )


class CnpMisclassified(FindingType):
    """CNPs wait behind data."""

    id = "cnp-misclassified"
    evidence = "`cnp_dscp`, CNP counters"
    remedy = "DSCP 48 on a strict queue"
    in_pasted_text = True
    not_as_profile = Case(
        "error",
        N_("CNPs leave with {field} {now}, not {wanted}, and so miss their strict queue."),
        apply_step("congestion"),
    )
    behind_data = Case("warning", N_("CNPs have DSCP {dscp}, and so wait behind other traffic on priority {priority}."))
    never_arrived = Case(
        "error",
        N_("The receiver's CNPs did not reach the senders."),
        N_("Give their DSCP a strict queue on the switch."),
    )


class CongestionUnchecked(FindingType):
    """The driver does not show DCQCN, or cannot turn it off."""

    id = "congestion-unchecked"
    evidence = "Its files"
    remedy = "See what the incast shows"
