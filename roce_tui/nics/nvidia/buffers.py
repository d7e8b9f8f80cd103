"""An mlx5 port's receive buffers, and the cable length that they are sized for."""

from collections.abc import Collection, Iterator
from typing import Any

from roce_tui.i18n import _
from roce_tui.linux import ethtool, iproute, sysfs
from roce_tui.model.command import Command, RunCommand
from roce_tui.model.fact import Fact, parsed
from roce_tui.model.receive_buffers import ReceiveBuffers
from roce_tui.model.setting import ReadBackRules, Risk, Setting, Stage, UndoRules, plain
from roce_tui.nics.toolkit import QosTool
from roce_tui.profile.values import KEEP
from roce_tui.site.port import PhysicalPort

Layout = dict[str, Any]  # "by_priority", "sizes" and "cable_length"
DEFAULT_CABLE = 7  # metres
LARGEST_CELL = 256  # a size is rounded down to whole cells, whose size depends on the chip
_LARGEST_MTU = 9978


def least_lossless_size(metres: int, gbps: float, mtu: int) -> int:
    """The headroom for what still arrives after a pause, and room for one frame (`calculate_xoff` in Linux)."""
    headroom = (301 + 216 * metres // 100) * max(int(gbps), 40) + 272 * mtu // 100
    return headroom + _LARGEST_MTU + LARGEST_CELL


def read(port: PhysicalPort, ask: RunCommand) -> None:
    """Reading a transceiver is slow, so it is left out where its answer would not be used."""
    if not port.waits_for_netdev and port.cable_length == KEEP and port.qos.lossless != []:
        port.nic.cable_length = parsed(ask(ethtool.show_module(port.netdev)), ethtool.parse_cable_length)


def _observed(port: PhysicalPort) -> Fact[Layout]:
    buffers, metres = port.nic.qos.buffers, port.nic.qos.cable_length

    def layout(now: ReceiveBuffers) -> Layout:
        return {"by_priority": now.by_priority, "sizes": now.sizes, "cable_length": metres.value}

    return metres.map(dict) if buffers.known and not metres.known else buffers.map(layout)


def _stated(port: PhysicalPort) -> Layout:
    asked = port.profile.nic_buffers
    layout = {"by_priority": asked.by_priority, "sizes": asked.sizes, "cable_length": port.cable_length}
    return {key: value for key, value in layout.items() if value != KEEP}


def _is_close(now: Layout, wanted: Layout) -> bool:
    rounded = all(0 <= asked - size < LARGEST_CELL for size, asked in zip(now["sizes"], wanted["sizes"], strict=True))
    return rounded and now | {"sizes": wanted["sizes"]} == wanted


def _lossless_buffers(layout: Layout, priorities: Collection[int]) -> set[int]:
    return {layout["by_priority"][priority] for priority in priorities}


def _describe(layout: Layout) -> str:
    if len(layout) < 3:  # what the profile states, before the rest has been read
        return plain(layout)
    parts = [
        f"priority {plain(priorities)}: {layout['sizes'][number]:,} B"
        for number in range(8)
        if (priorities := [p for p in range(8) if layout["by_priority"][p] == number])
    ]
    return "; ".join([*parts, f"cable {layout['cable_length']} m"])


def _in_brief(layout: Layout, port: PhysicalPort) -> str:
    """The buffer that RoCE uses, for a port whose layout is only reported."""
    priority = min(port.nic.qos.pfc.value or [0]) if port.qos.priority == KEEP else port.qos.priority
    return f"{layout['sizes'][layout['by_priority'][priority]] / 1024:.0f} KiB for {layout['cable_length']} m"


def _obstacle(port: PhysicalPort, wanted: Layout) -> str:
    """What the driver would refuse, which `dcb` does not report."""
    buffers, link, gbps = port.nic.qos.buffers.value, port.link, port.nic.speed.otherwise(0.0)
    if not buffers or not link:
        return ""
    if buffers.total and sum(wanted["sizes"]) > buffers.total:
        return f"nic_buffers.sizes total {sum(wanted['sizes']):,} bytes, and the port has {buffers.total:,}"
    if empty := [p for p in range(8) if not wanted["sizes"][wanted["by_priority"][p]]]:
        return f"priority {plain(empty)} would have an empty buffer; correct nic_buffers.sizes or by_priority"
    least = least_lossless_size(wanted["cable_length"], gbps, link.mtu)
    for number in sorted(_lossless_buffers(wanted, port.nic.qos.pfc.otherwise([]))):
        if wanted["sizes"][number] < least:
            need = f"{wanted['cable_length']} m at {gbps:g} Gb/s needs {least:,} bytes in lossless buffer {number}"
            return f"{need}, not {wanted['sizes'][number]:,}; give it that in nic_buffers.sizes"
    return ""


def _waits(port: PhysicalPort) -> str:
    if port.qos.lossless != KEEP and port.nic.qos.pfc.value != port.qos.lossless:
        return _("the buffers are set once PFC is in place, since PFC rearranges them")
    if not (port.link and port.link.carrier):
        return _("the buffers are set once the link is up, since the driver sizes the headroom by its speed")
    return ""


def _move(port: PhysicalPort, tool: QosTool, old: Layout, new: Layout) -> Iterator[Command]:
    """The driver checks each write against the values that it has, so every step on the way must be valid."""
    netdev, pfc = port.netdev, port.nic.qos.pfc.otherwise([])
    before, after = _lossless_buffers(old, pfc), _lossless_buffers(new, pfc)
    if new["cable_length"] < old["cable_length"]:
        yield tool.set_cable_length(netdev, new["cable_length"])
    if after - before:
        yield tool.set_buffer_sizes(netdev, _shared_out(old, new, before | after))
    if new["by_priority"] != old["by_priority"]:
        yield tool.set_buffer_map(netdev, new["by_priority"])
    elif new["sizes"] == old["sizes"]:
        # The driver uses the cable length only after a write that has changed a buffer.
        spare = [n for n in range(8) if new["sizes"][n] and n not in after] or sorted(after)
        yield tool.set_buffer_sizes(
            netdev, [size - 1 if n in spare[:1] else size for n, size in enumerate(new["sizes"])]
        )
    yield tool.set_buffer_sizes(netdev, new["sizes"])
    if new["cable_length"] > old["cable_length"]:
        yield tool.set_cable_length(netdev, new["cable_length"])


def _shared_out(old: Layout, new: Layout, lossless: set[int]) -> list[int]:
    """Sizes that suit the old map and the new, for the moment in which a lossless priority changes its buffer."""
    total, lossy = sum(new["sizes"]), {*old["by_priority"], *new["by_priority"]} - lossless
    each_lossy = total // 8 // max(len(lossy), 1)
    each_lossless = (total - each_lossy * len(lossy)) // len(lossless)
    sizes = dict.fromkeys(lossy, each_lossy) | dict.fromkeys(lossless, each_lossless)
    return [sizes.get(number, 0) for number in range(8)]


def _at_boot(port: PhysicalPort, tool: QosTool, layout: Layout) -> list[Command | str]:
    """The headroom is worked out from the speed and MTU of that moment. A failure must not end the script."""
    pfc = port.nic.qos.pfc.otherwise([])
    factory = layout | {"by_priority": [int(p in pfc) for p in range(8)], "cable_length": DEFAULT_CABLE}
    mtu = port.network.mtu
    if mtu != KEEP and port.network.tagged and port.link:  # other VLANs may need more of the port
        mtu = max(mtu, port.link.mtu)
    commands = [
        iproute.set_up(port.netdev, True),
        *([] if mtu == KEEP else [iproute.set_mtu(port.netdev, mtu)]),
        sysfs.await_carrier([port.netdev], port.profile.link_wait),
        *_move(port, tool, factory, layout),
    ]
    return [f"{line} || true" for line in commands]


def setting(port: PhysicalPort) -> Setting:
    observed, stated, tool = _observed(port), _stated(port), port.driver.qos_tool(port)
    now = observed.otherwise({})
    wanted = now | stated

    def holds(earlier: Layout) -> bool:
        """After a reboot with no PFC, the firmware has its own layout again, and nothing of ours is left."""
        own = port.nic.qos.pfc.value == [] and not any(now["by_priority"]) and any(earlier["by_priority"])
        return now == earlier or (own and now["cable_length"] == earlier["cable_length"])

    buffers = port.setting(
        "buffers",
        observed,
        wanted if stated else KEEP,
        move=lambda old, new: list(_move(port, tool, old, new)),
        describe=_describe if stated else lambda layout: _in_brief(layout, port),
        accepts=lambda layout: _is_close(layout, wanted),
        undo=UndoRules(has_value=holds),
        stage=Stage.BUSY_MARKING,
        risk=Risk(disturbs="marking"),
        deferred_reason=port.waits_for_netdev or (_waits(port) if stated else ""),
        blocked=_obstacle(port, wanted) if stated and now else "",
        read_back=ReadBackRules(advice=_("The driver logs why it refused a buffer: read `dmesg`.")),
    )
    if stated and now:
        buffers.boot.lines = _at_boot(port, tool, wanted)
    return buffers
