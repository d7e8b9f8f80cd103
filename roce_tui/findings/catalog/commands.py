"""Findings on a command's own work, and not on the site. A profile cannot accept them."""

from roce_tui.findings.finding_type import Case, FindingType
from roce_tui.i18n import N_


class RolloutStopped(FindingType):
    """The canary failed, or too many hosts did."""

    id = "rollout-stopped"
    evidence = "Their changes"
    remedy = "Mend and resume, or roll back"
    by_failures = Case(
        "error",
        N_("The roll-out stopped, because {reason}."),
        N_("Mend the cause and resume, leave those hosts out with --limit, or roll the run back."),
    )


class DevicesDisagree(FindingType):
    """[`adopt`](adopt.md) found another value here than on most devices."""

    id = "devices-disagree"
    evidence = "The values"
    remedy = "Apply the adopted profile"
    with_majority = Case("warning", N_("It disagrees on {setting}: it has {value}, and the profile says {adopted}."))


class NotAdopted(FindingType):
    """No value fits half of the ports, so the setting is `keep`."""

    id = "not-adopted"
    evidence = "The values"
    remedy = "State one, and apply"
    everywhere = Case("warning", N_("`{setting}` is left unchecked: {reason}."))
    on_networks = Case("warning", N_("`{setting}` on {networks} is left unchecked: {reason}."))


class NotExported(FindingType):
    """The [playbook](ansible.md) cannot set up this host, or any switch."""

    id = "not-exported"
    evidence = "The settings"
    remedy = "Use `apply` for them"
    host = Case(
        "error",
        N_("Not exported: the boot scripts alone would not commission this host."),
        N_("Correct this, or apply those steps with `roce-tui apply --limit`; then export again."),
    )
    switches = Case(
        "warning",
        N_("The playbook does not set up {switches}. Until that is done, the hosts' traffic is not lossless."),
        N_("First run `roce-tui apply PROFILE --steps switch-qos,switch-vlan,persist --limit SWITCH,...`."),
    )


class ExportNeedsConsent(FindingType):
    """The playbook will refuse a host."""

    id = "export-needs-consent"
    evidence = "The consent's reasons"
    remedy = "Add `-e roce_allow=KIND`"
    refused = Case(
        "warning",
        N_("The playbook refuses {hosts} without the consent `{kind}`."),
        N_("Add -e roce_allow={kind} to ansible-playbook, or use `roce-tui apply` for these hosts."),
    )
