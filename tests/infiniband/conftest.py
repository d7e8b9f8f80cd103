import pytest

from roce_tui.profile.load import validate_profile
from roce_tui.simulator.lab import infiniband_site


@pytest.fixture
def subnet(make_lab):
    """Keywords that are not the lab's go into the `infiniband` section."""

    def make(hosts=2, nic="cx6", stack="ofed", **section):
        data = infiniband_site(hosts).as_data()
        data["infiniband"] |= section
        return make_lab(validate_profile(data), nic=nic, stack=stack)

    return make
