"""Picking devices by what is typed: names, ranges, states or any text."""

import re
from collections.abc import Callable, Collection
from fnmatch import fnmatchcase

from roce_tui.display.device_groups import Device
from roce_tui.text.number_ranges import parse_ranges

_STATES: dict[str, Callable[[Device], bool]] = {
    "failed": lambda device: device.failed,
    "odd": lambda device: device.failed or device.differs,
    "differs": lambda device: device.differs,
    "ok": lambda device: device.state in ("verified", "met", "read"),
    "unreachable": lambda device: device.state == "unreachable",
    "planned": lambda device: "planned" in device.tally,
    "skipped": lambda device: "skipped" in device.tally,
    "deferred": lambda device: "deferred" in device.tally,
    "unverified": lambda device: "unverified" in device.tally,
}


def matching(devices: Collection[Device], typed: str) -> list[str]:
    """Each word must fit, and commas separate choices: `gpu[1-8],gpu020 failed`."""
    names = {device.name.casefold() for device in devices}
    words = re.sub(r"\s*[,，]\s*", ",", typed.casefold()).split()
    choices = [[_test(choice, names) for choice in re.findall(r"(?:\[[^\]]*\]|[^,])+", word)] for word in words]
    return [device.name for device in devices if all(any(test(device) for test in tests) for tests in choices)]


def _test(word: str, names: Collection[str]) -> Callable[[Device], bool]:
    if word in names:  # node1 does not mean node10 too
        return lambda device: device.name.casefold() == word
    if word in _STATES:
        return _STATES[word]
    if ranged := re.fullmatch(r"(.*)\[([-,0-9]+)\](.*)", word):
        try:
            numbers = set(parse_ranges(ranged[2]))
        except ValueError:
            return lambda _: False
        name = re.compile(f"{re.escape(ranged[1])}([0-9]{{1,9}}){re.escape(ranged[3])}", re.IGNORECASE)
        return lambda device: bool((found := name.fullmatch(device.name)) and int(found[1]) in numbers)
    if "*" in word:
        return lambda device: fnmatchcase(device.name.casefold(), word)
    return lambda device: word in device.words
