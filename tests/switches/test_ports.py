import json

import pytest

from roce_tui.switches.ports import PortFacts, find_port
from roce_tui.text.redaction import without_secrets


def ports(*names):
    return {name: PortFacts(name, panel) for name, panel in names}


SONIC = ports(("Ethernet0", 1), ("Ethernet4", 2), ("Ethernet8", 3), ("Ethernet10", 3))
EOS = ports(("Ethernet1/1", 1), ("Ethernet2/1", 2))


@pytest.mark.parametrize(
    ("spelled", "listed", "name"),
    [("2", SONIC, "Ethernet4"), ("ethernet 4", SONIC, "Ethernet4"), ("et2/1", EOS, "Ethernet2/1")],
)
def test_a_port_is_found_by_name_or_by_the_number_on_the_panel(spelled, listed, name):
    assert find_port(spelled, listed) == name


@pytest.mark.parametrize(
    ("spelled", "listed", "cause"),
    [("3", SONIC, "could be"), ("Eth1/2", SONIC, "has no port"), ("Ethernet1/2", EOS, "has no port")],
)
def test_a_name_that_could_mean_another_cable_is_refused(spelled, listed, cause):
    with pytest.raises(LookupError, match=cause):
        find_port(spelled, listed)


@pytest.mark.parametrize("indent", [None, 2])
def test_json_stays_json_without_its_secrets(indent):
    printed = json.dumps({"description": 'key server "b"', "auth_key": "hunter2", "mtu": 9000}, indent=indent)
    assert json.loads(without_secrets(printed)) == {"description": "key <hidden>", "auth_key": "<hidden>", "mtu": 9000}
