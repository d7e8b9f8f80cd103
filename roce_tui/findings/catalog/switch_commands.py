"""Findings on lines that a switch did not take, or has not been sent."""

from roce_tui.findings.finding_type import Case, FindingType
from roce_tui.i18n import N_

HAND_OVER = N_(
    "Give the change request to the network team, and run this again once they have applied it. `roce-tui "
    "plan PROFILE --dir DIR` also writes it."
)


class LineRejected(FindingType):
    """The switch does not take a line."""

    id = "line-rejected"
    evidence = "Its reply and its help"
    remedy = "[Correct the line](corrections.md#a-rejected-line)"
    by_switch = Case("error", N_("The switch rejected `{line}`."))


class QuestionUnanswered(FindingType):
    """The switch asked something that was not expected."""

    id = "question-unanswered"
    evidence = "The question"
    remedy = "[Answer it](corrections.md#a-question)"
    answered_no = Case("error", N_("The switch asked a question after `{line}`, and was answered no."))


class ChangeRequested(FindingType):
    """A [read-only](less-access.md) switch lacks settings."""

    id = "change-requested"
    evidence = "Its configuration"
    remedy = "Give the change request to the network team, then run again"
    needed = Case("error", N_("The switch is read-only, and it lacks settings that RoCE needs."), HAND_OVER)
    not_urgent = Case(
        "warning",
        N_("The switch is read-only. Some settings are missing on unused ports, or could not be read."),
        HAND_OVER,
    )


class SwitchNotConfigured(FindingType):
    """`--limit` left out a switch whose ports these hosts need."""

    id = "switch-not-configured"
    evidence = "Its configuration"
    remedy = "Name the switch in `--limit` too"
    unread = Case(
        "warning", N_("--limit leaves out this switch, and it could not be read, so {what} may not be configured.")
    )
    differs = Case("warning", N_("--limit leaves out this switch, and {what} are not configured as the profile wants."))
