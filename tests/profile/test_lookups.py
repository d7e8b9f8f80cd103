from copy import deepcopy
from pathlib import Path

import pytest

from roce_tui.profile.load import read_profile

TWO_RAILS = Path(__file__).parents[2] / "profiles" / "two-rails.yaml"


def test_a_device_is_found_by_name():
    profile = read_profile(TWO_RAILS)
    assert all(profile.device(device.name) is device for device in [*profile.hosts, *profile.switches])
    with pytest.raises(KeyError):
        profile.device("nobody")


def test_lookups_show_in_no_comparison_dump_or_copy():
    used, fresh = read_profile(TWO_RAILS), read_profile(TWO_RAILS)
    first, second = used.devices[:2]
    assert used == fresh
    assert used.model_dump() == fresh.model_dump()
    fewer = used.model_copy(update={"hosts": [second]})
    assert first not in fewer.devices
    twin = deepcopy(used)
    assert twin.host_of(twin.hosts[0].ports[0]) is twin.hosts[0]
