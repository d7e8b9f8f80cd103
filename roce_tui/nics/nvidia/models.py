"""NVIDIA adapters by PCI device id, and what each can do."""

from dataclasses import dataclass

from roce_tui.i18n import _
from roce_tui.model.nic import Nic


@dataclass(frozen=True)
class Adapter:
    model: str
    mlx4: bool = False  # the older driver's: no DSCP trust and no DCQCN
    roce_v2: bool = True
    ztr: bool = False
    dpu: bool = False  # has Arm cores that can own the port

    @property
    def global_dcqcn(self) -> bool:
        """NVIDIA's firmware issue 4394475, from the ConnectX-6 Dx on: all eight priorities must have one value."""
        return self.ztr


CONNECTX_3_PRO = "1007"
ADAPTERS = {
    "1003": Adapter("ConnectX-3", mlx4=True, roce_v2=False),
    CONNECTX_3_PRO: Adapter("ConnectX-3 Pro", mlx4=True),
    "1013": Adapter("ConnectX-4"),
    "1015": Adapter("ConnectX-4 Lx"),
    "1017": Adapter("ConnectX-5"),
    "1019": Adapter("ConnectX-5 Ex"),
    "101b": Adapter("ConnectX-6"),
    "101d": Adapter("ConnectX-6 Dx", ztr=True),
    "101f": Adapter("ConnectX-6 Lx", ztr=True),
    "1021": Adapter("ConnectX-7", ztr=True),
    "1023": Adapter("ConnectX-8", ztr=True),
    "a2d2": Adapter("BlueField-1", dpu=True),
    "a2d6": Adapter("BlueField-2", ztr=True, dpu=True),
    "a2dc": Adapter("BlueField-3", ztr=True, dpu=True),
}
VIRTUAL_FUNCTIONS = {"1004", "1014", "1016", "1018", "101a", "101c", "101e", "a2d3"}
ZTR_FIRMWARE = 37  # the second part of its version; the first names the adapter
CNP_COUNTER_FIRMWARE = 37  # NVIDIA's issue 3327847: x.36 counts no CNP in programmable congestion control
PFC_ALONE = _("PFC alone works on a ConnectX-3 Pro: set `tagged: true`, `trust: pcp` and `algorithm: none`.")


def of(pci_id: str) -> Adapter:
    """One that is not listed is taken to be newer than these. What it lacks then shows when it is probed."""
    if pci_id in VIRTUAL_FUNCTIONS:
        return Adapter("virtual function", mlx4=pci_id == "1004")
    return ADAPTERS.get(pci_id) or Adapter(f"NVIDIA device {pci_id}", ztr=True)


def of_nic(nic: Nic) -> Adapter:
    return of(nic.pci_id or "")


def is_older(firmware: str | None, release: int) -> bool:
    minor = (firmware or "").split(".")[1:2]
    return bool(minor and minor[0].isdecimal() and int(minor[0]) < release)


def has_ztr(pci_id: str, firmware: str | None) -> bool:
    return of(pci_id).ztr and not is_older(firmware, ZTR_FIRMWARE)
