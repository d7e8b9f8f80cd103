"""The first look at a host: what it is, what it has installed, and which NIC ports it has."""

import re
from collections.abc import Iterator
from functools import partial

from roce_tui.linux import iproute, pci_functions, sysfs
from roce_tui.model.command import Pattern, RunCommand, command
from roce_tui.model.fact import UNREAD, Fact, known, parsed
from roce_tui.model.host import HostFacts
from roce_tui.model.netdev import Netdev
from roce_tui.model.nic import Nic
from roce_tui.nics.nvidia import models
from roce_tui.text.sanitize import last_line

BOOT_ID = "/proc/sys/kernel/random/boot_id"
_TOOLS = [
    "ib_send_bw",
    "rdma",
    "ss",
    "ping",
    "arping",
    "ethtool",
    "dcb",
    "mlnx_qos",
    "cma_roce_mode",
    "cma_roce_tos",
    "mlxconfig",
    "mstconfig",
    "mlxfwreset",
    "mstfwreset",
    "ibstat",
    "mlxreg",
    "mstreg",
    "systemctl",
    "systemd-run",
    "netplan",
    "apt-get",
    "dnf",
]
_IDENTITY = ("/etc/machine-id", "/sys/class/dmi/id/product_uuid")
_HOSTNAME = "/proc/sys/kernel/hostname"
_NET, _RDMA = "/sys/class/net", "/sys/class/infiniband"
_PATTERNS = [
    *(Pattern(f"{_NET}/*/{name}") for name in ("device/uevent", "dev_port", "speed")),
    *(Pattern(f"{_RDMA}/*/{name}") for name in ("device/uevent", "parent", "fw_ver", "ports/*/link_layer")),
    pci_functions.GUIDS,
]
# These names end up in unit files and scripts; a port named otherwise is left alone.
_PLAIN_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.-]*"
_FASTEST = 3_200_000  # Mb/s; older kernels print an unknown speed as 65535 or 2**32 - 1


def read_host(ask: RunCommand) -> Fact[HostFacts]:
    files = sysfs.parse_files(
        ask(
            sysfs.grep(*_IDENTITY, BOOT_ID, _HOSTNAME, "/proc/sys/kernel/osrelease", "/etc/os-release", *_PATTERNS)
        ).output
    )
    cards = ask(sysfs.grep(Pattern("/sys/bus/pci/devices/*/uevent"), pattern="PCI_ID=15B3"))
    virtual = ask(pci_functions.SHOW_VIRTUAL)
    links = parsed(ask(iproute.SHOW_LINKS), iproute.parse_links)
    routes = parsed(ask(iproute.SHOW_ROUTES), iproute.parse_routes)
    queue_pairs = ask(iproute.SHOW_QUEUE_PAIRS)
    mounts = ask(sysfs.grep("/proc/mounts", pattern=" (nfs4?|cifs|smb3|ceph|lustre) ", flags="-sE"))
    tools = ask(command("type", *_TOOLS))
    modules = ask(command("ls", "-d", *(f"/sys/module/{name}" for name in models.ALL_MODULES)))
    ofed = ask(command("ofed_info", "-s"))
    for needed in (links, routes):
        if not needed.known:
            return Fact("unread", None, needed.source, needed.reason)
    if BOOT_ID not in files:  # every Linux has it, and without these files all hosts would look like the same one
        return Fact("unread", None, BOOT_ID, "the host's files under /proc and /sys could not be read")
    nics = _nics(files, sysfs.parse_files(cards.output), links.otherwise({}))
    for nic in nics:
        users = partial(iproute.parse_users, rdma=nic.rdma or "", port=nic.port)
        nic.users = parsed(queue_pairs, users) if nic.rdma else known([])
    pci_functions.group(nics, files, pci_functions.parse_virtual(virtual.output))
    release = sysfs.parse_assignments(files.get("/etc/os-release", ""))
    return known(
        HostFacts(
            identity="/".join(files.get(path, "") for path in _IDENTITY),
            boot_id=files.get(BOOT_ID, ""),
            kernel=files.get("/proc/sys/kernel/osrelease", ""),
            distribution=release.get("ID", ""),
            system=release.get("PRETTY_NAME", "unknown"),
            hostname=files.get(_HOSTNAME, ""),
            ofed=parsed(ofed, parse_ofed).value,
            tools=set(re.findall(r"(?m)^(\S+) is ", tools.output)),
            modules=set(re.findall(r"(?m)^/sys/module/(\w+)$", modules.output)),
            links=links.otherwise({}),
            routes=routes.otherwise([]),
            mounts=parse_mounts(mounts.output),
            nics=nics,
        )
    )


def parse_ofed(output: str) -> str:
    return last_line(output).rstrip(":")


def parse_mounts(output: str) -> dict[str, list[str]]:
    mounts = {}
    for source, folder, options in re.findall(r"(?m)^(\S+) (\S+) \S+ (\S+)", output):
        servers = re.findall(r"(?:^|,)addr=([0-9a-fA-F.:]+)", options) or re.findall(r"\d+(?:\.\d+){3}", source)
        mounts[folder] = servers
    return mounts


def _matching(files: dict[str, str], pattern: str) -> Iterator[tuple[re.Match[str], str]]:
    return ((match, text) for path, text in files.items() if (match := re.fullmatch(pattern, path)))


def _nics(files: dict[str, str], cards: dict[str, str], links: dict[str, Netdev]) -> list[Nic]:
    pci_ids = {match[1]: text.rpartition(":")[2].lower() for match, text in _matching(cards, r".*/([^/]+)/uevent")}
    nics: dict[str, Nic] = {}

    def at(pci: str, port: int) -> Nic:
        return nics.setdefault(f"{pci}/{port}", Nic(f"{pci}/{port}", pci, port, pci_ids.get(pci)))

    for pci, pci_id in pci_ids.items():
        if pci_id in models.ADAPTERS:  # so that a card with no driver shows too
            at(pci, 1)
    for link in sorted(links.values(), key=lambda link: link.index):
        uevent = sysfs.parse_assignments(files.get(f"{_NET}/{link.name}/device/uevent", ""))
        if not re.fullmatch(_PLAIN_NAME, link.name) or not (uevent or link.kind == "veth"):
            continue
        port = files.get(f"{_NET}/{link.name}/dev_port", "0")
        if (pci := uevent.get("PCI_SLOT_NAME", "")) and port.isdecimal():
            nic = at(pci, int(port) + 1)
        else:
            nic = nics.setdefault(link.mac, Nic(link.mac))
        if not nic.netdev:  # later ones are representors or IPoIB children
            nic.netdev, nic.driver = link.name, uevent.get("DRIVER", link.kind)
            megabits = files.get(f"{_NET}/{link.name}/speed", "")
            plausible = megabits.isdecimal() and 0 < int(megabits) <= _FASTEST and megabits != "65535"
            nic.speed = known(int(megabits) / 1000) if plausible else Fact("absent")
    for match, layer in _matching(files, rf"({_RDMA}/({_PLAIN_NAME}))/ports/(\d+)/link_layer"):
        folder, name, port = match.groups()
        parent = files.get(f"{folder}/parent")  # Soft-RoCE
        pci = sysfs.parse_assignments(files.get(f"{folder}/device/uevent", "")).get("PCI_SLOT_NAME", "")
        owner = next((nic for nic in nics.values() if nic.netdev == parent), None) if parent else None
        if owner is None and pci and not parent:
            owner = at(pci, int(port))
        if owner and not (parent and owner.pci_id):
            owner.rdma, owner.link_layer = name, known(layer.lower(), match[0])
            owner.firmware = known(files[f"{folder}/fw_ver"]) if f"{folder}/fw_ver" in files else UNREAD
    return list(nics.values())
