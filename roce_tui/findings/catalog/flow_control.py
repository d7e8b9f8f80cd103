"""Findings on PFC, global pause and buffers."""

from roce_tui.findings.finding_type import Case, FindingType
from roce_tui.findings.fix import apply_step
from roce_tui.i18n import N_


class GlobalPause(FindingType):
    """Global pause in place of PFC."""

    id = "global-pause"
    evidence = "`ethtool -a`, pause counters"
    remedy = "Turn it off, and PFC on"
    in_pasted_text = True
    on_nic = Case(
        "error", N_("Global pause is on: it stops every priority at once, and excludes PFC."), apply_step("nic-qos")
    )


class PfcOff(FindingType):
    """The NIC has no PFC."""

    id = "pfc-off"
    evidence = "The PFC mask"
    remedy = "Turn it on"
    in_pasted_text = True
    on_nic = Case("error", N_("PFC is off."), apply_step("nic-qos"))


class PfcMismatch(FindingType):
    """PFC is on other priorities."""

    id = "pfc-mismatch"
    evidence = "The PFC masks"
    remedy = "One mask everywhere"
    in_pasted_text = True
    on_nic = Case("error", N_("PFC is on for priority {on}, not {wanted}."), apply_step("nic-qos"))


class SwitchPfcOff(FindingType):
    """The switch port has no PFC."""

    id = "switch-pfc-off"
    evidence = "Its configuration"
    remedy = "Turn it on"
    by_config = Case("error", N_("PFC is off for priority {priority} on the port to {peer}."), apply_step("switch-qos"))


class SwitchNoPauseBuffer(FindingType):
    """The switch took the PFC settings, but shows no headroom for the port."""

    id = "switch-no-pause-buffer"
    evidence = "Its ingress buffers"
    remedy = "Use PFC on fewer ports or priorities"


class NicBufferSmall(FindingType):
    """The NIC's headroom is sized for a shorter cable."""

    id = "nic-buffer-small"
    evidence = "Its buffers and cable length"
    remedy = "State the cable length"
    headroom = Case(
        "warning",
        N_("The PFC headroom is sized for {sized_for} m of cable, and the cable is {metres} m long."),
        apply_step("nic-qos"),
    )
    size = Case("error", N_("The lossless buffer is too small for {metres} m of cable."), apply_step("nic-qos"))


class RateLimited(FindingType):
    """The lossless class is capped."""

    id = "rate-limited"
    evidence = "`ratelimit` in `mlnx_qos`"
    remedy = "Remove the limit"
    in_pasted_text = True
    on_nic = Case("warning", N_("Priority {priority} is limited to {limit}."))
    left_by_test = Case("warning", N_("A test's rate limit is on the port."), N_("Roll back the run that left it."))
