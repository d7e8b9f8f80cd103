"""One thing on one device: what it is now, what it should be, and how to take it from any value to any other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Literal, TypedDict

from roce_tui.model.command import Command
from roce_tui.model.consent import Consent
from roce_tui.model.fact import Fact
from roce_tui.model.sharing import shared
from roce_tui.profile.values import KEEP

Impact = Literal["marking", "port"]  # moves running traffic; may also drop the link
SettingKey = tuple[str, str, str, str]
Render = Callable[[Any, Any], Sequence[Command]]  # the commands that lead from one value to another


class Stage(IntEnum):
    """Each stage is read, planned, sent and read back before the next begins."""

    SOFTWARE = 1
    DRIVER = 2
    FIRMWARE = 3
    SWITCH_FIRST_PORT = 4
    SWITCH = 5
    LINK = 6  # an address can be probed only once its link is up
    HOST = 7
    ADDRESS = 8  # once the link is back from PFC's bounce, which makes some network managers remove addresses
    BUSY_MARKING = 9  # running traffic is moved only once PFC has been read back
    PERSISTENCE = 10

    @property
    def whole(self) -> "Stage":
        """The last of the stages that are one piece of work with it."""
        return {Stage.SWITCH_FIRST_PORT: Stage.SWITCH, Stage.LINK: Stage.ADDRESS, Stage.HOST: Stage.ADDRESS}.get(
            self, self
        )


def plain(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list):
        return ",".join(map(plain, value)) or "none"
    if isinstance(value, dict):
        return ", ".join(f"{key}: {plain(item)}" for key, item in value.items()) or "none"
    return "none" if value is None else str(value)


@dataclass(slots=True)
class Risk:
    """What a change can harm, and the consents that it needs."""

    needs: dict[Consent, str] = field(default_factory=dict)
    disturbs: Impact | None = None
    switch_ports: Callable[[Any, Any], Sequence[str]] = lambda old, new: ()  # those whose traffic a move can interrupt
    reroutes: str = ""  # a subnet whose traffic will leave by this port


@dataclass(slots=True)
class UndoRules:
    """What a rollback must know, besides the old value."""

    needs: dict[Consent, str] = field(default_factory=dict)
    disturbs: Impact | None = None
    deferred_reason: str = ""  # other undos need it, and go before it
    impossible_reason: str = ""  # why rollback leaves it
    dependents: Sequence[str] = ()  # addresses and routes that would go with it
    is_dependent: bool = False  # its value is an address, which the port's other settings list in `dependents`
    goes_first: bool = False  # it puts its step's other settings back
    deletes_block: bool = False  # the change created a block that others may have come to share
    has_value: Callable[[Any], bool] | None = None  # whether the device has a value, where `observed` only sums it up


@dataclass(slots=True)
class ReadBackRules:
    """How to tell whether a change took."""

    settle_seconds: float = 0
    commands: Sequence[Command] = ()  # reads that collecting makes only once it is in place, to send with the change
    needs_new_login: bool = False  # a session that is already open does not show it
    needs_validation: bool = False  # its last command checks the rest, so reading back is not enough
    assumed_value: Any = KEEP  # set where the output is not known for sure: the value to assume when it cannot be read
    shown_plainly: bool = False  # despite `assumed_value`, what was observed leaves no doubt
    by_eye: bool = False  # the engineer judges what the switch shows of it
    advice: str = ""  # what to try if it did not


@dataclass(slots=True)
class BootRules:
    """How a value is set with nobody logged in: at boot, or by an undo timer."""

    lines: Sequence[Command | str] = ()  # for the boot script
    is_lost: bool = False  # repeating it would take a password
    unattended: Render | None = None  # where `move` needs a service or a password that may not be there


class SettingOptions(TypedDict, total=False):
    """The fields of a Setting that a function which builds one passes on."""

    subject: str
    stage: Stage
    describe: Callable[[Any], str]
    accepts: Callable[[Any], bool] | None
    deferred_reason: str
    blocked: str
    stops_run: bool
    essential: bool
    saves_config: bool
    bounces_link: bool
    is_port_specific: bool
    risk: Risk
    undo: UndoRules
    read_back: ReadBackRules
    boot: BootRules


@dataclass(slots=True)
class Setting:
    """One value on one device, as observed and as wanted."""

    device: str
    name: str
    observed: Fact[Any]
    wanted: Any = KEEP  # values are plain JSON data, because journals store them
    move: Render | None = None
    port: str | None = None
    subject: str = ""  # with device, step and name, finds this setting again in a later run
    step: str = ""
    stage: Stage = Stage.HOST
    describe: Callable[[Any], str] = plain
    accepts: Callable[[Any], bool] | None = None  # for observed values that are as good as the wanted one
    deferred_reason: str = ""  # why it cannot be read or changed yet
    blocked: str = ""  # why it must not be changed
    stops_run: bool = False  # while it is blocked, nothing is sent to any device
    essential: bool = False  # is asked for even where the switch keeps its own QoS
    saves_config: bool = False  # a switch's save, which a rollback repeats instead of restoring
    bounces_link: bool = False  # a change can take the link down until both ends have trained again
    is_port_specific: bool = False  # its value holds an address or a name that is meant to differ from port to port
    risk: Risk = field(default_factory=Risk)
    undo: UndoRules = field(default_factory=UndoRules)
    read_back: ReadBackRules = field(default_factory=ReadBackRules)
    boot: BootRules = field(default_factory=BootRules)

    @property
    def key(self) -> SettingKey:
        return self.device, self.step, self.name, self.subject

    @property
    def managed(self) -> bool:
        return bool(self.wanted != KEEP)

    @property
    def met(self) -> bool:
        if not self.managed:
            return True
        if not self.observed.known:
            return False
        return self.accepts(self.observed.value) if self.accepts else bool(self.observed.value == self.wanted)

    def repeated_at_boot(self, factory: Any = None) -> "Setting":
        """What is as good as the wanted value stays as it is, at boot too."""
        if self.managed and (move := self.boot.unattended or self.move):
            lines = move(factory, self.observed.value if self.met else self.wanted)
            self.boot.is_lost = any(line.secret for line in lines)
            self.boot.lines = [] if self.boot.is_lost else lines
        return self

    @property
    def doubtful(self) -> bool:
        return bool(self.read_back.assumed_value != KEEP)

    @property
    def is_certain(self) -> bool:
        """Whether what was observed is what the device has."""
        return self.observed.known and (self.read_back.shown_plainly or not self.doubtful)

    @property
    def before(self) -> Any:
        return self.read_back.assumed_value if self.doubtful and not self.observed.known else self.observed.value

    @property
    def observed_text(self) -> str:
        if self.observed.known:
            return self.describe(self.observed.value)
        return "not known yet" if self.deferred_reason else self.observed.state

    def summary(self) -> "SettingSummary":
        seen = self.observed
        return SettingSummary(
            self.device,
            self.step,
            self.name,
            self.subject,
            shared(self.port),
            self.stage,
            Fact(seen.state, shared(seen.value), seen.source, seen.reason),
            shared(self.observed_text),
            self.managed,
            self.met,
            self.move is not None,
            self.doubtful,
            self.is_certain,
            self.blocked,
            self.stops_run,
            self.saves_config,
            self.bounces_link,
            self.is_port_specific,
            _USUAL_READ_BACK if self.read_back == _USUAL_READ_BACK else self.read_back,
        )


_USUAL_READ_BACK = ReadBackRules()


@dataclass(slots=True)
class SettingSummary:
    """What a plan keeps of a Setting. It has none of its functions, which would keep a whole reading alive."""

    device: str
    step: str
    name: str
    subject: str
    port: str | None
    stage: Stage
    observed: Fact[Any]
    observed_text: str
    managed: bool
    met: bool
    changeable: bool
    doubtful: bool
    is_certain: bool
    blocked: str
    stops_run: bool
    saves_config: bool
    bounces_link: bool
    is_port_specific: bool
    read_back: ReadBackRules

    @property
    def key(self) -> SettingKey:
        return self.device, self.step, self.name, self.subject


def read_value(setting: Setting | SettingSummary | None) -> list[Any]:
    """As the journal holds it: in a list if it was read, since null is a value."""
    return [setting.observed.value] if setting and setting.observed.known else []
