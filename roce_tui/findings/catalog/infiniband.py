"""Findings on an InfiniBand subnet's managers and QoS."""

from roce_tui.findings.finding_type import Case, FindingType
from roce_tui.findings.fix import apply_step
from roce_tui.i18n import N_

ADD_THE_MANAGER = N_("Add its host to the profile, and do not leave it out with --limit. Or turn that manager off.")


class IbFabricUnread(FindingType):
    """A tool hung, or a port did not answer."""

    id = "ib-fabric-unread"
    evidence = "The command and its reply"
    remedy = "Look at that node"
    whole = Case(
        "error",
        N_("The fabric is unknown."),
        N_("Run that command on the host. If it hangs there too, look at `dmesg`."),
    )
    ports = Case(
        "error",
        N_("{ports} did not answer."),
        N_("Look at that node's power and management, and for an M_Key that guards it."),
    )


class IbManagerForeign(FindingType):
    """A manager is not on a host that was read."""

    id = "ib-manager-foreign"
    evidence = "`saquery SMIR`"
    remedy = "List its host"
    master = Case(
        "error",
        N_("The master subnet manager is not an OpenSM on a host that was read, so its QoS cannot be set."),
        ADD_THE_MANAGER,
    )
    standby = Case(
        "warning",
        N_("A standby manager is not on a host that was read. If it takes over, it uses its own QoS."),
        ADD_THE_MANAGER,
    )


class IbManagementPortQueried(FindingType):
    """A switch's port 0 was asked for its lanes."""

    id = "ib-management-port-queried"
    evidence = "`smpquery pi` with no port"
    remedy = "Ask a data port"
    in_pasted_text = True
    no_port_number = Case(
        "warning",
        N_("With no port number, a switch answers for its management port, whose few lanes carry no data."),
        N_("Ask for a data port: smpquery pi {lid} 1"),
    )


class IbQosOff(FindingType):
    """OpenSM or mlx4 ignores service levels."""

    id = "ib-qos-off"
    evidence = "`qos FALSE`, `enable_qos`"
    remedy = "Turn it on"
    in_pasted_text = True
    in_opensm = Case("error", N_("OpenSM's QoS is off, so it sets no tables."), apply_step("ib-qos"))
    in_opensm_file = Case(
        "warning",
        N_("OpenSM's QoS is off, so service levels have no effect."),
        N_("Set `qos TRUE` and restart OpenSM."),
    )
    in_mlx4 = Case(
        "error", N_("The mlx4 driver has enable_qos off, so this adapter ignores its tables."), apply_step("ib-driver")
    )


class IbLanesExceeded(FindingType):
    """Levels map to lanes that do not run."""

    id = "ib-lanes-exceeded"
    evidence = "`sl2vl` against `OperVLs`"
    remedy = "Fewer classes, more lanes, or `narrow_ports: fold`"
    in_pasted_text = True
    folded = Case(
        "warning",
        N_("The tables need {lanes} lanes; on {ports}, classes share one."),
        N_("Use fewer classes, or raise `lanes`."),
    )
    too_narrow = Case(
        "error",
        N_("The tables need {lanes} lanes; on {ports}, classes would share one."),
        N_("Use fewer classes, or raise `lanes`. To let them share there, set `narrow_ports: fold`."),
    )
    table_too_long = Case(
        "error", N_("An arbitration table is longer than {ports} can hold."), N_("Use fewer entries.")
    )
    mapped_beyond = Case(
        "warning",
        N_("Service levels map to lanes up to VL{highest}, but the port runs {running}."),
        N_("Raise max_op_vls in opensm.conf, or keep qos_sl2vl within the lanes that run; then restart OpenSM."),
    )


class IbTablesDiffer(FindingType):
    """Ports hold other tables than the profile's."""

    id = "ib-tables-differ"
    evidence = "`smpquery sl2vl`, `vlarb`"
    remedy = "Apply the step"
    on_ports = Case(
        "error", N_("{differing} of {ports} hold other tables or lanes than the profile's."), apply_step("ib-qos")
    )


class IbHighLimitDiffers(FindingType):
    """`VLHighLimit` is not the profile's."""

    id = "ib-high-limit-differs"
    evidence = "`smpquery pi`"
    remedy = "Apply the step"
    on_ports = Case(
        "warning",
        N_("VLHighLimit is not {limit} on {ports}, so high priority counts for more or less."),
        apply_step("ib-qos"),
    )
