"""A card's PCIe link, from `lspci -vv` and the kernel's log."""

import re
from collections.abc import Iterable, Iterator

from roce_tui.model.pcie import Pcie

_HEADING = re.compile(r"((?:[\da-f]{4}:)?[\da-f]{2}:[\da-f]{2}\.\d) (.*)")
_LINK = re.compile(r"Lnk(Cap|Sta): .*?Speed (\d{1,2}(?:\.\d)?)GT/s[^,]*, Width x(\d{1,2})[, ]")
_LIMITED = re.compile(r"mlx[45]_core ([\da-f:.]+): ([\d.]+) Gb/s available PCIe bandwidth, limited by (.*? link)")


def parse_cards(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The address and description of each NVIDIA network adapter."""
    return ((found[1], found[2]) for line in lines if "Mellanox" in line and (found := _HEADING.match(line)))


def parse_links(lines: Iterable[str], address: str = "") -> Iterator[tuple[str, Pcie]]:
    """Other devices are left out: an idle GPU slows its link on purpose. With no heading, the device is `address`."""
    ours, best = True, None
    for line in lines:
        if heading := _HEADING.match(line):
            address, ours, best = heading[1], "Mellanox" in line and "Virtual Function" not in line, None
        # A final x1 may be a cut x16.
        elif ours and (link := _LINK.match(f"{line} " if line.endswith("x16") else line)):
            if link[1] == "Cap":
                best = float(link[2]), int(link[3])
            elif best and int(link[3]):
                yield address, Pcie(float(link[2]), int(link[3]), *best)
                best = None


def parse_limits(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The address of each card that the driver found slowed, and by what."""
    return ((found[1], f"{found[2]} Gb/s, by a {found[3]}") for line in lines if (found := _LIMITED.search(line)))
