"""The kinds of setting that the QoS and the VLAN plans are both made of."""

from collections.abc import Callable, Sequence
from typing import Any

from roce_tui.model.command import Command
from roce_tui.model.fact import known
from roce_tui.model.setting import Setting, UndoRules
from roce_tui.profile.schema import Switch
from roce_tui.switches.common.driver import StandardSwitch
from roce_tui.switches.cumulus.config import nv_set, nv_unset
from roce_tui.switches.cumulus.facts import CumulusFacts


class NvueSwitch(StandardSwitch):
    def __init__(self, spec: Switch, reading: CumulusFacts) -> None:
        super().__init__(spec)
        self.reading, self.config = reading, reading.config
        self.renamed = reading.release >= (5, 15)  # `enable on` became `state enabled`, and `ip` became `ipv4`

    def attribute(self, name: str, interface: str, path: Sequence[str], wanted: str | None, **details: Any) -> Setting:
        """One word of an interface's configuration. None is NVUE's default."""
        full = ("interface", interface, *path)
        cleared = full[:-1] if path[0] == "qos" else full

        def move(_old: str | None, new: str | None) -> list[Command]:
            return [nv_set(*full, new) if new else nv_unset(*cleared)]

        port = interface if interface in self.ports else None
        details.setdefault("describe", lambda word: word or "default")
        return self.setting(name, known(self.config.value(*full)), wanted, move, port, subject=interface, **details)

    def presence(self, name: str, path: Sequence[str], kind: str, port: str | None = None) -> Setting:
        """An object that NVUE would create unasked with its first attribute, and keep after its last."""

        def move(_old: bool, new: bool) -> list[Command]:
            return [nv_set(*path, "type", kind) if new else nv_unset(*path)]

        setting = self.setting(
            name, known(self.config.has(*path)), True, move, port, subject=path[-1], undo=UndoRules(deletes_block=True)
        )
        setting.describe = lambda present: "configured" if present else "not configured"
        # Rollback plans again after each batch, so it removes the object once the rest has gone.
        if held := [line for line in self.config.lines(*path) if line != f"type {kind}"]:
            setting.undo.impossible_reason = f"{path[-1]} still has `{held[0]}`"
        return setting

    def listed(self, port: str) -> Setting:
        """A port is down until it is in the configuration, and then up unless that says otherwise."""
        setting = self.presence("interface", ("interface", port), "swp", port)
        if self.ports[port].group or self.ports[port].addresses:
            setting.undo.impossible_reason = f"{port} has since been put to another use"
        return setting


def in_effect(setting: Setting, suffices: Callable[[Any], bool], operates: bool) -> Setting:
    """NVUE's word is not enough: an apply can half fail, and `ip link` goes behind its back."""
    setting.accepts = lambda value: operates and suffices(value)
    if not operates and setting.observed.value is not None and suffices(setting.observed.value):
        setting.blocked = "NVUE has this, but it is not in effect; `ifreload -a` on the switch restores it or says why"
    return setting
