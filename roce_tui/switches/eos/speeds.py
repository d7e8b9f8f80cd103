"""A port's speed. Several speeds can be made of different numbers of lanes, and the wrong number leaves it down."""

import re
from collections.abc import Sequence

from roce_tui.switches.eos.parsers import Speed

QUESTION = "Do you wish to proceed with this command"  # asked where a speed also changes other ports
# The older words, and the lanes that they stand for.
_FORCED = {
    (10, 1): "forced 10000full",
    (25, 1): "forced 25gfull",
    (40, 4): "forced 40gfull",
    (50, 2): "forced 50gfull",
    (100, 4): "forced 100gfull",
}


def question_about(port: str) -> str:
    """The question, unless the lines above it name a port of another cage, for which nobody has consented."""
    cage = re.escape(port.removeprefix("Ethernet").rpartition("/")[0] or port.removeprefix("Ethernet"))
    return rf"(?s)\A(?!.*\bEt(hernet)? ?(?!{cage}\b)\d).*{QUESTION}"


def forced_gbps(speed: str | None) -> float | None:
    """From what follows `speed`, such as `forced 100gfull`, `100g-4` or `forced 10000full`."""
    match = re.match(r"(?:forced )?(\d+(?:\.\d+)?)(g?)", speed or "")
    if not match:
        return None
    return float(match[1]) / (1 if match[2] else 1000)


def choices(gbps: float, supported: Sequence[Speed], stated: str | None) -> list[str]:
    """What may follow `speed`. With several, nothing tells which one the cable and the NIC need."""
    fitting = [speed for speed in supported if speed.gbps == gbps]
    if negotiated := re.fullmatch(rf"auto {gbps:g}g-(\d+)", stated or ""):
        fitting = [Speed(gbps, int(negotiated[1]))]
    fitting = [speed for speed in fitting if speed.default] or fitting or [Speed(gbps, None)]
    return list(dict.fromkeys(words for speed in fitting if (words := _words(speed))))


def _words(speed: Speed) -> str | None:
    for (gbps, lanes), words in _FORCED.items():
        if speed.gbps == gbps and speed.lanes in (None, lanes):
            return words
    return f"{speed.gbps:g}g-{speed.lanes}" if speed.lanes else None
