"""Reading one host of an InfiniBand site."""

from dataclasses import replace

from roce_tui.infiniband import diags, opensm
from roce_tui.infiniband.facts import IbHost, LocalPort, OpenSm
from roce_tui.linux import sysfs
from roce_tui.model.command import RunCommand, command
from roce_tui.model.fact import known, parsed
from roce_tui.model.host import HostFacts
from roce_tui.nics.nvidia import mlx4_module, models
from roce_tui.profile.schema import Host
from roce_tui.site.site import Site, find_nic


def read_host(site: Site, name: str, ask: RunCommand) -> None:
    if not site.profile.infiniband:
        return
    host, spec = site.hosts[name], next(host for host in site.profile.hosts if host.name == name)
    facts = host.infiniband = IbHost()
    listed = diags.read_local_ports(ask)
    processes = parsed(ask(opensm.PROCESSES), opensm.parse_processes)
    facts.lacks_tools = "ibstat" not in host.tools
    if not listed.known or not processes.known:
        facts.problems = [listed.reason or processes.reason]
        return
    local = listed.otherwise([])
    for port in local:
        port.nic = next((nic for nic in host.nics if (nic.rdma, nic.port) == (port.rdma, port.number)), None)
    _choose_ports(facts, local, spec, host)
    _read_adapters(facts, ask)
    managers = [_read_files(OpenSm(each, [], each.config or ""), ask) for each in processes.otherwise([])]
    facts.manager_units = managers[0].units if managers else None
    manager = _manager_of(facts.ports, managers)
    linked = [port for port in facts.ports if port.linked]
    if linked and (manager or spec is site.profile.hosts[0]):
        facts.fabric = diags.Diags(linked[0]).read_fabric(ask)
    if manager and not _serves_another_port(manager, facts, local):
        manager.other_ports = _sharing_its_config(manager, managers, facts, local)
        manager.alone = len(managers) == 1
        facts.opensm = manager


def _read_adapters(facts: IbHost, ask: RunCommand) -> None:
    for port in facts.ports:
        if port.nic and port.nic.pci:
            port.pcie = sysfs.read_pcie(port.nic.pci, ask, port.nic.vendor_id or "")
    if any(is_mlx4(port) for port in facts.ports):
        facts.mlx4_qos, facts.mlx4_file = mlx4_module.read_qos(ask), sysfs.read_file(mlx4_module.QOS_FILE, ask)


def _manager_of(ports: list[LocalPort], managers: list[OpenSm]) -> OpenSm | None:
    """The OpenSM that is bound to one of these ports, or else one that was given no port."""
    guids = [*(port.guid for port in ports), None]
    return next((manager for guid in guids for manager in managers if manager.process.guid == guid), None)


def _sharing_its_config(
    manager: OpenSm, managers: list[OpenSm], facts: IbHost, local: list[LocalPort]
) -> list[LocalPort]:
    """The host's other linked ports whose OpenSM reads the same file."""
    guids = {each.process.guid for each in managers if each.config_path == manager.config_path}
    guids -= {port.guid for port in facts.ports}
    return [port for port in local if port.guid in guids and port.linked]


def _serves_another_port(manager: OpenSm, facts: IbHost, local: list[LocalPort]) -> bool:
    """One that was given no port took the first with a link. Only the subnet can tell whether that is ours."""
    fabric = facts.fabric.value
    if manager.process.guid or not fabric or not fabric.master:
        return False
    known_here = {each.guid for each in fabric.managers.otherwise([])} & {port.guid for port in facts.ports}
    return not known_here and any(port.linked and port not in facts.ports for port in local)


def is_mlx4(port: LocalPort) -> bool:
    return bool(port.nic and models.of(port.nic.pci_id or "").mlx4)


def _choose_ports(facts: IbHost, local: list[LocalPort], spec: Host, host: HostFacts) -> None:
    others = ", ".join(port.nic.netdev if port.nic and port.nic.netdev else port.label for port in local) or "none"
    if not spec.ports:
        facts.ports = sorted(local, key=lambda port: not port.linked)[:1]
        if not local:
            facts.problems.append("the host has no port in InfiniBand mode")
    for wanted in spec.ports:
        if port := next((port for port in local if port.nic is find_nic(host, wanted, None)), None):
            facts.ports.append(port)
        else:
            facts.problems.append(f"{wanted.label} is not an InfiniBand port; the host has {others}")


def _read_files(manager: OpenSm, ask: RunCommand) -> OpenSm:
    manager.units = parsed(ask(opensm.UNITS), opensm.parse_units).otherwise([])
    folder = parsed(ask(opensm.HELP), opensm.parse_folder)
    if not folder.known:
        manager.config = folder
        return manager
    manager.config_path = manager.config_path or f"{folder.value}/opensm.conf"
    if manager.config_path.startswith("/"):
        manager.config = sysfs.read_file(manager.config_path, ask)
        manager.has_backup = ask(command("test", "-e", opensm.backup_of(manager.config_path))).ok
    manager.process = replace(manager.process, guid=opensm.bound_port(manager.process, manager.config.otherwise("")))
    # A reload ignores a new path, so the policy goes where OpenSM looks for it already.
    named = opensm.stored_option(manager.config.otherwise(""), "qos_policy_file")
    manager.policy_path = manager.process.policy or named or f"{folder.value}/qos-policy.conf"
    manager.policy = sysfs.read_file(manager.policy_path, ask) if manager.policy_path.startswith("/") else known(None)
    return manager
