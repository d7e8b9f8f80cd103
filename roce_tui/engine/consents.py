from collections.abc import Iterable

from roce_tui.engine.changes import Change, reasons_by_consent
from roce_tui.errors import ConsentMissing
from roce_tui.transport.operator import Operator


class Consents:
    """Those of one apply or rollback. Each is asked for once for each device."""

    def __init__(self, operator: Operator) -> None:
        self._operator = operator
        self._given: set[tuple[str, str]] = set()

    def require(self, changes: Iterable[Change]) -> None:
        changes = list(changes)
        refused = {}
        for kind in reasons_by_consent(changes):
            asking = [change for change in changes if kind in change.needs and (kind, change.device) not in self._given]
            reasons = reasons_by_consent(asking).get(kind)
            if reasons and not self._operator.consent(kind, reasons):
                refused[kind] = reasons
            else:
                self._given |= {(kind, change.device) for change in asking}
        if refused:
            lines = [f"  {kind}: {reason}" for kind, reasons in refused.items() for reason in reasons]
            raise ConsentMissing("\n".join([f"This needs consent (--allow {','.join(refused)}):", *lines]))

    def accepts_unverified(self, changes: list[Change]) -> bool:
        for change in changes:
            change.needs["unverified"] = change.detail
        try:
            self.require(changes)
        except ConsentMissing:
            return False
        return True
