"""The adapters, cables and switches that a run's report lists."""

from collections.abc import Collection, Iterable
from typing import Any

from roce_tui.engine.plan import one_by_one
from roce_tui.infiniband.steps import fabric
from roce_tui.model.setting import Setting
from roce_tui.site.site import Site
from roce_tui.steps import driver_check, nic_qos


def equipment_rows(site: Site, hosts: Collection[str]) -> list[dict[str, Any]]:
    """Of these hosts, and of every switch."""
    adapters, buffers, cables = [], [], []
    with site.planning():
        for _focus in one_by_one(site, hosts):
            adapters += _rows(s for s in driver_check.STEP.settings(site) if s.name not in ("software", "modules"))
            buffers += _rows(setting for setting in nic_qos.STEP.settings(site) if setting.name == "buffers")
            cables += _rows(
                port.setting("cable-length", port.nic.cable_length, describe=lambda metres: f"{metres} m")
                for port in site.focused_ports
                if port.nic.cable_length.value
            )
    switches = [Setting(name, "switch", switch.description) for name, switch in site.switches.items()]
    return [*adapters, *buffers, *cables, *_rows(fabric.equipment(site)), *_rows(switches)]


def _rows(settings: Iterable[Setting]) -> list[dict[str, Any]]:
    known = (setting for setting in settings if setting.observed.known)
    return [{"device": s.device, "port": s.port, "name": s.name, "value": s.observed_text} for s in known]
