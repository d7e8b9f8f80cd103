"""The DOCA Management Service, through its client `dmsc` on the host itself."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from roce_tui.i18n import _
from roce_tui.linux import iproute, sysfs
from roce_tui.model.command import Command, RunCommand, Secret, command
from roce_tui.model.fact import Fact, parsed
from roce_tui.nics.nvidia import dcqcn, mlxreg
from roce_tui.nics.nvidia.facts import DmsProblem
from roce_tui.profile.congestion import Dms

PROGRAM = "/opt/mellanox/doca/services/dms/dmsc"
_SUMMARY = "Error: one or more requests failed"  # gnmic ends with this, after the line that gives the cause


@dataclass(frozen=True)
class Leaf:
    path: str  # without a leading /, below a port's interface
    type: str

    def value_of(self, text: object) -> Any:
        if self.type == "bool":
            return {"true": True, "1": True, "false": False, "0": False}[str(text).lower()]
        return str(text) if self.type == "string" else int(str(text))


# Those that NVIDIA's own operator or guide uses.
MTU = Leaf("config/mtu", "uint")
TRUST = Leaf("nvidia/qos/config/trust-mode", "string")
PFC = Leaf("nvidia/qos/config/pfc", "string")
TOS = Leaf("nvidia/roce/config/tos", "int")
NOT_DSCP = "pfc"  # what NVIDIA's operator sends for PCP trust


def control_leaf(name: str) -> Leaf:
    """For a role at one priority, or for a slot."""
    if name in mlxreg.SLOTS:
        return Leaf(f"nvidia/cc/slot[id={mlxreg.SLOTS[name]}]/config/enabled", "bool")
    role, priority = name.split()
    return Leaf(f"nvidia/cc/config/priority[id={priority}]/{dcqcn.ROLES[role]}_enabled", "bool")


def pfc_text(priorities: list[int]) -> str:
    return "".join(str(int(priority in priorities)) for priority in range(8))


def parse_get(output: str, path: str) -> str:
    updates = [update for reply in json.loads(output) for update in reply["updates"]]
    (values,) = (update["values"] for update in updates if update["Path"].lstrip("/") == path.lstrip("/"))
    (value,) = values.values()
    if isinstance(value, dict | list):
        raise ValueError("not a single value")
    return str(value)


def request_text(updates: Mapping[Leaf, Any], indent: int | None = None) -> str:
    entries = [{"path": leaf.path, "value": value, "encoding": leaf.type} for leaf, value in updates.items()]
    return json.dumps({"updates": entries}, indent=indent) + "\n"


@dataclass(frozen=True)
class Update(Command):
    """Sets these leaves, which have their full paths."""

    values: Mapping[Leaf, Any] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class Client:
    access: Dms
    pci: str
    netdev: str

    def problem(self, ask: RunCommand) -> DmsProblem | None:
        """Why it cannot be used. Asked first and alone, so that a wrong password costs one failed login."""
        installed, listeners = ask(command("test", "-e", PROGRAM)), ask(iproute.LISTENERS)
        if not installed.ok:
            return DmsProblem("not-installed", _("{program} is not installed", program=PROGRAM))
        address, listening = self.access.address, parsed(listeners, iproute.parse_listeners).otherwise(set())
        if int(address.rpartition(":")[2]) not in listening:
            return DmsProblem("not-running", _("dmsd is not running: nothing listens on {address}", address=address))
        reply = ask(self._get(TRUST))
        return None if reply.ok else DmsProblem("no-answer", _("dmsd does not answer: {reply}", reply=reply.said))

    def read(self, leaf: Leaf, ask: RunCommand) -> Fact[Any]:
        """One to a command, since a path that the device lacks fails the whole of it."""
        return parsed(ask(self._get(leaf)), lambda output: leaf.value_of(parse_get(output, self._full(leaf).path)))

    def update(self, leaf: Leaf, value: Any) -> Command:
        text = json.dumps(value) if leaf.type == "bool" else value
        return self._set({leaf: value}, "--update", f"{self._full(leaf).path}:::{leaf.type}:::{text}")

    def request(self, updates: Mapping[Leaf, Any]) -> list[Command]:
        """For numbers and switches. gnmic, which dmsc is built on, sends a file's strings with their quotes."""
        path = f"/run/roce-tui-dms-{self.netdev}.json"
        text = request_text({self._full(leaf): value for leaf, value in updates.items()})
        write = sysfs.write_private(path, text)
        return [write, self._set(updates, "--request-file", path), command("rm", "-f", path)]

    def _set(self, updates: Mapping[Leaf, Any], *options: str) -> Command:
        plain, values = self._command("set", *options), {self._full(leaf): value for leaf, value in updates.items()}
        return Update(plain.argv, timeout=plain.timeout, secret=plain.secret, error_summary=_SUMMARY, values=values)

    def _get(self, leaf: Leaf) -> Command:
        return self._command("get", "--path", self._full(leaf).path)

    def _full(self, leaf: Leaf) -> Leaf:
        below = f"/interfaces/interface[name={self.netdev}]/{leaf.path}"
        return leaf if leaf.path.startswith("/") else replace(leaf, path=below)

    def _command(self, *action: str) -> Command:
        access = self.access
        valued = {
            "-u": access.user,
            "--tls-ca": access.tls_ca,
            "--tls-cert": access.tls_cert,
            "--tls-key": access.tls_key,
        }
        words = [
            PROGRAM,
            "-a",
            access.address,
            *(word for flag, value in valued.items() if value for word in (flag, value)),
        ]
        if access.skip_verify:
            words.append("--skip-verify")
        if not access.uses_tls:
            words.append("--insecure")
        rest = ["--target", self.pci, "--timeout", "60s", *action]
        if not access.user or (access.tls_cert and not access.password_env):
            return Command((*words, *rest), timeout=90, error_summary=_SUMMARY)
        # The password travels on standard input, so that no plan, journal or transcript holds it.
        with_password = ("xargs", "-0", "-I{}", *words, "-p", "{}", *rest)
        secret = Secret(f"DMS password of {access.user}", access.password_env)
        return Command(with_password, timeout=90, secret=secret, error_summary=_SUMMARY)
