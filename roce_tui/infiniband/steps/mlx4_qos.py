"""mlx4's `enable_qos`, without which a ConnectX-3 ignores its tables. Newer adapters need nothing."""

from collections.abc import Iterator
from typing import Any

from roce_tui.infiniband import checks
from roce_tui.infiniband.collect import is_mlx4, read_host
from roce_tui.infiniband.facts import IbHost
from roce_tui.infiniband.subnet import IbSubnet
from roce_tui.linux import sysfs
from roce_tui.model.command import Command
from roce_tui.model.fact import UNREAD
from roce_tui.model.host import HostFacts
from roce_tui.model.setting import ReadBackRules, Setting, Stage, plain
from roce_tui.nics.nvidia import mlx4_module
from roce_tui.nics.nvidia.facts import has_ofed
from roce_tui.site.site import Site
from roce_tui.steps.step import Step

_RESTART_SECONDS = 90


def _settings(site: Site) -> Iterator[Setting]:
    for subnet in IbSubnet.of(site):
        for name, facts in subnet.hosts.items():
            if subnet.wanted and any(map(is_mlx4, facts.ports)):
                yield _enable_qos(name, site.hosts[name], facts)


def _enable_qos(name: str, host: HostFacts, facts: IbHost) -> Setting:
    units = facts.manager_units or []

    def move(old: dict[str, Any], new: dict[str, Any]) -> list[Command]:
        writes = sysfs.set_file(mlx4_module.QOS_FILE, new["file"]) if old["file"] != new["file"] else []
        return writes + (mlx4_module.restart_driver(has_ofed(host), units) if old["on"] != new["on"] else [])

    loaded = facts.mlx4_qos
    observed = facts.mlx4_file.map(lambda text: {"on": loaded.value, "file": text}) if loaded.known else loaded
    # Until the link is back, and a manager here is at work again, the restart is not over.
    back = all(port.linked for port in facts.ports)
    back = back and (not facts.opensm or bool(facts.fabric.value and facts.fabric.value.master))
    setting = Setting(
        name,
        "enable-qos",
        observed if back else UNREAD,
        {"on": True, "file": mlx4_module.ENABLE_QOS},
        move,
        stage=Stage.DRIVER,
        describe=lambda value: plain(value["on"]),
        accepts=lambda value: value["on"],
        deferred_reason="" if back else "the port has no link or no subnet manager",
        read_back=ReadBackRules(
            settle_seconds=_RESTART_SECONDS,
            advice="Something may have kept the driver loaded, such as a mount over IPoIB. Then reboot the host.",
        ),
    )
    if "systemd-run" not in host.tools or facts.manager_units == []:
        setting.blocked = "the restart takes systemd, with OpenSM as its unit; set the option and restart by hand"
    return setting


STEP = Step(
    "ib-driver",
    "Driver QoS",
    "A ConnectX-3 obeys its tables only with the driver option enable_qos, which takes a restart of the driver.",
    _settings,
    lambda site: (finding for subnet in IbSubnet.of(site) for finding in checks.of_drivers(subnet)),
    host_readers=(read_host,),
)
