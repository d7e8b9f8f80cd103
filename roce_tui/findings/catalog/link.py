"""Findings on cables, links and the host around the adapter."""

from roce_tui.findings.finding_type import Case, FindingType
from roce_tui.i18n import N_

START_A_MANAGER = N_("On one host: `systemctl enable --now opensm`, or `opensmd` with NVIDIA's driver.")
CHECK_THE_LINK = N_("Check the cable and the optics, and that the switch port is enabled with the same speed and FEC.")
REPLACE_THE_CABLE = N_("Reseat or replace the cable and its modules.")
MOVE_THE_CARD = N_("Move it to a slot with all its lanes, or check the slot's setting in the BIOS.")


class IbNoManager(FindingType):
    """No subnet manager runs."""

    id = "ib-no-manager"
    evidence = "`sminfo`; a port in Init"
    remedy = "Start OpenSM"
    in_pasted_text = True
    no_master = Case(
        "error", N_("No subnet manager is in charge, so new links stay in Init and nothing sets QoS."), START_A_MANAGER
    )


class Miscabled(FindingType):
    """The cable goes to another switch port."""

    id = "miscabled"
    evidence = "LLDP, the MAC table, or the port that counted the traffic"
    remedy = "Move it, or run `cabling --write`"
    seen_elsewhere = Case(
        "error",
        N_("The port is on {seen}, but the profile has it on {switch} port {switch_port}."),
        N_(
            "Move the cable, or correct the profile: `roce-tui cabling PROFILE --write`, or Find the cables on "
            "the Site page."
        ),
    )
    switch_link = Case(
        "error", N_("This link does not lead where the profile says."), N_("Move the cable, or correct `links`.")
    )
    switch_port_dead = Case(
        "error",
        N_("The port has a link, and the switch port that the profile gives it can have none."),
        N_("Find where it is with `roce-tui cabling PROFILE`."),
    )
    by_counters = Case(
        "error",
        N_("The port is not on {switch} port {switch_port}, where the profile has it."),
        N_("It seems to be on port {other_port}. Swap the cables, or `switch_port` in the profile."),
    )


class LinkDown(FindingType):
    """No carrier."""

    id = "link-down"
    evidence = "Admin state, speed, FEC and module at both ends"
    remedy = "The one that differs"
    in_pasted_text = True
    no_carrier = Case("warning", N_("The port has no carrier."), CHECK_THE_LINK)
    no_link = Case("error", N_("The port has no link."), CHECK_THE_LINK)
    not_active = Case("error", N_("The port is not active."), CHECK_THE_LINK)
    infiniband = Case("error", N_("The port has no link."), N_("Check the cable, and that the switch port is enabled."))
    since_run = Case(
        "error",
        N_("The port had a carrier before this run, and has none now."),
        N_("Look at the switch port's speed, FEC and log, or roll the run back."),
    )
    shut_down = Case("error", N_("The port has no link: {end} is shut down."))
    no_transceiver = Case(
        "error", N_("The port has no link: {end} holds no module."), N_("Plug the cable in, or correct the profile.")
    )
    transceivers_differ = Case(
        "error",
        N_("The port has no link: its modules are of different kinds."),
        N_("Fit modules of one kind at both ends."),
    )
    not_as_profile = Case("error", N_("The port has no link: {end} has another speed or FEC than the profile."))
    speeds_differ = Case("error", N_("The port has no link: its ends are set to different speeds."))
    fec_differs = Case("error", N_("The port has no link: its ends differ in FEC."))
    one_end_negotiates = Case(
        "error", N_("The port has no link: one end negotiates its speed, and the other does not.")
    )
    ends_alike = Case("error", N_("The port has no link, though both ends are set alike."), REPLACE_THE_CABLE)
    cause_unknown = Case(
        "error",
        N_("The port has no link."),
        N_("Check the cable, the optics, the speed and FEC, and that the switch-vlan step has enabled its port."),
    )


class LinkSlow(FindingType):
    """A link runs below its modules and adapter, or the profile's `speed`. An error in a test."""

    id = "link-slow"
    evidence = "The same"
    remedy = "State `speed`, or replace the cable"
    below_best = Case("warning", N_("The link runs at {gbps:g} Gb/s, not {best:g}."), REPLACE_THE_CABLE)


class LinkErrors(FindingType):
    """A bad cable or optic."""

    id = "link-errors"
    evidence = "CRC and symbol errors, flaps"
    remedy = "Reseat or replace it"
    in_pasted_text = True
    counted = Case(
        "error",
        N_("The link damages packets or goes down."),
        N_("Reseat or replace the cable and its modules, and match FEC at both ends."),
    )


class PcieDegraded(FindingType):
    """A slot or bridge is narrower or slower than the card. An error if it holds the port below `min_percent`."""

    id = "pcie-degraded"
    evidence = "The PCIe links along the path"
    remedy = "Another slot, or the BIOS"
    in_pasted_text = True
    behind_bridge = Case(
        "warning",
        N_("The PCIe bridge {bridge} above the card runs at {now}, and the card can do {best}. {effect}"),
        N_("Move the card to a slot that is not behind this bridge, or check its riser and the BIOS."),
    )
    slot_unknown = Case("warning", N_("The card runs at {now} of {best}. {effect}"), MOVE_THE_CARD)
    narrow_slot = Case(
        "warning",
        N_("The card runs at {now} of {best} in the slot at {slot}, which offers {offered}. {effect}"),
        MOVE_THE_CARD,
    )
    trained_low = Case(
        "warning",
        N_("The card runs at {now} of {best} in the slot at {slot}, which can do more. {effect}"),
        N_("Reseat the card and its riser, and check the slot's setting in the BIOS."),
    )
    in_kernel_log = Case("warning", N_("The card is limited to {limit}."), MOVE_THE_CARD)


class MemlockLow(FindingType):
    """Locked memory is limited, which stops applications that do not run as root."""

    id = "memlock-low"
    evidence = "`ulimit -l`; `Couldn't allocate MR`"
    remedy = "`locked_memory: unlimited`"
    in_pasted_text = True
    limited = Case(
        "warning",
        N_("Locked memory is limited, so applications may fail to register their buffers."),
        N_("Set `locked_memory: unlimited` in the profile and apply the persist step."),
    )
