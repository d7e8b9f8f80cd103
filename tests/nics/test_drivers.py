"""Which driver a port gets, and that the generic one is enough to commission a host."""

import pytest

from roce_tui.model.nic import Nic
from roce_tui.nics import registry
from roce_tui.nics.base import NicDriver
from roce_tui.nics.nvidia.drivers import Mlx4, Mlx5
from roce_tui.nics.nvidia.vendor import Nvidia
from roce_tui.simulator.programs.system import reboot
from roce_tui.site import inventory
from tests.engine.support import state


@pytest.mark.parametrize(
    ("vendor", "device", "family", "model"),
    [
        ("15b3", "101b", Mlx5, "ConnectX-6"),
        ("15b3", "1007", Mlx4, "ConnectX-3 Pro"),
        ("15b3", "ffff", Mlx5, "NVIDIA device ffff"),
    ],
)
def test_a_driver_is_found_by_pci_vendor_and_device(vendor, device, family, model):
    driver = registry.driver_of(Nic("nic", pci_id=device, vendor_id=vendor))
    assert (type(driver), driver.model) == (family, model)


def test_another_vendors_device_id_means_nothing():
    assert registry.driver_of(Nic("nic", pci_id="1007", vendor_id="8086")) is registry.GENERIC


def test_pasted_counters_are_read_by_the_driver_that_has_such_names():
    assert registry.counters_of_any({"rx_dropped": 5, "rx_novlan_bytes": 0}) == {"rx_discards": 5}
    assert registry.counters_of_any({"rx_dropped": 5, "rx_discards_phy": 0}) == {"rx_discards": 0}
    assert registry.counters_of_any({"rcvd_seq_err": 2}) == {"sequence_errors": 2}


def test_a_family_that_overrides_nothing_is_applied_persisted_and_undone(make_lab, roce, monkeypatch):
    monkeypatch.setattr(Nvidia, "driver", lambda _vendor, _device: NicDriver("Plain"))
    lab = make_lab(nic="cx5", stack="inbox")
    host, start = lab.fabric.hosts["node1"], state(lab)

    assert roce("apply", lab.path, "--yes", "--allow", "switch-wide,irreversible").code == 0
    assert roce("plan", lab.path).data["changes"] == []
    with lab.fabric.lock:
        reboot(host)
        host.back_at = 0
    assert (host.ports[0].state.pfc, host.ports[0].state.cm_tos) == ({3}, 106)
    script = host.files["/etc/roce-tui/ens1np0.sh"]
    assert "dcb pfc set" in script and "mlx" not in script

    assert roce("rollback", "--yes", "--allow", "switch-wide").code == 0
    assert state(lab) == start


def test_adapters_are_found_when_a_second_vendor_is_registered(lab, roce, monkeypatch):
    monkeypatch.setattr(inventory, "_CARDS", inventory.cards_of(["14e4", "15b3"]))
    assert "port-unusable" not in roce("plan", lab.path).findings
