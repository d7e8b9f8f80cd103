"""The scripts that the playbook runs around a port's boot script. None of them stays on the host."""

from hashlib import sha256
from importlib.resources import files

from roce_tui.export.ansible.host_files import HostFiles, PortFiles
from roce_tui.linux import iproute, sysfs
from roce_tui.model.command import Command, command

_HEADER = "#!/bin/sh -e\n# Written by roce-tui.\n"


def inspection(exported: HostFiles, export_id: str) -> str:
    """Calls the functions of assets/ansible-inspect.sh."""
    host = exported.host
    calls = [command("machine", host.identity), command("stack", "nvidia" if host.stacks else "distribution")]
    calls += [command("manager", host.network_manager or "none")]
    for own in exported.ports.values():
        port, nic = own.port, own.port.nic
        calls.append(command("port", port.netdev, port.interface.rdma_port, port.interface.ip_netdev))
        calls.append(command("adapter", nic.pci, (nic.pci_id or "").upper()) if nic.pci else command("mac", nic.id))
        calls += [command("holds", path, sha256(text.encode()).hexdigest()) for path, text in own.files.items()]
        calls.append(command("enabled", own.unit))
        if own.changes:
            calls.append(command("had_changes", host.boot_id, _done_mark(export_id)))
        calls += [command("needs", kind, reason) for kind, reason in own.needs.items()]
        calls += [command("reroutes", net) for net in dict.fromkeys(c.reroutes for c in own.changes) if net]
        calls.append(command("conclude"))
    functions = (files("roce_tui.assets") / "ansible-inspect.sh").read_text(encoding="utf-8")
    return functions + "".join(f"{call}\n" for call in calls)


def addressing(own: PortFiles) -> str:
    """A network manager is never restarted, so until the next boot its part is done as in `apply`."""
    interface, lines = own.port.interface, list(map(str, own.addressing))
    if probe := own.probe:
        held = f"ip -o address show dev {interface.ip_netdev} | grep -qF ' {interface.address} '"
        free = f"{'|'.join(map(str, probe.accepts))}) ;;"
        refusal = f"*) {command('echo', probe.refusal)} >&2; exit 1 ;;"
        lines.insert(
            lines.index(str(iproute.address("replace", str(interface.address), interface.ip_netdev))),
            f"if ! {held}; then\n    {probe} && status=0 || status=$?\n    case $status in {free} {refusal} esac\nfi",
        )
    lines += [str(line) if line.accepts == (0,) else f"{line} || true" for line in own.handing_over]
    return _HEADER + "".join(f"{line}\n" for line in lines)


def finish(exported: HostFiles, export_id: str) -> str:
    """A network file that its manager refuses could take the host's other addresses with it at the next boot."""
    take_back = ["take_back() {", "set +e", *exported.taking_back, "exit 1", "}"] if exported.checks else []
    checks = [f"{line} || take_back" for line in exported.checks]
    again: list[Command | str] = []
    for own in (own for own in exported.ports.values() if own.loses_address and own.changes):
        again += [f"{sysfs.await_carrier([own.port.netdev], own.port.profile.link_wait)} || true", *own.addressing]
    lines = (*again, *take_back, *checks, *exported.afterwards, command("touch", _done_mark(export_id)))
    return _HEADER + "".join(f"{line}\n" for line in lines)


def _done_mark(export_id: str) -> str:
    return f"/run/roce-tui-export-{export_id}"
