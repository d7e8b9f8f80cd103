"""The forms for a host and for a switch."""

from roce_tui.profile.endpoints import TypedAddress
from roce_tui.profile.schema import Buffers
from roce_tui.profile.yaml_source import Location
from roce_tui.screens.forms import draft
from roce_tui.screens.forms.draft import Data
from roce_tui.screens.forms.edit import Edit
from roce_tui.screens.forms.form import NO_YES, Field, Values
from roce_tui.screens.forms.site_forms import PASSWORDS
from roce_tui.switches.registry import PLATFORMS

_LOGIN = [Field("login.user", "User", "as for the site"), Field("login.port", "SSH port", "22")]
HOST = [
    Field("name", "Name"),
    Field("address", "Address", "its management name or IP address, or local"),
    *_LOGIN,
]
_MANY = "For many: gpu[01-16], at {name}.example or at 192.0.2.[11-26]."
_ACCESS = {"": "read and change it", "read-only": "read-only: write a change request", "none": "none: no login"}
_QOS_PORTS = Field("qos_ports", "QoS ports", "the cabled ports only; or 1-32")
SWITCH = [
    Field("name", "Name"),
    Field("address", "Address", "its management name or IP address"),
    Field(
        "platform",
        "Platform",
        choices={"": "detect it (not an Inspur)"} | {key: platform.title for key, platform in PLATFORMS.items()},
    ),
    Field("access", "Access", choices=_ACCESS),
    *_LOGIN,
    Field("console", "Console", "only with no address: /dev/ttyUSB0, telnet://…"),
    _QOS_PORTS,
]
# Needed only after a login has failed, so a new switch's form leaves them out.
_SWITCH_LOGIN = [
    Field("login.key_file", "Key file", "as for the site"),
    *PASSWORDS,
    Field("login.enable_password_env", "Enable variable", "none; the enable password is asked for"),
    Field("login.legacy_ssh", "SHA-1 only SSH", choices=NO_YES),
    Field("baud", "Console baud", "115200"),
    Field("prompt", "Prompt", "as the platform shows it; or [*] leaf1#"),
]
_LEFT_ALONE = [
    Field("qos", "QoS", choices={"": "set it as the profile says", "keep": "keep the switch's own"}),
    Field("skip", "Leave out", "no setting; or names: pfc-watchdog, ecn", separator=","),
    Field("by_eye", "Judge by eye", "no setting; or names: trust, pfc", separator=","),
]
_UNITS = {"": "not known; sent as bytes", "bytes": "bytes", "kb": "KB", "kib": "KiB"}
_BODY = "that buffer profile's lines, with ; between them"
_NXOS = [
    Field("queuing", "NX-OS queuing", choices={"": "on ports where needed", "system": "only for the whole switch"})
]
_INSPUR = [
    Field("threshold_unit", "ECN unit", choices=_UNITS),
    Field("buffers", "Buffer profiles", choices={"": "create and bind", "keep": "keep"}),
    *(
        Field(f"buffers.{key}", key.replace("_", " ").capitalize(), _BODY, separator=";")
        for key in Buffers.model_fields
    ),
    Field("save_command", "Save command", "not known"),
]


class ExtraEdit(Edit):
    """One of a switch's `extra` commands, or a new one."""

    def __init__(self, data: Data, switch: int, line: int) -> None:
        fields = [
            Field("context", "Inside", "the top level; or interface ethernet 1"),
            Field("command", "Command", "empty removes it"),
            Field("undo", "Undo", "none"),
        ]
        stated = data["switches"][switch]
        which = f"extra command {line + 1}" if line < len(stated.get("extra", [])) else "a new extra command"
        super().__init__(data, f"Switch {stated['name']}: {which}", ("switches", switch, "extra", line), fields)

    def _edited(self, values: Values) -> Data:
        data = super()._edited(values)
        if not values["command"]:
            switch = draft.at(data, self.location[:2])
            del switch["extra"][self.location[-1]]
            draft.put(switch, "extra", switch["extra"] or None)
        return data


def _platform_fields(switch: Data) -> list[Field]:
    return {"inspur": _INSPUR, "nxos": _NXOS, "auto": _NXOS}.get(switch.get("platform", "auto"), [])


def device_edit(data: Data, location: Location, new_name: str | None) -> Edit:
    def expand(values: Values) -> Values:
        given = TypedAddress.of(values["address"])
        return values | {"address": given.address} | {f"login.{key}": text for key, text in given.login.items()}

    proposed = {"name": new_name} if new_name else None
    if location[0] == "switches":
        is_listed = int(location[1]) < len(data.get("switches", []))
        more = [*_platform_fields(draft.at(data, location)), *_SWITCH_LOGIN, *_LEFT_ALONE] if is_listed else []
        return Edit(data, "Switch", location, [*SWITCH, *more], proposed, expand)
    return Edit(data, "Host", location, HOST, proposed, expand, _MANY if new_name else "")


def switch_details_edit(data: Data, index: int) -> Edit:
    switch = data["switches"][index]
    fields = [_QOS_PORTS, *_platform_fields(switch), *_LEFT_ALONE]
    return Edit(data, f"Switch {switch['name']}", ("switches", index), fields)
