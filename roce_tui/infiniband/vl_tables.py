"""An InfiniBand port's SL2VL and arbitration tables, and how OpenSM fits them to a port."""

from collections.abc import Mapping
from dataclasses import dataclass

from roce_tui.infiniband.schema import DROP, arbitration_text

Entries = tuple[tuple[int, int], ...]  # lane and weight
_NO_ENTRIES = "0:0,1:0"  # not all zeros, which a running OpenSM believes that it has written already


@dataclass(frozen=True)
class Tables:
    sl2vl: tuple[int, ...]
    high: Entries
    low: Entries

    @classmethod
    def from_options(cls, options: Mapping[str, str]) -> "Tables":
        def entries(text: str) -> Entries:
            return tuple((int(vl), int(weight)) for vl, weight in (pair.split(":") for pair in text.split(",")))

        sl2vl = tuple(map(int, options["sl2vl"].split(",")))
        return cls(sl2vl, entries(options["vlarb_high"]), entries(options["vlarb_low"]))

    @property
    def options(self) -> dict[str, str]:
        """As opensm.conf has them, after `qos_`."""
        high, low = (arbitration_text(table) or _NO_ENTRIES for table in (self.high, self.low))
        return {"sl2vl": ",".join(map(str, self.sl2vl)), "vlarb_high": high, "vlarb_low": low}

    @property
    def vls_needed(self) -> int:
        return 1 + max({*self.sl2vl, *(vl for vl, weight in (*self.high, *self.low) if weight)} - {DROP}, default=0)

    def folded(self, vls: int) -> "Tables":
        """OpenSM keeps a lane's low bits only."""
        mask = 15 if vls == 15 else vls - 1
        high, low = (tuple((vl & mask, weight) for vl, weight in table) for table in (self.high, self.low))
        return Tables(tuple(vl if vl == DROP else vl & mask for vl in self.sl2vl), high, low)


def weighted(entries: Entries) -> Entries:
    return tuple(entry for entry in entries if entry[1])
