"""A card's PCIe link, and the bandwidth that it allows."""

from dataclasses import dataclass

PCIE_PAYLOAD = 256 / (256 + 24) * 0.96  # the usual packet size, less its header, less link upkeep


def _pcie_gbps(speed: float, width: int) -> float:
    """After line coding, before packet overhead."""
    return speed * width * (0.8 if speed < 8 else 128 / 130)


@dataclass(frozen=True)
class PcieLink:
    """One end of a link: how it runs now, and what this end can do."""

    speed: float  # GT/s
    width: int
    max_speed: float
    max_width: int

    @property
    def link_gbps(self) -> float:
        return _pcie_gbps(self.speed, self.width)

    @property
    def max_gbps(self) -> float:
        return _pcie_gbps(self.max_speed, self.max_width)


@dataclass(frozen=True)
class Bridge(PcieLink):
    address: str
    on_card: bool = False  # some cards have a PCIe switch of their own


@dataclass(frozen=True)
class Pcie(PcieLink):
    """A card's link, and the bridges between it and the processor, the nearest first."""

    bridges: tuple[Bridge, ...] = ()

    @property
    def narrowest(self) -> PcieLink:
        """Among equals, the nearest to the card."""
        return min((self, *self.bridges), key=lambda link: link.link_gbps)

    @property
    def gbps(self) -> float:
        """The least along the path, as it runs now."""
        return self.narrowest.link_gbps

    @property
    def card_gbps(self) -> float:
        """What the card can do in a slot that does not hold it back."""
        own = (self, *(bridge for bridge in self.bridges if bridge.on_card))
        return max(self.gbps, min(link.max_gbps for link in own))
