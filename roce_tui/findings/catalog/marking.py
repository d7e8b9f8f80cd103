"""Findings on how traffic is marked, and sorted into priorities."""

from roce_tui.findings.finding_type import Case, FindingType
from roce_tui.findings.fix import apply_step
from roce_tui.i18n import N_

MARK_BOTH_ENDS = N_("Give both ends {option}={tos}.")


class DcbxFirmwareOwned(FindingType):
    """Firmware can overwrite PFC and ETS."""

    id = "dcbx-firmware-owned"
    evidence = "DCBX mode"
    remedy = "Give it to the OS"
    in_pasted_text = True
    on_nic = Case(
        "warning",
        N_("The firmware owns DCBX, and can overwrite PFC and ETS with what the switch announces."),
        apply_step("nic-qos"),
    )


class TrustPcpUntagged(FindingType):
    """PCP is trusted, and packets have no tag."""

    id = "trust-pcp-untagged"
    evidence = "Trust state, no VLAN"
    remedy = "Trust DSCP"
    in_pasted_text = True
    on_nic = Case(
        "error",
        N_("The port trusts PCP, which untagged packets do not carry, so all traffic takes priority 0."),
        apply_step("nic-qos"),
    )


class TrafficUnmarked(FindingType):
    """Nothing sets the lossless DSCP."""

    id = "traffic-unmarked"
    evidence = "ToS, forced class, perftest's options"
    remedy = "Set the ToS at both ends"
    in_pasted_text = True
    no_default_tos = Case(
        "error", N_("Applications that set no traffic class are not marked with ToS {tos}."), apply_step("roce-mode")
    )
    egress_map = Case(
        "error",
        N_("RDMA-CM's connections get PCP {pcp}, not {priority}, from the VLAN's egress map."),
        apply_step("roce-mode"),
    )
    tclass_with_cm = Case("warning", N_("--tclass has no effect with -R."), MARK_BOTH_ENDS)
    only_service_level = Case(
        "warning",
        N_("-S {level} travels only in a VLAN tag and sets no DSCP, so the test's traffic is unmarked."),
        MARK_BOTH_ENDS,
    )
    no_option = Case(
        "info", N_("The test sets no traffic class: unless the host marks it, it runs on priority 0."), MARK_BOTH_ENDS
    )


class SwitchMisclassifies(FindingType):
    """The switch queues the traffic elsewhere."""

    id = "switch-misclassifies"
    evidence = "Its queue counters"
    remedy = "Trust DSCP, with the hosts' map"
    by_config = Case(
        "error", N_("DSCP {dscp} from {peer} goes to queue {queue}, not {priority}."), apply_step("switch-qos")
    )
    by_counters = Case(
        "error",
        N_("Traffic{how} was counted on queue {counted_on}, not {priority}."),
        N_(
            "Make the switch trust DSCP, with the same map as the hosts. Look for the command with `?` in its "
            "CLI, and keep it in the profile under `extra`."
        ),
    )


class SharedPortUnmarked(FindingType):
    """A virtual function or a sibling function of the port sends unmarked traffic."""

    id = "shared-port-unmarked"
    evidence = "Its RDMA device"
    remedy = "Set the ToS on that device too"
    other_functions = Case(
        "warning",
        N_("This port also carries {devices}, whose traffic is not marked with ToS {tos} and so is not lossless."),
    )
