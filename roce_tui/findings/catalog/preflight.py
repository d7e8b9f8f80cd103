"""What only the preflight check finds. docs/preflight.md lists these, so they are not in the catalogue's order."""

from roce_tui.findings.catalog.remarks import OutputNotUnderstood
from roce_tui.findings.finding_type import Case, FindingType
from roce_tui.i18n import N_

_GOES_ON = N_("The run goes on without it. Look at it by eye if you need it.")
OUTPUT_NOT_UNDERSTOOD = OutputNotUnderstood.case(
    "warning", N_("The output of `{command}` was not understood."), _GOES_ON
)
OUTPUT_IS_AN_ERROR = OutputNotUnderstood.case("warning", N_("The output of `{command}` is an error."), _GOES_ON)


class DeviceUnreachable(FindingType):
    id = "unreachable"
    no_login = Case(
        "error",
        N_("It cannot be reached: {problem}."),
        N_("Check its address and login. To go on without this device, leave it out with --limit."),
    )


class DeviceUnusable(FindingType):
    id = "device-unusable"
    unread = Case(
        "error",
        "{problem}.",
        N_("Put that right, and check again. To go on without this device, leave it out with --limit."),
    )


class ChangeRefused(FindingType):
    id = "change-refused"
    by_plan = Case("error", N_("Cannot change {settings}: {reason}."))


class SettingUnread(FindingType):
    id = "setting-unread"
    by_plan = Case("error", N_("Cannot read {settings}: {reason}."))
    saved_configuration = Case(
        "error",
        N_("Cannot read the saved configuration: {reason}."),
        N_("To save the switch anyway, give it `by_eye: [{setting}]` in the profile."),
    )


class ChangeWaits(FindingType):
    id = "change-waits"
    without_end = Case(
        "error",
        N_("Cannot change {settings} yet, and this run does nothing to end the wait: {reason}."),
        N_("Run all of the steps, on this device and its switch. {or_leave_it}"),
    )


class CandidateIncomplete(FindingType):
    id = "candidate-incomplete"
    cut_off = Case("warning", N_("Not all lines were tried: {problem}."), N_("Check again, to try the rest."))


class CandidateRefused(FindingType):
    id = "candidate-refused"
    not_opened = Case(
        "error",
        N_("The switch does not open a candidate configuration: {problem}."),
        N_(
            "Use a login that may configure the switch, or set `access: read-only` for it in the profile. "
            "If only the spelling is wrong: {correction}"
        ),
    )


class CandidateLeft(FindingType):
    id = "candidate-left"
    differs = Case(
        "error",
        N_("After the lines were tried and discarded, the switch does not read as it did before."),
        N_("If someone else is changing it, check again later. If the lines are still staged, run {abort}."),
    )
    still_staged = Case(
        "error",
        N_("The tried lines are still staged, and not in effect: {problem}."),
        N_("Discard them by hand, as this switch spells {abort}. {correction}"),
    )


class ToolMissing(FindingType):
    id = "tool-missing"
    on_host = Case(
        "error",
        N_("The host lacks {program}, which the run needs."),
        N_("Install it. The driver step installs perftest, ping and ethtool on a host that has none."),
    )


class OptionMissing(FindingType):
    id = "option-missing"
    refused = Case("error", N_("The host's {program} does not take {options}."), "{remedy}")


class OptionUnlisted(FindingType):
    id = "option-unlisted"
    in_help = Case(
        "warning",
        N_("The help of {program} does not list {options}."),
        N_("The run tries it anyway. If it fails: {remedy}"),
    )


class Locked(FindingType):
    id = "locked"
    from_here = Case("error", N_("Another roce-tui on this machine is changing it."), N_("Wait until that run ends."))
    from_elsewhere = Case(
        "error",
        N_("A run on {machine} is changing it, or died while it was."),
        N_("Wait until that run ends. If it has ended, go on with --allow conflict."),
    )


class StorageUnwritable(FindingType):
    id = "storage-unwritable"
    data_folder = Case(
        "error",
        N_("The run could not be stored, because {folder} cannot be written."),
        N_("Set $ROCE_TUI_HOME to a folder that you can write."),
    )


class BadProfile(FindingType):
    id = "bad-profile"
    for_test = Case("error", "{problem}.", N_("Correct `test` in the profile."))


class CountersUnread(FindingType):
    id = "counters-unread"
    by_priority = Case(
        "error", N_("The bytes by priority of {ports} cannot be read, so the test cannot show which priority it takes.")
    )


class NoPeer(FindingType):
    id = "no-peer"
    on_network = Case(
        "error",
        N_("The test needs a second port on the network {network}."),
        N_("Add a second host to the profile or to --limit, or use `apply`, which sends no traffic."),
    )


class RunUnreadable(FindingType):
    id = "run-unreadable"
    damaged = Case("warning", "{problem}.", N_("The run goes on without what that one knew."))


class RunUnfinished(FindingType):
    id = "run-unfinished"
    earlier = Case(
        "warning",
        N_("Run {run} did not finish, and has {changes} in effect."),
        N_("`replay` carries it on. To undo it instead, run `roce-tui rollback {run}`."),
    )
