"""Running the steps' readers on one host."""

from collections.abc import Sequence

from roce_tui.model.command import RunCommand
from roce_tui.site.site import Site
from roce_tui.steps import ip_routes
from roce_tui.steps.step import Step


def read_for_steps(steps: Sequence[Step], site: Site, device: str, ask: RunCommand) -> None:
    """Adds to the host's facts. Routes are always read, to be put back if a change bounces the link."""
    of_ports = dict.fromkeys(reader for step in steps for reader in step.readers)
    of_interfaces = dict.fromkeys(reader for step in steps for reader in step.interface_readers)
    of_interfaces[ip_routes.read_routing] = None
    for interface in site.interfaces_of(device):
        if interface.problem:
            continue
        for port in interface.members:
            for read_port in of_ports:
                read_port(port, ask)
        for read_interface in of_interfaces:
            read_interface(interface, ask)
    for read_host in dict.fromkeys(reader for step in steps for reader in step.host_readers):
        read_host(site, device, ask)
    site.drop_ports()
