"""The form for a host's port, which offers the ports that the host reports."""

from roce_tui.i18n import _
from roce_tui.model.host import HostFacts
from roce_tui.model.nic import Nic
from roce_tui.nics.registry import driver_of
from roce_tui.screens.forms import draft
from roce_tui.screens.forms.draft import Data
from roce_tui.screens.forms.edit import Edit
from roce_tui.screens.forms.form import Field, Values
from roce_tui.screens.forms.network_forms import CABLE


def describe_nic(nic: Nic, host: HostFacts) -> str:
    link = host.links.get(nic.netdev or "")
    if nic.link_layer.value == "infiniband":
        state = "InfiniBand"
    elif link and link.carrier:
        state = _("up {speed:g}G", speed=nic.speed.value) if nic.speed.known else _("up")
    else:
        state = _("no link")
    model = driver_of(nic).model if nic.pci_id else _("as Soft-RoCE")
    addresses = list(map(str, link.addresses_of(4))) if link else []
    return "  ".join([nic.netdev or _("{pci} (no driver)", pci=nic.pci), model, state, *addresses[:1]])


def _port_keys(nic: Nic) -> Values:
    """By name where that is settled, and by slot where the name is yet to come or to change."""
    adapter = "" if nic.pci_id else "rxe"
    if nic.netdev and nic.link_layer.value != "infiniband":
        return {"interface": nic.netdev, "pci": "", "port": "", "adapter": adapter}
    return {"interface": "", "pci": nic.pci or "", "port": "" if nic.port == 1 else str(nic.port), "adapter": adapter}


def port_edit(data: Data, host_index: int, index: int, host: HostFacts | None) -> Edit:
    """With the host's facts, its ports are offered; without, the name is typed."""
    listed = data["hosts"][host_index].get("ports", [])
    is_new = index == len(listed)
    nics = _unlisted_nics(host, [*listed[:index], *listed[index + 1 :]]) if host else {}
    choices = {key: describe_nic(nic, host) for key, nic in nics.items()} if host else None
    current = [key for key, nic in nics.items() if any(_is_listed(nic, port) for port in listed)]
    proposed = _next_free(data, index) if is_new else {}
    if current:
        proposed["interface"] = current[0]

    def expand(values: Values) -> Values:
        keys = dict(values)
        if not values["switch"]:
            keys["switch_port"] = ""
        if values["interface"] in nics:
            keys |= _port_keys(nics[values["interface"]])
        is_same_port = not nics or values["interface"] in current
        if values.get("pci") and (is_same_port or values["pci"] != listed[index].get("pci")):
            keys["pci"] = values["pci"]
        return keys

    title = _("Port of {host}", host=data["hosts"][host_index]["name"])
    edit = Edit(data, title, ("hosts", host_index, "ports", index), _fields(data, choices, is_new), proposed, expand)
    if "switch_port" in proposed:
        edit.remark = _("The switch port is only the next free one. Check it against the cable.")
    return edit


def _fields(data: Data, nics: Values | None, is_new: bool) -> list[Field]:
    fields = [Field("interface", _("Port"), "ens1np0", nics)]
    if len(data["networks"]) > 1:
        fields.append(Field("network", _("Network"), choices=draft.names_in(data, "networks")))
    fields += [
        Field("ip", _("IP address")),
        Field("switch", _("Switch"), choices=draft.names_in(data, "switches") | {"": _("none")}),
        Field("switch_port", _("Switch port")),
    ]
    if not is_new:
        fields += [
            *CABLE,
            Field("cable_length", _("Cable length"), _("as for the site; or 30m")),
            Field("pci", _("PCI address"), _("only where its name moves: 3b:00.0")),
        ]
    return fields


def _next_free(data: Data, index: int) -> Values:
    network = data["networks"][index % len(data["networks"])]
    proposed = {"network": network["name"], "ip": draft.free_address(data, network)}
    if data.get("switches"):
        switch = data["switches"][0]["name"]
        proposed |= {"switch": switch, "switch_port": draft.free_switch_port(data, switch)}
    return proposed


def _is_listed(nic: Nic, port: Data) -> bool:
    return port.get("interface", "") == nic.netdev or f"{port.get('pci')}/{port.get('port', 1)}" == nic.id


def _unlisted_nics(host: HostFacts, listed: list[Data]) -> dict[str, Nic]:
    ranked = sorted(host.nics, key=lambda nic: _rank(nic, host))
    return {nic.id: nic for nic in ranked if not any(_is_listed(nic, port) for port in listed)}


def _rank(nic: Nic, host: HostFacts) -> tuple[bool, bool, bool]:
    """RDMA adapters first, then ports that have no address yet, then those with a link."""
    link = host.links.get(nic.netdev or "")
    return not nic.pci_id, bool(link and link.addresses_of(4)), not (link and link.carrier)
