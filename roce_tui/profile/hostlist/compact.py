"""Putting a profile back into the brief forms that its file had, for the devices that they still describe."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

from pydantic import ValidationError

from roce_tui.profile.hostlist import ranges
from roce_tui.profile.hostlist.expand import Data, Expansion, is_brief
from roce_tui.profile.schema import Host, Profile, Switch
from roce_tui.text.hostlist import fold_names


def folded_like(profile: Profile, written: Data) -> Data:
    """`written` is a valid profile as its file has it. A device that was edited is written out in full."""
    plain = profile.as_data()
    # With today's subnets, so that an allocated address is compared with the one that it would get now.
    expansion = Expansion(written | {"networks": plain.get("networks")})
    data = {}
    for key, value in plain.items():
        if key == "hosts" and written.get("layouts"):
            data["layouts"] = _with_numbers(written["layouts"])
        data[key] = list(_entries(profile, value, key, written, expansion)) if key in ("hosts", "switches") else value
    return data


def _entries(profile: Profile, plain: list[Data], section: str, written: Data, expansion: Expansion) -> Iterator[Data]:
    members: dict[int, list[Data]] = {}
    unchanged: dict[str, tuple[int, int]] = {}  # by name: its entry, and its place among that entry's devices
    now = {device.name: device for device in getattr(profile, section)}
    for index, device in enumerate(expansion.data.get(section) or []):
        entry = int(expansion.origin_of((section, index)).location[1])
        members.setdefault(entry, []).append(device)
        with suppress(ValidationError):
            old = (Host if section == "hosts" else Switch).model_validate(device)
            if is_brief(written[section][entry]) and old == now.get(old.name):
                unchanged[old.name] = entry, len(members[entry]) - 1
    sources = {name: entry for name, (entry, _) in unchanged.items()}
    for source, group in groupby(plain, lambda device: sources.get(device["name"])):
        if source is None:
            yield from group
        else:
            places = [unchanged[device["name"]][1] for device in group]
            yield from map(_with_numbers, _part_of(written[section][source], members[source], places))


def _part_of(entry: Data, members: list[Data], places: list[int]) -> list[Data]:
    if places == list(range(len(members))):
        return [entry]
    values = {key: [str(members[place][key]) for place in places] for key in ("name", "address") if entry.get(key)}
    if "{name}" in str(ranges.as_text(entry.get("address"))):
        del values["address"]
    if entry.get("number") is not None:
        numbers = ranges.expand(f"[{str(ranges.as_text(entry['number'])).strip(' []')}]")
        values["number"] = [numbers[place] for place in places]
    folded = {key: fold_names(each) for key, each in values.items()}
    with suppress(ValueError):
        if all(ranges.expand(folded[key]) == each for key, each in values.items()):
            return [entry | folded]
    if not (half := len(places) // 2):
        return [entry | {key: each[0] for key, each in values.items()}]
    return _part_of(entry, members, places[:half]) + _part_of(entry, members, places[half:])


def _with_numbers(value: Any) -> Any:
    """The loader hands over text, which would be written in quotes."""
    if isinstance(value, dict):
        texts = {key: ranges.as_text(value[key]) for key in ("address", "number", "switch_port") if key in value}
        return {key: _with_numbers(each) for key, each in (value | texts).items() if each is not None}
    if isinstance(value, list):
        return list(map(_with_numbers, value))
    return int(value) if isinstance(value, str) and re.fullmatch("0|[1-9][0-9]{0,8}", value) else value
