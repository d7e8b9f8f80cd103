"""Who may say yes to what a switch asks before it makes a batch live: the profile, or else the operator."""

import threading

from roce_tui.profile.schema import Switch
from roce_tui.switches.base import CommitQuestion
from roce_tui.transport.operator import Operator

_asking = threading.Lock()  # switches are sent their changes side by side


def objection(operator: Operator, switch: Switch, question: CommitQuestion) -> str:
    """Empty for yes."""
    asked = f"asks: {question.text}"
    answer = question.answer(switch)
    if answer is False:
        return f"the switch {asked} The profile's `answers` says no"
    with _asking:
        if not answer and not operator.consent("conflict", [f"{switch.name} {asked} {question.remark}".strip()]):
            return f"the switch {asked} It was told no, and changed nothing; {question.key}"
    operator.transcript(switch.name, "note", f"{asked} The answer is yes. {question.remark}".strip())
    return ""


def risks_lock_out(operator: Operator, switch: Switch, danger: str) -> str:
    """Empty where the operator takes the risk."""
    reason = f"{danger}, and a commit that says yes to everything may also confirm itself, with no timed undo"
    with _asking:
        return "" if operator.consent("lock-out", [f"{switch.name}: {reason}"]) else f"{reason}; use --allow lock-out"
