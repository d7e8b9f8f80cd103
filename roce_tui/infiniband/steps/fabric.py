"""InfiniBand discovery: the hosts' ports, the subnet managers and the links. Nothing is set."""

from collections.abc import Iterator

from roce_tui.checks import adapter_rules
from roce_tui.findings.finding import Finding
from roce_tui.infiniband import checks, diags
from roce_tui.infiniband.collect import read_host
from roce_tui.infiniband.subnet import IbSubnet
from roce_tui.model.fact import UNREAD, known
from roce_tui.model.setting import Setting
from roce_tui.nics.registry import driver_of
from roce_tui.site.site import Site
from roce_tui.steps.step import Step
from roce_tui.text.phrases import counted


def equipment(site: Site) -> Iterator[Setting]:
    for name, facts in (item for subnet in IbSubnet.of(site) for item in subnet.hosts.items()):
        host = site.hosts[name]
        yield Setting(name, "system", known(f"{host.system}, Linux {host.kernel}"))
        yield Setting(name, "stack", known(host.stack))
        for port in facts.ports:
            if port.nic:
                yield Setting(name, "adapter", known(driver_of(port.nic).model), port=port.label)
                yield Setting(name, "firmware", port.nic.firmware, port=port.label)


def _settings(site: Site) -> Iterator[Setting]:
    for subnet in IbSubnet.of(site):
        fabric = subnet.fabric
        cards, switches = (len({p.node for p in fabric.data_ports if p.kind == kind}) for kind in ("ca", "swe"))
        size = f"{counted(cards, 'adapter')}, {switches} {'switch' if switches == 1 else 'switches'}, "
        size += counted(len(fabric.data_ports) // 2, "link")
        yield Setting(subnet.observer, "fabric", known(size) if subnet.reading.known else subnet.reading)
        managers = (
            f"{subnet.host_of(each.guid) or each.guid} ({'master' if each.is_master else 'standby'})"
            for each in fabric.managers.otherwise([])
        )
        yield Setting(
            subnet.observer,
            "subnet-managers",
            known(", ".join(managers) or "none") if fabric.managers.known else UNREAD,
        )


def _findings(site: Site) -> Iterator[Finding]:
    for subnet in IbSubnet.of(site):
        yield from checks.of_hosts(subnet)
        yield from checks.of_fabric(subnet)
        for name, host in subnet.hosts.items():
            yield from adapter_rules.locked_memory(name, site.hosts[name].locked_memory)
            for port in host.ports:
                linked = subnet.fabric.with_guid(port.guid)
                gbps = diags.data_gbps(linked.rate) if linked else None
                yield from adapter_rules.pcie_path(name, port.label, port.pcie, gbps, site.profile.test.min_percent)


STEP = Step(
    "ib-fabric",
    "Fabric",
    "Finds every adapter, switch and link, and the subnet managers. Lanes are shown as running/possible.",
    _settings,
    _findings,
    host_readers=(read_host,),
)
