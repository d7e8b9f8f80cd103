from copy import deepcopy
from dataclasses import dataclass, field

from roce_tui.errors import BadInput
from roce_tui.profile import schema
from roce_tui.profile.values import KEEP
from roce_tui.simulator.switches.base import SwitchFault
from roce_tui.simulator.switches.cli.engine import CliSwitch
from roce_tui.simulator.switches.inspur import shows
from roce_tui.simulator.switches.inspur.commands import DIALECT, InspurCli


def _factory_bindings() -> dict[str, dict[int, str]]:
    others = ("queue-profile", "buffer-profile ingress", "buffer-profile egress")
    return {"scheduler": dict.fromkeys(range(8), shows.DEFAULT_SCHEDULER)} | {kind: {} for kind in others}


@dataclass
class SwitchPort:
    lines: dict[str, str] = field(default_factory=dict)  # command to its value
    pfc: set[int] = field(default_factory=set)
    bindings: dict[str, dict[int, str]] = field(default_factory=_factory_bindings)
    configuration = shows.port_lines


class InspurSwitch(CliSwitch):
    """Its defaults are our own guess."""

    banner = "Simulated Inspur SC6630EL. Its output is a guess, not the vendor's."
    dialect = DIALECT
    running_config, show_pfc = shows.running_config, shows.pfc

    def __init__(self, name: str, port_count: int) -> None:
        super().__init__(name, port_count)
        self.ports = {number: SwitchPort() for number in self.names}
        self.blocks: dict[str, dict[str, str]] = {"": {}, f"qos scheduler {shows.DEFAULT_SCHEDULER}": {"type": "dwrr"}}
        self.learned: dict[str, str | None] = {}  # commands that a twin's profile brings, with their undo
        self.trusts_dscp = True
        self.save()

    def learn(self, spec: schema.Switch) -> None:
        bodies = [] if spec.buffers == KEEP else [line for body in spec.buffers.model_dump().values() for line in body]
        self.learned |= {extra.command: extra.undo for extra in spec.extra}
        self.learned |= dict.fromkeys(filter(None, [*bodies, spec.save_command]))

    def save(self) -> None:
        self.startup = self.running_config()

    def default_name(self, number: int) -> str:
        return f"ethernet{number}"

    def number_of(self, spelled: str) -> int | None:
        return super().number_of(spelled.lower().lstrip("ethrn "))

    def cli(self) -> InspurCli:
        return InspurCli(self)

    def is_enabled(self, port: int) -> bool:
        return "shutdown" not in self.ports[port].lines

    def mtu(self, port: int) -> int:
        return int(self.ports[port].lines.get("mtu", 9100))

    def vlan_of(self, port: int, tag: int | None) -> int | None:
        lines = self.ports[port].lines
        if tag is not None:
            return tag if any("trunk" in line and str(tag) in line for line in lines) else None
        return int(lines.get("switchport access vlan", 1)) if "switchport" in lines else None

    def gateways(self) -> dict[int, tuple[str, int]]:
        interfaces = {name: body for name, body in self.blocks.items() if name.startswith("interface vlan")}
        return {int(name.split()[-1]): (body["ip address"], 9100) for name, body in interfaces.items() if body}

    def queue_of(self, port: int, dscp: int) -> int:
        return dscp // 8 if self.trusts_dscp else 0

    def lossless(self, port: int) -> set[int]:
        return self.ports[port].pfc

    def marks(self, port: int, queue: int) -> bool:
        profile = self.ports[port].bindings["queue-profile"].get(queue)
        return "ecn" in self.blocks.get(f"qos queue-profile {profile}", {})

    def is_strict(self, port: int, queue: int) -> bool:
        scheduler = self.ports[port].bindings["scheduler"].get(queue)
        return self.blocks.get(f"qos scheduler {scheduler}", {}).get("type") == "strict"

    def snapshot(self) -> object:
        bindings = {number: port.bindings for number, port in self.ports.items()}
        return deepcopy({"running": self.running_config(), "startup": self.startup, "bindings": bindings})

    def inject_fault(self, what: SwitchFault, port: int) -> None:
        if what == "mtu-1500":
            self.ports[port].lines["mtu"] = "1500"
        elif what == "shutdown":
            self.ports[port].lines["shutdown"] = ""
        elif what == "no-pfc":
            self.ports[port].pfc = set()
        elif what == "no-ecn":
            self.ports[port].bindings["queue-profile"].clear()
        elif what == "no-trust":
            self.trusts_dscp = False
        else:
            raise BadInput("no Inspur command for this fault is known; choose another --switch")

    def bridge(self, port: int) -> None:
        self.ports[port].lines["switchport"] = ""

    def load_brownfield_config(self) -> None:
        self.blocks |= {"vlan 20": {}, "interface vlan 20": {"ip address": "172.20.0.1/24"}}
        for port in (20, 21):
            self.ports[port].lines |= {"switchport": "", "switchport access vlan": "20"}
        self.save()
