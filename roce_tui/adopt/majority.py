"""Choosing each network's values, from `keep` upwards: one is taken if at least half of the ports have it."""

from collections.abc import Iterator, Sequence
from functools import reduce
from ipaddress import IPv4Address, IPv4Network
from typing import Any

from pydantic_core import to_jsonable_python

from roce_tui.adopt import fields
from roce_tui.adopt.dry_plan import Data, DryPlan, is_valid, stating, try_out
from roce_tui.adopt.fields import AdoptedField
from roce_tui.adopt.notes import Disagreement, Remarks, Votes, ranked, tally
from roce_tui.model.setting import Setting, plain
from roce_tui.nics.nvidia import dcqcn
from roce_tui.nics.nvidia.cc_facts import files_of
from roce_tui.profile.congestion import TUNABLES
from roce_tui.profile.schema import Network, Profile
from roce_tui.profile.values import KEEP
from roce_tui.site.site import Site, SitePort
from roce_tui.steps import persist
from roce_tui.switches import hints


def asked(profile: Profile, network: Network, path: Sequence[str]) -> Any:
    """What the profile comes to for this key, as plain data."""
    qos = profile.qos_of(network)
    derived = {"pfc": qos.lossless, "ets": qos.shares, "global_pause": qos.pause}
    top = {"qos": qos.model_copy(update=derived), "congestion": profile.congestion_of(network)}
    return to_jsonable_python(reduce(getattr, path[1:], top.get(path[0]) or getattr(network, path[0])))


def unasked(profile: Profile) -> dict[str, Data]:
    """Its networks, asking for nothing but their addresses and tags."""
    return {
        network.name: {
            "name": network.name,
            "subnet": str(network.subnet),
            "tagged": network.tagged,
            "vlan": network.vlan if network.tagged else KEEP,
            "routes": KEEP,
            "congestion": {"algorithm": KEEP},
            **fields.UNASKED,
        }
        for network in profile.networks
    }


class MajorityVote:
    def __init__(self, read: Site, original: Profile, blank: Profile, remarks: Remarks) -> None:
        """`blank` has the devices and addresses to be adopted, and asks nothing else of them."""
        self._read, self._original, self._blank, self._remarks = read, original, blank, remarks
        self._stated = {network.name: network for network in original.networks}
        self.networks = unasked(blank)
        self._standing = self._try({})

    def run(self) -> dict[str, Data]:
        for question in fields.QUESTIONS:
            tagged = question is fields.VLAN
            self._decide(question, [n for n, network in self.networks.items() if not (tagged and network["tagged"])])
        for role in dcqcn.ROLES:
            question = fields.role(role)
            self._decide(question, [name for name in self.networks if self._asked(name, question) is not None])
        for name in self.networks:
            self._tune(name)
        self._standing = self._try({})
        for name in self.networks:
            self._find_gateway(name)
        self._find_routes()
        return self.networks

    def _try(self, changed: dict[str, Data]) -> DryPlan:
        return try_out(self._read, self._blank, self.networks | changed)

    def _take(self, changed: dict[str, Data], trial: DryPlan) -> None:
        self.networks, self._standing = self.networks | changed, trial

    def _ports(self, name: str) -> list[SitePort]:
        return [port for port in self._standing.site.ports if port.network.name == name]

    def _asked(self, name: str, question: AdoptedField) -> Any:
        return asked(self._original, self._stated[name], question.path)

    def _votes(self, name: str, question: AdoptedField) -> Votes:
        return {port: value for port in self._ports(name) if (value := question.answer(port)) is not None}

    def _candidates(self, name: str, question: AdoptedField, votes: Votes) -> list[Any]:
        """Where no host says, the profile's own value goes first, and stays if nothing contradicts it."""
        values = [value for value, count in ranked(votes) if count * 2 >= len(votes)]
        if not votes:
            values = [self._asked(name, question), *question.hints(self._standing.site, self._ports(name))]
        network = self.networks[name]
        distinct = (value for at, value in enumerate(values) if value not in (KEEP, *values[:at]))
        return [value for value in distinct if is_valid(stating(network, question.path, value))]

    def _decide(self, question: AdoptedField, names: list[str]) -> None:
        votes = {name: self._votes(name, question) for name in names}
        candidates = {name: self._candidates(name, question, votes[name]) for name in names}
        # One trial serves all networks where everything agrees, as it mostly does.
        clear = [name for name in names if candidates[name] and len(ranked(votes[name])) < 2]
        changed = {name: stating(self.networks[name], question.path, candidates[name][0]) for name in clear}
        if changed and not (trial := self._try(changed)).new(self._standing):
            self._take(changed, trial)
            names = [name for name in names if name not in clear]
        for name in names:
            self._remarks.compare(
                question.title, votes[name], self._elect(name, question, votes[name], candidates[name])
            )

    def _elect(self, name: str, question: AdoptedField, votes: Votes, candidates: list[Any]) -> Any:
        ports = self._ports(name)
        fit: list[tuple[set[tuple[str, str]], Any, dict[str, Data], DryPlan]] = []
        uneven: list[Setting] = []  # what only some of the switch ports lack
        cables = sum(port.spec.switch in self._read.switches for port in ports)
        reason = "no value that a profile can state is on half of the ports" if votes else "no value was found"
        for value in candidates:
            changed = {name: stating(self.networks[name], question.path, value)}
            hosts, switches = (trial := self._try(changed)).lacking(self._standing, name)
            if len(switches) < cables:
                uneven += (s for s in trial.new(self._standing) if (s.device, s.port) in switches)
            if len(hosts) * 2 <= len(ports) and len(switches) * 2 <= cables:
                if hosts | switches not in (lacking for lacking, *_ in fit):  # else one value in two notations
                    fit.append((hosts | switches, value, changed, trial))
            else:
                lacks = (s for s in trial.new(self._standing) if (s.device in self._read.switches) == bool(switches))
                examples = [f"{s.device} {s.name}, now {s.observed_text[:60]}" for s in lacks]
                reason = f"{plain(value)} would change {'; '.join(examples[:1]) or 'most ports'}"
        fit.sort(key=lambda entry: len(entry[0]))
        if fit[1:] and len(fit[0][0]) == len(fit[1][0]):
            fit, reason = [], f"as many ports have {plain(fit[0][1])} as have {plain(fit[1][1])}"
        if fit:
            self._take(*fit[0][2:])
            return fit[0][1]
        odd = (Disagreement(s.device, s.port, s.name, s.observed_text, KEEP) for s in uneven)
        self._remarks.disagreements += dict.fromkeys(odd)
        if candidates or votes or self._asked(name, question) != KEEP:
            self._remarks.keep(name, question.title, reason + f" (the hosts have {tally(votes)})" * bool(votes))
        return KEEP

    def _tune(self, name: str) -> None:
        """Where our boot scripts exist, naming a parameter that they leave out would make them differ."""
        ports = self._ports(name)
        scripts = [port.host.files.get(f"{persist.FOLDER}/{port.netdev}.sh") for port in ports]
        lines = {port: script.value for port, script in zip(ports, scripts, strict=True) if script and script.value}
        named = self._original.congestion_of(self._stated[name]).dcqcn.tuning
        runs = self.networks[name]["congestion"]["algorithm"] in ("dcqcn", "auto")
        for key in TUNABLES:
            question = fields.parameter(key)
            votes, value = self._votes(name, question), KEEP
            scripted = any(f"{files_of(port).set_parameter(key, 0).argv[-1]}\n" in text for port, text in lines.items())
            if key in named or scripted or (runs and votes and not lines):
                usual = [v for v, count in ranked(votes) if count * 2 > len(ports)]
                network = stating(self.networks[name], question.path, next(iter(usual), KEEP))
                if usual and len(votes) == len(ports) and is_valid(network):
                    self.networks[name], value = network, usual[0]
                else:
                    self._remarks.keep(name, question.title, f"the hosts have {tally(votes) or 'no such parameter'}")
            self._remarks.compare(question.title, votes, value)

    def _gateways(self, name: str) -> Iterator[Data]:
        """From the most that could be stated to the least."""
        stated, network, ports = self._stated[name], self.networks[name], self._ports(name)
        subnet, taken = IPv4Network(network["subnet"]), {port.ip for port in ports}
        own = [(str(stated.gateway), stated.gateway_on)] if stated.gateway and stated.gateway in subnet else []
        tables = (route for port in ports for route in port.host.route_table.otherwise([]))
        hops = {route.gateway for route in tables if route.gateway and "." in route.gateway}
        routers = [(hop, None) for hop in sorted(hops) if IPv4Address(hop) in subnet]
        switches = self._read.switches.items() if network["vlan"] != KEEP else ()
        held = [(str(address), on) for on, state in switches for address in hints.addresses_in(state, subnet)]
        for gateway, on in dict.fromkeys([*own, *held, *routers, *((address, None) for address, _ in own)]):
            if gateway not in taken and not (on and network["vlan"] == KEEP):
                yield {"gateway": gateway, **({"gateway_on": on} if on else {})}

    def _find_gateway(self, name: str) -> None:
        stated = self._stated[name]
        for gateway in self._gateways(name):
            changed = {name: self.networks[name] | gateway}
            if is_valid(changed[name]) and not (trial := self._try(changed)).new(self._standing):
                self._take(changed, trial)
                break
        for key in ("gateway", "gateway_on"):
            if getattr(stated, key) and key not in self.networks[name]:
                self._remarks.keep(name, key, f"the devices do not have {getattr(stated, key)} as the gateway")

    def _find_routes(self) -> None:
        for name, network in list(self.networks.items()):
            routes = to_jsonable_python(self._stated[name].routes)
            if "gateway" in network and routes != KEEP:
                changed = {name: network | {"routes": routes}}
                trial = self._try(changed)
                if len(trial.lacking(self._standing, name)[0]) * 2 < len(self._ports(name)):
                    self._take(changed, trial)
                else:
                    self._remarks.keep(name, "routes", "most hosts lack the routes through the gateway")
