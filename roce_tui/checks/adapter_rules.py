"""Faults of the adapter, its slot and its host, which no QoS setting can make up for."""

from collections.abc import Iterator

from roce_tui.checks.port_under_check import PortUnderCheck
from roce_tui.findings.finding import Finding, Severity
from roce_tui.linux import perftest
from roce_tui.model.fact import Fact
from roce_tui.model.pcie import PCIE_PAYLOAD, Bridge, Pcie
from roce_tui.nics.nvidia.mlxconfig import Firmware

MEMLOCK_FIX = "Add `* - memlock unlimited` to a file in /etc/security/limits.d, then log in again."
_LIVE_MEMLOCK_FIX = "Set `locked_memory: unlimited` in the profile and apply the persist step."
LINK_FIX = "Check the cable and the optics, and that the switch port is enabled with the same speed and FEC."
SLOT_FIX = "Move it to a slot with all its lanes, or check the slot's setting in the BIOS."
_ENOUGH_LOCKED_KIB = 4 << 20  # applications register gigabytes
_JUMBO = 9000
_MODES = {"ethernet": "Ethernet", "infiniband": "InfiniBand"}


def slot(port: PortUnderCheck) -> Iterator[Finding]:
    speed = port.nic.speed.value
    line = perftest.goodput(speed, _JUMBO, False) if speed else None
    return pcie_path(port.device, port.port, port.nic.pcie, line, port.intent.min_percent)


def pcie_path(
    device: str, port: str | None, path: Fact[Pcie], line_gbps: float | None, min_percent: float
) -> Iterator[Finding]:
    """A card that is narrow by design is no fault. A slot or bridge that is narrower than the card is one."""
    pcie = path.value
    if not pcie or pcie.gbps >= pcie.card_gbps:
        return
    carried, possible = pcie.gbps * PCIE_PAYLOAD, pcie.card_gbps * PCIE_PAYLOAD
    expected = min(line_gbps, possible) if line_gbps else None
    too_slow = expected is not None and carried < expected * min_percent / 100
    cause, fix = _pcie_limit(pcie)
    if too_slow:
        effect = f"That holds the port to {carried:.0f} Gb/s, where {expected:.0f} are expected."
    else:
        effect = f"That carries at most {carried:.0f} Gb/s{', which is enough for this link' if expected else ''}."
    severity: Severity = "error" if too_slow else "warning"
    yield Finding(
        "pcie-degraded", severity, device, port, f"{cause} {effect}", (path.source,) if path.source else (), fix
    )


def _pcie_limit(pcie: Pcie) -> tuple[str, str]:
    """What limits the card, and the fix."""
    link, best = pcie.narrowest, f"{pcie.max_speed:g} GT/s x{pcie.max_width}"
    now = f"{link.speed:g} GT/s x{link.width}"
    if isinstance(link, Bridge) and not link.on_card:
        cause = f"The PCIe bridge {link.address} above the card runs at {now}, and the card can do {best}."
        return cause, "Move the card to a slot that is not behind this bridge, or check its riser and the BIOS."
    slot = next((bridge for bridge in pcie.bridges if not bridge.on_card), None)
    if not slot:
        return f"The card runs at {now} of {best}.", SLOT_FIX
    cause = f"The card runs at {now} of {best} in the slot at {slot.address}"
    if slot.max_gbps < pcie.card_gbps:
        return f"{cause}, which offers {slot.max_speed:g} GT/s x{slot.max_width}.", SLOT_FIX
    return f"{cause}, which can do more.", "Reseat the card and its riser, and check the slot's setting in the BIOS."


def locked_memory(device: str, kib: str, pasted_from: str | None = None) -> Iterator[Finding]:
    """Never an error: root is exempt from the limit, so it says nothing about the fabric."""
    if kib.isdecimal():
        summary = "Locked memory is limited, so applications may fail to register their buffers."
        severity: Severity = "info" if int(kib) >= _ENOUGH_LOCKED_KIB else "warning"
        source, fix = ("ulimit -l", _LIVE_MEMLOCK_FIX) if pasted_from is None else (pasted_from, MEMLOCK_FIX)
        yield Finding("memlock-low", severity, device, None, summary, (f"{source}: {kib} (KiB)",), fix)


def link_type(port: PortUnderCheck) -> Iterator[Finding]:
    now, then = port.nic.link_layer, port.nic.next_link_type
    firmware = Firmware("mlx", port.nic.pci or port.rdma, f"LINK_TYPE_P{port.nic.port}")
    if now.value in _MODES and then.value in _MODES and now.value != then.value:
        undo = [firmware.set_link_type("ethernet")] * (then.value == "infiniband")
        yield port.finding(
            "firmware-change-pending",
            "error" if now.value == "infiniband" else "warning",
            f"The port is in {_MODES[now.value]} mode, and will be in {_MODES[then.value]} mode after a reset.",
            then.source,
            fix=port.fix("link-mode", undo or [firmware.reset()], "" if undo else "This restarts the whole card."),
        )
    elif "infiniband" in (now.value, then.value):
        commands = [firmware.set_link_type("ethernet"), firmware.reset()]
        yield port.finding(
            "link-type-infiniband",
            "error",
            "The port is in InfiniBand mode." if now.known else "The firmware is set to InfiniBand mode.",
            now.source or then.source,
            fix=port.fix("link-mode", commands, "This restarts the whole card; a card's second port is LINK_TYPE_P2."),
            rests_on=["roce"],
        )
