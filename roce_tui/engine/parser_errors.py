"""Output that trips up one of our parsers or rules fails that device, and not the whole command."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from roce_tui.errors import DeviceError, RoceError
from roce_tui.site.site import Site
from roce_tui.storage import debug_log


@contextmanager
def contained(device: str) -> Iterator[None]:
    try:
        yield
    except RoceError:
        raise
    except Exception as error:
        told = debug_log.note_fault(error, f"working on {device}")
        raise DeviceError(device, told) from None


def culprits(site: Site, work: Callable[[Site], object]) -> dict[str, DeviceError]:
    """After the work has failed on the whole site: the devices on which it fails when each is alone."""
    alone = {name: replace(site, hosts={name: host}, switches={}) for name, host in site.hosts.items()}
    alone |= {name: replace(site, hosts={}, switches={name: switch}) for name, switch in site.switches.items()}
    found = {}
    for name, own in alone.items():
        try:
            with contained(name):
                work(own)
        except DeviceError as error:
            found[name] = error
    return found
