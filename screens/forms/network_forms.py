"""The forms for a network and for a link between switches."""

from dataclasses import replace

from roce_tui.screens.forms import draft
from roce_tui.screens.forms.draft import Data
from roce_tui.screens.forms.edit import Edit
from roce_tui.screens.forms.form import NO_YES, Field
from roce_tui.screens.forms.step_forms import CNP, ETS, MARKING, PFC

CABLE = [
    Field("speed", "Speed", "as it is; or 100G, at both ends"),
    Field("fec", "FEC", choices={"": "as it is", "auto": "auto", "rs": "RS", "baser": "Base-R", "off": "off"}),
]
_OWN_CHOICES = {"qos.trust": "Trust", "congestion.algorithm": "Algorithm"}


def network_edit(data: Data, index: int) -> Edit:
    switches = {"": "no switch; it exists already"} | draft.names_in(data, "switches")
    fields = [
        Field("name", "Name"),
        Field("subnet", "Subnet", "10.0.0.0/24"),
        Field("vlan", "VLAN", "keep the switch's"),
        Field("tagged", "Hosts tag it", choices=NO_YES),
        Field("mtu", "MTU", "9000"),
        Field("gateway", "Gateway", "none"),
        Field("gateway_on", "Create it on", choices=switches),
        Field("routes", "Routes through it", "to the other networks; or subnets, or keep"),
    ]
    tagged = index < len(data["networks"]) and draft.is_true(data["networks"][index], "tagged")
    return Edit(data, "Network", ("networks", index), fields, {"tagged": "true" if tagged else ""})


def network_qos_edit(data: Data, index: int) -> Edit:
    fields = [replace(field, hint="as for the site") for field in (*MARKING, PFC, *CNP, ETS)]
    fields += [Field(key, label, "as for the site") for key, label in _OWN_CHOICES.items()]
    return Edit(data, "QoS of the network", ("networks", index), fields)


def link_edit(data: Data, index: int) -> Edit:
    switches = draft.names_in(data, "switches")
    fields = [
        Field("switch", "From switch", choices=switches),
        Field("port", "Its port"),
        Field("to", "To switch", choices=switches),
        Field("to_port", "Its port"),
        Field("routed", "Carries", choices={"": "the VLANs, as a trunk", "true": "routed traffic"}),
        *CABLE,
    ]
    links = data.get("links", [])
    proposed = {"to": list(switches)[-1]} if index == len(links) else {}
    routed = index < len(links) and draft.is_true(links[index], "routed")
    proposed["routed"] = "true" if routed else ""
    return Edit(data, "Link between switches", ("links", index), fields, proposed)
