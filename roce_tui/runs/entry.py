"""One change of a run, as its journal has it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from roce_tui.model.setting import SettingKey

EntryStatus = Literal["sending", "verified", "unverified", "failed", "skipped", "undoing", "undone", "left"]


@dataclass(slots=True)
class Entry:
    """A change as the journal has it, with its latest status."""

    number: int
    profile: int  # index of the profile that asked for it
    device: str
    port: str | None
    step: str
    setting: str
    subject: str
    before: Any
    after: Any
    commands: list[str]
    undo: list[str]
    needs: list[str]
    boot_id: str = ""  # of the host when this was sent
    before_text: str = ""
    after_text: str = ""
    status: EntryStatus = "sending"
    detail: str = ""
    read_back: list[Any] = field(default_factory=list)  # holds the value if one was read, since null is a value
    accepted: bool = False
    unseen: bool = False  # the device took it and did not show it; unlike `status`, this outlasts a failed undo
    reason: str = ""  # a code for why it has its status; `detail` is only for people

    @property
    def key(self) -> SettingKey:
        return self.device, self.step, self.setting, self.subject

    @property
    def in_effect(self) -> bool:
        return self.status not in ("skipped", "undone", "left")

    @property
    def is_save(self) -> bool:
        return (self.step, self.setting) == ("persist", "saved")

    @property
    def is_shaper(self) -> bool:
        return "stress" in self.needs

    @property
    def in_doubt(self) -> bool:
        """The device may hold something that is neither what it had nor what was read back or accepted."""
        if self.status == "failed":
            return self.read_back != [self.before]
        return self.status in ("sending", "undoing") or (self.status == "unverified" and not self.accepted)
