"""`replay --yes` on healthy hosts whose services are in the way."""

import pytest

from tests.engine.support import edit


@pytest.mark.parametrize("kind", ["firewalld", "ufw", "nftables"])
def test_the_first_try_passes_and_leaves_the_firewall_closed(lab, roce, kind):
    edit(lab, locked_memory="unlimited")
    lab.as_found(["dhcp-on-port", "low-memlock", "other-arping", "slow-link-up"])
    hosts = lab.fabric.hosts.values()
    for host in hosts:
        host.services.firewall = kind
    result = roce("replay", lab.path, "--yes")
    assert result.code == 0, result.data["findings"]
    assert not result.findings & {"firewall-blocks", "memlock-low", "address-unmanaged", "address-in-use", "link-down"}
    assert [host.services.live_rules() for host in hosts] == [[], []]
