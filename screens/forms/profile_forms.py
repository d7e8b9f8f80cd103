"""The forms that edit the profile. Each is checked by the same rules as a file."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

from roce_tui.model.host import HostFacts
from roce_tui.model.nic import Nic
from roce_tui.nics.nvidia import models
from roce_tui.nics.nvidia.cc_algorithms import TITLES
from roce_tui.profile.congestion import TUNABLES
from roce_tui.profile.endpoints import TypedAddress
from roce_tui.profile.schema import Buffers
from roce_tui.profile.yaml_source import Location
from roce_tui.screens.forms import draft
from roce_tui.screens.forms.draft import Data
from roce_tui.screens.forms.form import Field, Form, Values
from roce_tui.switches.registry import PLATFORMS

_NO_YES = {"": "no", "true": "yes"}
_LOGIN = [Field("login.user", "User", "as for the site"), Field("login.port", "SSH port", "22")]
_FABRIC = Field("fabric", "Fabric", choices={"": "Ethernet, for RoCE v2", "infiniband": "InfiniBand, and set its QoS"})
SITE = [
    Field("name", "Site name"),
    Field("login.user", "User", "from ~/.ssh/config, or your own name"),
    Field("login.key_file", "Key file", "your agent and usual keys, then a password"),
    Field("login.known_hosts", "Known hosts", "your usual files"),
    Field("login.jump", "Jump host", "none; or user@bastion"),
    _FABRIC,
]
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
PASSWORDS = [Field("login.password_env", "Password variable", "none; the password is asked for")]
# Needed only after a login has failed, so a new switch's form leaves them out.
_SWITCH_LOGIN = [
    Field("login.key_file", "Key file", "as for the site"),
    *PASSWORDS,
    Field("login.enable_password_env", "Enable variable", "none; the enable password is asked for"),
    Field("login.legacy_ssh", "SHA-1 only SSH", choices=_NO_YES),
    Field("baud", "Console baud", "115200"),
    Field("prompt", "Prompt", "as the platform shows it; or [*] leaf1#"),
]
_LEFT_ALONE = [
    Field("qos", "QoS", choices={"": "set it as the profile says", "keep": "keep the switch's own"}),
    Field("skip", "Leave out", "no setting; or names: pfc-watchdog, ecn", separator=","),
    Field("by_eye", "Judge by eye", "no setting; or names: trust, pfc", separator=","),
]
ROLLOUT = [
    Field("rollout.parallel", "Devices at once", "32"),
    Field("rollout.canary", "Canary hosts", "1, if more than 8 change"),
    Field("rollout.batch", "Hosts in a batch", "64"),
    Field("rollout.max_failures", "Failures allowed", "3"),
    Field("undo_after", "Timed undo after", "90s"),
]
_MARKING = [Field("qos.dscp", "DSCP", "26"), Field("qos.priority", "Priority", "3")]
_ETS = Field("qos.ets", "ETS shares", "10, 10, 10, 50, 10, 10, strict, strict")
_PFC = Field("qos.pfc", "PFC priorities", "the RoCE priority")
_CNP = [Field("qos.cnp.dscp", "CNP DSCP", "48"), Field("qos.cnp.priority", "CNP priority", "6")]
_LOCKED_MEMORY = Field("locked_memory", "Locked memory", choices={"": "keep", "unlimited": "unlimited"})
# What `e` edits on each step. `keep` is accepted wherever the profile accepts it.
BY_STEP = {
    "driver": [
        Field("driver.install", "Install", choices={"": "what is missing", "keep": "nothing"}),
        _LOCKED_MEMORY,
        Field("driver.files", "Install from files", "a mirror; or files here: a.deb, b.deb", separator=","),
    ],
    "link-mode": [
        Field("link_mode.type", "Link type", choices={"": "Ethernet", "keep": "keep"}),
        Field("link_mode.activate", "Activate by", choices={"": "firmware reset", "reboot": "reboot"}),
        _FABRIC,
    ],
    "roce-mode": [*_MARKING, Field("qos.roce_mode", "RoCE mode", choices={"": "v2", "keep": "keep"})],
    "nic-qos": [
        Field("qos.trust", "Trust", choices={"": "DSCP", "pcp": "PCP, on a tagged network", "keep": "keep"}),
        *_MARKING,
        _PFC,
        _ETS,
        *_CNP,
        Field("qos.dcbx", "DCBX owner", choices={"": "OS", "keep": "keep"}),
        Field("qos.global_pause", "Global pause", "off with PFC; or on, or keep"),
        Field("nic_buffers.cable_length", "Cable length", "as it is; or 30m, for the PFC headroom"),
        Field("nic_buffers.by_priority", "Buffer by priority", "as it is; or 0, 0, 0, 1, 0, 0, 0, 0"),
        Field("nic_buffers.sizes", "Buffer sizes", "as they are; or 32KiB, 220KiB"),
        Field("link_wait", "Wait for the link", "180s"),
    ],
    "congestion": [
        Field("congestion.algorithm", "Algorithm", choices={"": "what every port has", **TITLES, "keep": "keep"}),
        Field("congestion.via", "Set through", choices={"": "the driver's tools", "dms": "DMS (dmsc)"}),
        *_CNP,
        Field("congestion.dcqcn.sender", "Senders slow on", "the RoCE priority; or 0-7"),
        Field("congestion.dcqcn.receiver", "CNPs are sent for", "the RoCE priority; or 0-7"),
    ],
    "switch-qos": [
        _PFC,
        _ETS,
        Field("qos.ecn.min", "ECN from", "150KB"),
        Field("qos.ecn.max", "ECN to", "1500KB"),
        Field("qos.ecn.probability", "Mark percent", "80"),
    ],
    "persist": [Field("persist", "Survive reboot", choices={"": "yes", "false": "no"}), _LOCKED_MEMORY],
    "traffic": [
        Field("test.duration", "Duration", "10s"),
        Field("test.min_percent", "Least % of ceiling", "90"),
        Field("test.program", "Program", choices={"": "ib_send_bw"} | {p: p for p in ("ib_write_bw", "ib_read_bw")}),
        Field("test.size", "Message size", "64KiB"),
        Field("test.queue_pairs", "Queue pairs", "1"),
        Field("test.options", "Also run with", "your own options, such as -c UC -x 0 -S 3"),
        Field("test.rate_limit", "Limit, Gb/s", "none; with one, only the marking is tested"),
        Field("test.require", "Proof required", "the most that the site can show"),
    ],
}
_TUNING = [Field(f"congestion.dcqcn.{n}", n, f"as it is; {t.limits}", note=t.meaning) for n, t in TUNABLES.items()]
_DMS = [
    Field("congestion.dms.address", "dmsd's address", "localhost:9339"),
    Field("congestion.dms.user", "User", "none"),
    Field("congestion.dms.password_env", "Password variable", "none; it is asked for"),
    Field("congestion.dms.tls_ca", "CA certificate", "none; a file on each host"),
    Field("congestion.dms.tls_cert", "Client certificate", "none"),
    Field("congestion.dms.tls_key", "Client key", "none"),
    Field("congestion.dms.skip_verify", "TLS unchecked", choices=_NO_YES),
]
_CABLE = [
    Field("speed", "Speed", "as it is; or 100G, at both ends"),
    Field("fec", "FEC", choices={"": "as it is", "auto": "auto", "rs": "RS", "baser": "Base-R", "off": "off"}),
]
_OWN_CHOICES = {"qos.trust": "Trust", "congestion.algorithm": "Algorithm"}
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


@dataclass
class Edit:
    """Of the section at `location`, which is appended to its list if it is not there yet."""

    data: Data
    title: str
    location: Location
    fields: Sequence[Field]
    proposed: Values | None = None
    expand: Callable[[Values], Values] = dict  # from the form's values to the section's keys
    remark: str = ""
    start_at: str = ""  # the key of the field that has the focus at first

    @property
    def name(self) -> str:
        """Its title, with what tells it from the other forms of its kind."""
        if len(self.location) != 2 or self.location[1] == len(self.data.get(str(self.location[0]), [])):
            return self.title
        entry = draft.at(self.data, self.location)
        own = entry.get("name") or f"{entry['switch']} and {entry['to']}"
        return self.title if self.title.endswith(f" {own}") else f"{self.title} {own}"

    def form(self) -> Form:
        section = self._section(deepcopy(self.data))
        values = {field.key: _text_of(section, field) for field in self.fields}
        values |= {"fabric": "infiniband" * draft.is_infiniband(self.data)} if _FABRIC in self.fields else {}
        values |= self.proposed or {}
        return Form(self.title, self.fields, values, self.mistakes, self.remark, True, self.start_at)

    def result(self, values: Values) -> Data:
        return draft.written_out(self._edited(values))

    def _edited(self, values: Values) -> Data:
        data = deepcopy(self.data)
        section = self._section(data)
        old = dict(section)
        lists, before = {field.key: field for field in self.fields if field.separator}, deepcopy(section)
        for field in (field for key, field in lists.items() if values[key] != _text_of(before, field)):
            items = [item.strip() for item in values[field.key].split(field.separator) if item.strip()]
            draft.put(section, field.key, items or None)
        for key, text in self.expand(values).items():
            untouched = text in (draft.text_at(before, key), draft.text_at(section, key))
            if key not in ("fabric", *lists) and not untouched:
                draft.put(section, key, text)
        if len(self.location) == 2:
            draft.follow_edit(data, str(self.location[0]), old, section)
        return draft.on_fabric(data, bool(values["fabric"])) if "fabric" in values else data

    def mistakes(self, values: Values) -> dict[str, str]:
        found = {} if values.get("name", "given") else {"name": "give it a name"}
        if slip := TypedAddress.of(values.get("address", "")).slip:
            found["address"] = slip
        for problem in draft.problems(self._edited(values)):
            inside = problem.location[: len(self.location)] == self.location
            path = ".".join(part for part in problem.location[len(self.location) :] if isinstance(part, str))
            fitting = [f.key for f in self.fields if inside and path and f"{f.key}.".startswith(f"{path}.")]
            found.setdefault(
                fitting[0] if fitting else problem.key,
                problem.message if fitting else f"{problem.key}: {problem.message}",
            )
        return found

    def _section(self, data: Data) -> Data:
        if not self.location:
            return data
        *parent, key, index = self.location
        entries: list[Data] = draft.at(data, tuple(parent)).setdefault(key, [])
        if index == len(entries):
            entries.append({})
        return entries[int(index)]


def _text_of(section: Data, field: Field) -> str:
    value = draft.at(section, tuple(field.key.split(".")))
    if field.separator and isinstance(value, list):
        return f"{field.separator} ".join(value)
    return draft.text_at(section, field.key)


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
    return Edit(data, "Host", location, HOST, proposed, expand, _MANY * bool(new_name))


def dms_edit(data: Data) -> Edit | None:
    return Edit(data, "DMS", (), _DMS) if draft.text_at(data, "congestion.via").lower() == "dms" else None


def tuning_edit(data: Data) -> Edit | None:
    tunable = draft.text_at(data, "congestion.algorithm").lower() not in ("ztr", "none")
    return Edit(data, "DCQCN's parameters", (), _TUNING) if tunable else None


def network_edit(data: Data, index: int) -> Edit:
    switches = {"": "no switch; it exists already"} | {s["name"]: s["name"] for s in data.get("switches", [])}
    fields = [
        Field("name", "Name"),
        Field("subnet", "Subnet", "10.0.0.0/24"),
        Field("vlan", "VLAN", "keep the switch's"),
        Field("tagged", "Hosts tag it", choices=_NO_YES),
        Field("mtu", "MTU", "9000"),
        Field("gateway", "Gateway", "none"),
        Field("gateway_on", "Create it on", choices=switches),
        Field("routes", "Routes through it", "to the other networks; or subnets, or keep"),
    ]
    tagged = index < len(data["networks"]) and str(data["networks"][index].get("tagged")).lower() == "true"
    return Edit(data, "Network", ("networks", index), fields, {"tagged": "true" * tagged})


def network_qos_edit(data: Data, index: int) -> Edit:
    fields = [replace(field, hint="as for the site") for field in (*_MARKING, _PFC, *_CNP, _ETS)]
    fields += [Field(key, label, "as for the site") for key, label in _OWN_CHOICES.items()]
    return Edit(data, "QoS of the network", ("networks", index), fields)


def link_edit(data: Data, index: int) -> Edit:
    switches = {switch["name"]: switch["name"] for switch in data["switches"]}
    fields = [
        Field("switch", "From switch", choices=switches),
        Field("port", "Its port"),
        Field("to", "To switch", choices=switches),
        Field("to_port", "Its port"),
        Field("routed", "Carries", choices={"": "the VLANs, as a trunk", "true": "routed traffic"}),
        *_CABLE,
    ]
    links = data.get("links", [])
    proposed = {"to": list(switches)[-1]} if index == len(links) else {}
    routed = index < len(links) and draft.text_at(links[index], "routed").lower() == "true"
    return Edit(data, "Link between switches", ("links", index), fields, proposed | {"routed": "true" * routed})


def switch_details_edit(data: Data, index: int) -> Edit:
    switch = data["switches"][index]
    fields = [_QOS_PORTS, *_platform_fields(switch), *_LEFT_ALONE]
    return Edit(data, f"Switch {switch['name']}", ("switches", index), fields)


def describe_nic(nic: Nic, host: HostFacts) -> str:
    link = host.links.get(nic.netdev or "")
    state = "InfiniBand" if nic.link_layer.value == "infiniband" else "up" if link and link.carrier else "no link"
    speed = f" {nic.speed.value:g}G" if state == "up" and nic.speed.known else ""
    model = models.of(nic.pci_id).model if nic.pci_id else "as Soft-RoCE"
    addresses = [held for held in link.addresses if "." in held] if link else []
    return "  ".join([nic.netdev or f"{nic.pci} (no driver)", model, state + speed, *addresses[:1]])


def _port_keys(nic: Nic) -> Values:
    """By name where that is settled, and by slot where the name is yet to come or to change."""
    named = nic.netdev and nic.link_layer.value != "infiniband"
    return {
        "interface": nic.netdev or "" if named else "",
        "pci": "" if named else nic.pci or "",
        "port": "" if named or nic.port == 1 else str(nic.port),
        "adapter": "" if nic.pci_id else "rxe",
    }


def port_edit(data: Data, host_index: int, index: int, host: HostFacts | None) -> Edit:
    """With the host's facts, its ports are offered; without, the name is typed."""
    listed = data["hosts"][host_index].get("ports", [])
    networks, switches = data["networks"], [switch["name"] for switch in data.get("switches", [])]
    nics = {nic.id: nic for nic in sorted(host.nics, key=lambda nic: _rank(nic, host))} if host else {}

    def is_listed(nic: Nic, port: Data) -> bool:
        return port.get("interface", "") == nic.netdev or f"{port.get('pci')}/{port.get('port', 1)}" == nic.id

    nics = {
        key: nic for key, nic in nics.items() if not any(is_listed(nic, p) for i, p in enumerate(listed) if i != index)
    }
    choices = {key: describe_nic(nic, host) for key, nic in nics.items()} if host else None
    fields = [
        Field("interface", "Port", "ens1np0", choices),
        *([Field("network", "Network", choices={n["name"]: n["name"] for n in networks})] if networks[1:] else []),
        Field("ip", "IP address"),
        Field("switch", "Switch", choices={name: name for name in switches} | {"": "none"}),
        Field("switch_port", "Switch port"),
        *([*_CABLE, Field("cable_length", "Cable length", "as for the site; or 30m")] if index < len(listed) else ()),
        *([Field("pci", "PCI address", "only where its name moves: 3b:00.0")] if index < len(listed) else ()),
    ]
    current = [key for key, nic in nics.items() if any(is_listed(nic, port) for port in listed)]
    proposed = {"interface": current[0]} if current else {}
    if index == len(listed):
        network = networks[index % len(networks)]
        proposed = {"network": network["name"], "ip": draft.free_address(data, network)}
        if switches:
            proposed |= {"switch": switches[0], "switch_port": draft.free_switch_port(data, switches[0])}

    def expand(values: Values) -> Values:
        cable = {} if values["switch"] else {"switch_port": ""}
        chosen = _port_keys(nics[values["interface"]]) if values["interface"] in nics else {}
        if values.get("pci"):
            same_port = not nics or values["interface"] in current
            chosen |= {"pci": values["pci"]} if same_port or values["pci"] != listed[index].get("pci") else {}
        return values | cable | chosen

    title = f"Port of {data['hosts'][host_index]['name']}"
    remark = "The switch port is only the next free one. Check it against the cable." * ("switch_port" in proposed)
    return Edit(data, title, ("hosts", host_index, "ports", index), fields, proposed, expand, remark)


def _rank(nic: Nic, host: HostFacts) -> tuple[bool, bool, bool]:
    """RDMA adapters first, then ports that have no address yet, then those with a link."""
    link = host.links.get(nic.netdev or "")
    return not nic.pci_id, bool(link and any("." in held for held in link.addresses)), not (link and link.carrier)
