"""The forms for a network and for a link between switches."""

from dataclasses import replace

from roce_tui.i18n import _
from roce_tui.screens.forms import draft
from roce_tui.screens.forms.draft import Data
from roce_tui.screens.forms.edit import Edit
from roce_tui.screens.forms.form import NO_YES, Field
from roce_tui.screens.forms.step_forms import CNP, ETS, MARKING, PFC

CABLE = [
    Field("speed", _("Speed"), _("as it is; or 100G, at both ends")),
    Field("fec", "FEC", choices={"": _("as it is"), "auto": _("auto"), "rs": "RS", "baser": "Base-R", "off": _("off")}),
]
_OWN_CHOICES = {"qos.trust": _("Trust"), "congestion.algorithm": _("Algorithm")}


def network_edit(data: Data, index: int) -> Edit:
    switches = {"": _("no switch; it exists already")} | draft.names_in(data, "switches")
    fields = [
        Field("name", _("Name")),
        Field("subnet", _("Subnet"), "10.0.0.0/24"),
        Field("vlan", "VLAN", _("keep the switch's")),
        Field("tagged", _("Hosts tag it"), choices=NO_YES),
        Field("mtu", "MTU", "9000"),
        Field("gateway", _("Gateway"), _("none")),
        Field("gateway_on", _("Create it on"), choices=switches),
        Field("routes", _("Routes through it"), _("to the other networks; or subnets, or keep")),
    ]
    tagged = index < len(data["networks"]) and draft.is_true(data["networks"][index], "tagged")
    return Edit(data, _("Network"), ("networks", index), fields, {"tagged": "true" if tagged else ""})


def network_qos_edit(data: Data, index: int) -> Edit:
    fields = [replace(field, hint=_("as for the site")) for field in (*MARKING, PFC, *CNP, ETS)]
    fields += [Field(key, label, _("as for the site")) for key, label in _OWN_CHOICES.items()]
    return Edit(data, _("QoS of the network"), ("networks", index), fields)


def link_edit(data: Data, index: int) -> Edit:
    switches = draft.names_in(data, "switches")
    fields = [
        Field("switch", _("From switch"), choices=switches),
        Field("port", _("Its port")),
        Field("to", _("To switch"), choices=switches),
        Field("to_port", _("Its port")),
        Field("routed", _("Carries"), choices={"": _("the VLANs, as a trunk"), "true": _("routed traffic")}),
        *CABLE,
    ]
    links = data.get("links", [])
    proposed = {"to": list(switches)[-1]} if index == len(links) else {}
    routed = index < len(links) and draft.is_true(links[index], "routed")
    proposed["routed"] = "true" if routed else ""
    return Edit(data, _("Link between switches"), ("links", index), fields, proposed)
