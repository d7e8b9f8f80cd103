"""The forms for a host and for a switch."""

from roce_tui.i18n import _
from roce_tui.profile.endpoints import TypedAddress
from roce_tui.profile.yaml_source import Location
from roce_tui.screens.forms import draft
from roce_tui.screens.forms.draft import Data
from roce_tui.screens.forms.edit import Edit
from roce_tui.screens.forms.form import NO_YES, Field, Values
from roce_tui.screens.forms.site_forms import PASSWORDS
from roce_tui.switches import registry

_LOGIN = [Field("login.user", _("User"), _("as for the site")), Field("login.port", _("SSH port"), "22")]
HOST = [
    Field("name", _("Name")),
    Field("address", _("Address"), _("its management name or IP address, or local")),
    *_LOGIN,
]
_MANY = _("For many: gpu[01-16], at {{name}}.example or at 192.0.2.[11-26].")
_ACCESS = {
    "": _("read and change it"),
    "read-only": _("read-only: write a change request"),
    "none": _("none: no login"),
}
_QOS_PORTS = Field("qos_ports", _("QoS ports"), _("the cabled ports only; or 1-32"))
_DETECT = _("detect it (not {others})", others=" or ".join(p.title_with_article for p in registry.UNDETECTED))
SWITCH = [
    Field("name", _("Name")),
    Field("address", _("Address"), _("its management name or IP address")),
    Field(
        "platform",
        _("Platform"),
        choices={"": _DETECT} | {key: platform.title for key, platform in registry.PLATFORMS.items()},
    ),
    Field("access", _("Access"), choices=_ACCESS),
    *_LOGIN,
    Field("console", _("Console"), _("only with no address: /dev/ttyUSB0, telnet://…")),
    _QOS_PORTS,
]
# Needed only after a login has failed, so a new switch's form leaves them out.
_SWITCH_LOGIN = [
    Field("login.key_file", _("Key file"), _("as for the site")),
    *PASSWORDS,
    Field("login.enable_password_env", _("Enable variable"), _("none; the enable password is asked for")),
    Field("login.legacy_ssh", _("SHA-1 only SSH"), choices=NO_YES),
    Field("baud", _("Console baud"), "115200"),
    Field("prompt", _("Prompt"), _("as the platform shows it; or [*] leaf1#")),
]
_LEFT_ALONE = [
    Field("qos", _("QoS"), choices={"": _("set it as the profile says"), "keep": _("keep the switch's own")}),
    Field("skip", _("Leave out"), _("no setting; or names: pfc-watchdog, ecn"), separator=","),
    Field("by_eye", _("Judge by eye"), _("no setting; or names: trust, pfc"), separator=","),
]


class ExtraEdit(Edit):
    """One of a switch's `extra` commands, or a new one."""

    def __init__(self, data: Data, switch: int, line: int) -> None:
        fields = [
            Field("context", _("Inside"), _("the top level; or interface ethernet 1")),
            Field("command", _("Command"), _("empty removes it")),
            Field("undo", _("Undo"), _("none")),
        ]
        stated = data["switches"][switch]
        which = (
            _("extra command {number}", number=line + 1)
            if line < len(stated.get("extra", []))
            else _("a new extra command")
        )
        super().__init__(
            data,
            _("Switch {name}: {which}", name=stated["name"], which=which),
            ("switches", switch, "extra", line),
            fields,
        )

    def _edited(self, values: Values) -> Data:
        data = super()._edited(values)
        if not values["command"]:
            switch = draft.at(data, self.location[:2])
            del switch["extra"][self.location[-1]]
            draft.put(switch, "extra", switch["extra"] or None)
        return data


def _platform_fields(switch: Data) -> list[Field]:
    own = registry.form_fields(switch.get("platform", "auto"))
    return [Field(each.key, each.label, each.hint, each.choices, separator=each.separator) for each in own]


def device_edit(data: Data, location: Location, new_name: str | None) -> Edit:
    def expand(values: Values) -> Values:
        given = TypedAddress.of(values["address"])
        return values | {"address": given.address} | {f"login.{key}": text for key, text in given.login.items()}

    proposed = {"name": new_name} if new_name else None
    if location[0] == "switches":
        is_listed = int(location[1]) < len(data.get("switches", []))
        more = [*_platform_fields(draft.at(data, location)), *_SWITCH_LOGIN, *_LEFT_ALONE] if is_listed else []
        return Edit(data, _("Switch"), location, [*SWITCH, *more], proposed, expand)
    return Edit(data, _("Host"), location, HOST, proposed, expand, _MANY if new_name else "")


def switch_details_edit(data: Data, index: int) -> Edit:
    switch = data["switches"][index]
    fields = [_QOS_PORTS, *_platform_fields(switch), *_LEFT_ALONE]
    return Edit(data, _("Switch {name}", name=switch["name"]), ("switches", index), fields, is_named_in_title=True)
