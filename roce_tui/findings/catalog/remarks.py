"""Findings that are the cause of no other."""

from roce_tui.findings.finding_type import Case, FindingType
from roce_tui.findings.fix import apply_step
from roce_tui.i18n import N_

TICK_IT_OFF = N_("Do this on the switch, then tick it off in the {step} step.")
CONFIRM_BY_EYE = N_(
    "It should be: {wanted}. If the output shows that, give {switch} `by_eye: [{setting}]` in the "
    "profile, and run again. The report then says that it was confirmed by eye."
)
FIND_THE_COMMAND = N_("Look for the command with `?` in the switch's CLI, and keep it in the profile under `extra`.")
KEEP_ITS_QOS = N_("To keep its QoS and only test it, give the switch `qos: keep` in the profile.")


class NotPersistent(FindingType):
    """A reboot would lose settings."""

    id = "not-persistent"
    evidence = "Boot files, saved configuration"
    remedy = "Persist them"
    differs_at_boot = Case(
        "warning", N_("A reboot would lose these settings, or bring back others."), apply_step("persist")
    )
    step_not_run = Case(
        "info", N_("The persist step was not run, so the next reboot may lose these changes."), apply_step("persist")
    )
    step_not_done = Case("info", N_("The {step} step is not done: {settings}."), apply_step("persist"))
    not_ticked_off = Case("info", N_("Not done: {task}."), TICK_IT_OFF)
    stored_by_later_run = Case(
        "warning",
        N_("Run {run} stored settings for the next boot, so a reboot may bring back what was undone."),
        N_("Apply the persist step again."),
        steps=("persist",),
    )


class AddressUnmanaged(FindingType):
    """A network manager controls the port and did not add its address, so it removes the address if the link drops."""

    id = "address-unmanaged"
    evidence = "The manager's state"
    remedy = "Apply `persist`, and reboot at a quiet time"
    not_added_by_manager = Case(
        "warning",
        N_("{manager} manages the port but did not add {address}, and removes it if the link drops."),
        N_("Apply the persist step, then reboot the host at a quiet time."),
        steps=("persist",),
    )


class ConfigDiffers(FindingType):
    """A rolled-back switch differs from its copy."""

    id = "config-differs"
    evidence = "The differing lines"
    remedy = "Compare with the copy"
    after_rollback = Case(
        "warning", N_("The configuration differs from the copy taken before the run."), N_("The copy is {path}")
    )


class LeftInPlace(FindingType):
    """Rollback did not undo a change."""

    id = "left-in-place"
    evidence = "Its reason"
    remedy = "Undo it yourself"
    by_rollback = Case("warning", N_("Not undone: {setting}; {reason}."))


class OutputNotUnderstood(FindingType):
    """A switch printed an unknown form."""

    id = "output-not-understood"
    evidence = "The output"
    remedy = "[Judge it by eye](corrections.md#output-that-is-not-understood)"
    setting = Case(
        "warning", N_("roce-tui cannot read the setting {setting} from the switch's output."), CONFIRM_BY_EYE
    )
    after_change = Case(
        "warning",
        N_("The switch took the lines for {setting}, but roce-tui does not see them in its output."),
        CONFIRM_BY_EYE,
    )
    command = Case("info", N_("The output of `{command}` was not understood; judge it by eye."))


class SwitchNeedsInput(FindingType):
    """The driver does not know a command."""

    id = "switch-needs-input"
    evidence = "The setting"
    remedy = "Supply it"
    not_ticked_off = Case("info", N_("Not done: {task}."), TICK_IT_OFF)
    command_unknown = Case("info", N_("Not configured by roce-tui: {what}."), FIND_THE_COMMAND)
    left_to_test = Case(
        "info",
        N_("Not configured by roce-tui: {what}. The traffic test shows whether the switch has it already."),
        FIND_THE_COMMAND,
    )


class OneQueuePairSlow(FindingType):
    """The port reaches its bandwidth only with several queue pairs."""

    id = "one-queue-pair-slow"
    evidence = "Both rates"
    remedy = "Applications use several"
    fast_with_more = Case(
        "info",
        N_("This port reaches its bandwidth with {more} queue pairs, but not with {few}, as some cards do."),
        N_("Have applications use several. `test: {{queue_pairs: {more}}}` skips the first attempt."),
    )


class MarkingByApplication(FindingType):
    """The driver cannot force a traffic class or a PCP."""

    id = "marking-by-application"
    evidence = "The driver, the trust"
    remedy = "Applications set their own"
    pcp = Case(
        "info",
        N_(
            "Applications that do not use RDMA-CM must set the service level, which becomes the PCP, and the "
            "traffic class, by which the switch sorts."
        ),
        N_(
            "Set NCCL_IB_SL={level} NCCL_IB_TC={tos}, UCX_IB_SL={level} UCX_IB_TRAFFIC_CLASS={tos}, or -S {level} "
            "--tclass={tos} for perftest."
        ),
    )
    cannot_force = Case(
        "info",
        N_("This driver cannot force a traffic class: applications that do not use RDMA-CM must set it."),
        N_("Set NCCL_IB_TC={tos}, UCX_IB_TRAFFIC_CLASS={tos}, or --tclass={tos} for perftest."),
    )


class StepDoesNotApply(FindingType):
    """The adapter lacks the setting."""

    id = "step-does-not-apply"
    evidence = "The adapter"
    remedy = "None"
    no_dcb = Case("info", N_("This Soft-RoCE port has no DCB, so trust, PFC and ETS do not apply to it."))


class LldpOff(FindingType):
    """The switch hears no neighbours, so cables are found by the MAC table alone."""

    id = "lldp-off"
    evidence = "Its configuration"
    remedy = "Turn LLDP on, if the site allows it"
    on_switch = Case("info", N_("LLDP is off, so only the MAC table shows what is cabled to each port."))


class SwitchPollingOff(FindingType):
    """The switch does not collect a counter that the proof needs."""

    id = "switch-polling-off"
    evidence = "Its poller's settings"
    remedy = "Turn the poller on"
    counters = Case("warning", N_("Polling is off for {what}."))


class SwitchQueuesShared(FindingType):
    """Priorities share a queue, so one cannot be strict."""

    id = "switch-queues-shared"
    evidence = "The switch's queue map"
    remedy = "None"
    not_strict = Case("info", N_("Priority {priorities} shares a weighted queue on this switch, so it is not strict."))


class SwitchPortsSkipped(FindingType):
    """Ports in `qos_ports` are not configured, and stay down."""

    id = "switch-ports-skipped"
    evidence = "Its configuration"
    remedy = "Configure them first"
    unconfigured = Case("info", N_("Ports that are not configured stay down, and get no profiles: {ports}."))


class SwitchQosKept(FindingType):
    """The switch keeps its own QoS."""

    id = "switch-qos-kept"
    evidence = "The settings that differ"
    remedy = "Have its owner confirm them"
    for_reason = Case(
        "info",
        "{reason}",
        N_("Have the switch's owner confirm its QoS settings. The profile's values do not describe them."),
    )


class SwitchAlreadyLossless(FindingType):
    """The switch seems lossless, with other QoS settings than the profile's."""

    id = "switch-already-lossless"
    evidence = "The settings that differ"
    remedy = "[Keep them](switches.md#a-switch-that-is-already-lossless), or replace them"
    as_read = Case(
        "info",
        N_("The switch appears to be lossless already, with other QoS settings than the profile's."),
        KEEP_ITS_QOS,
    )
    unread = Case(
        "info",
        N_("roce-tui cannot change this switch's QoS, and cannot read yet whether it is lossless."),
        KEEP_ITS_QOS,
    )


class SettingUnknown(FindingType):
    """A name under `skip` or `by_eye` is none of the switch's settings."""

    id = "setting-unknown"
    evidence = "The profile"
    remedy = "Correct the name"
    in_profile = Case(
        "warning",
        N_("The profile names {name} under `skip` or `by_eye`, but this switch has no such setting."),
        N_("Correct or remove the name: {hint}"),
    )
