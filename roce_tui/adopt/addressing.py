"""Each network's subnet and tagging, and each port's address, speed and FEC."""

from collections import Counter
from ipaddress import IPv4Interface, IPv4Network
from typing import Any

from roce_tui.adopt.notes import Disagreement, Remarks, ranked
from roce_tui.profile.values import KEEP
from roce_tui.site.site import Site, SitePort

HeldAddress = tuple[IPv4Interface, int | None]  # with its VLAN, where that is tagged


def adopt_addressing(site: Site, data: dict[str, Any], remarks: Remarks) -> None:
    """`data` is the site's profile, and is changed."""
    held = {port: _held(port) for port in site.ports}
    stated = {(host["name"], n): port for host in data["hosts"] for n, port in enumerate(host["ports"])}
    holders = Counter(own[0].ip for own in held.values() if own)
    for network in data["networks"]:
        ports = [port for port in site.ports if port.network.name == network["name"]]
        places = {port: _place(own) for port in ports if (own := held[port])}
        if places:
            asked = {"subnet": str(ports[0].network.subnet), "tag": (network.get("tagged") and network["vlan"]) or None}
            usual = max(ranked(places), key=lambda entry: (entry[1], entry[0] == asked))[0]
            if usual["subnet"] != asked["subnet"]:
                network["subnet"] = usual["subnet"]
            if usual["tag"] != asked["tag"]:
                network |= {"tagged": True, "vlan": usual["tag"]} if usual["tag"] else {"tagged": False}
        else:
            remarks.keep(network["name"], "ip", "no port has an address")
            network |= {"tagged": False} if network.get("tagged") and not any(p.ip_link for p in ports) else {}
        for port in ports:
            own, spec = held[port], stated[port.device, port.position]
            if own and places[port] == usual and holders[own[0].ip] == 1 and _is_usable(own[0]):
                spec |= {} if own[0] == port.address else {"ip": str(own[0])}
            else:
                spec["ip"] = KEEP
                if places:
                    value = own and str(own[0]) + (f" on VLAN {own[1]}" if own[1] else "")
                    remarks.disagreements.append(Disagreement(port.device, port.label, "ip", value, KEEP))
            for key, fact in (("speed", port.nic.forced_speed), ("fec", port.nic.fec)):
                if spec.get(key, KEEP) not in (KEEP, fact.value):
                    spec[key] = fact.value or KEEP
                    if not fact.value:
                        remarks.keep(network["name"], key, f"{port.title} has none set, or it could not be read")


def _place(held: HeldAddress) -> dict[str, Any]:
    return {"subnet": str(held[0].network), "tag": held[1]}


def _is_usable(address: IPv4Interface) -> bool:
    subnet: IPv4Network = address.network
    return subnet.prefixlen > 30 or address.ip not in (subnet[0], subnet[-1])


def _held(port: SitePort) -> HeldAddress | None:
    """Of several addresses: the profile's own, one in its subnet, one on its VLAN, or else the first."""
    links = [link for link in port.host.links.values() if link.name == port.netdev or link.parent == port.netdev]
    addresses = [
        (IPv4Interface(text), link.vlan)
        for link in links
        if link.name == port.netdev or link.vlan
        for text in link.addresses
        if "." in text and not text.startswith("169.254.")
    ]
    network = port.network

    def likelihood(held: HeldAddress) -> tuple[bool, ...]:
        tag = network.vlan if network.tagged else None
        return held[0] == port.address, held[0].ip in network.subnet, held[1] == tag

    return max(addresses, key=likelihood, default=None)
