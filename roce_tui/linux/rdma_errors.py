"""What RDMA programs say when they fail, and the cause that each message points to."""

import re
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Complaint:
    pattern: str
    id: str
    summary: str
    fix: str


_LOAD = "As root: modprobe -a mlx5_ib rdma_cm rdma_ucm"
_SAME = "Give both ends the same options and the same version of perftest."
_GID = "Run show_gids on each host, and give -x the index of the v2 row with that host's IPv4 address."
START_A_MANAGER = "On one host: `systemctl enable --now opensm`, or `opensmd` with NVIDIA's driver."
COMPLAINTS = (
    Complaint(
        r"Did not detect devices|No IB devices found|Module rdma_cm is not loaded",
        "driver-missing",
        "There is no RDMA device, or a module is not loaded.",
        _LOAD,
    ),
    Complaint(
        r"does not support the kernel ABI|no userspace device-specific driver found",
        "driver-missing",
        "The RDMA libraries do not fit the kernel's driver.",
        "Reinstall one stack, the distribution's or NVIDIA's, and remove the other.",
    ),
    Complaint(
        r"IB device \S+ not found|Unable to query port \d+ attributes",
        "traffic-failed",
        "The host has no RDMA device or port of that name.",
        "Run `rdma link`, and give -d and -i what it lists.",
    ),
    Complaint(
        r"Port number \d+ state is Down|Link detected: no",
        "link-down",
        "The port has no link.",
        "Bring the interface up; check the cable, and that the switch port has the same speed and FEC.",
    ),
    Complaint(
        r"Couldn.t allocate MR|RLIMIT_MEMLOCK is \d+|ibv_reg_mr.{0,40}Cannot allocate memory",
        "memlock-low",
        "Memory could not be registered, which usually means that locked memory is limited.",
        "Add `* - memlock unlimited` to a file in /etc/security/limits.d, then log in again.",
    ),
    Complaint(
        r"Found Incompatibility issue with GID types",
        "gid-wrong",
        "The two ends chose GIDs of different kinds, or one chose an empty slot.",
        _GID,
    ),
    Complaint(
        r"Failed to modify QP \d+ to RTR",
        "gid-wrong",
        "The queue pair could not be connected: usually its GID cannot reach the peer's.",
        f"{_GID} Then ping the peer from that address.",
    ),
    Complaint(
        r"Couldn.t connect to \S+:\d+|Unable to perform rdma_client function",
        "perftest-no-server",
        "No perftest server answered.",
        "Start the server first, with the same -p and with -R at both ends or neither; open its TCP port.",
    ),
    Complaint(
        r"Couldn.t listen to port \d+|rdma_bind_addr failed",
        "perftest-no-server",
        "The server could not take its port.",
        "End the earlier server, or give both ends another port with -p.",
    ),
    Complaint(
        r"Failed to exchange data between|mismatch: local=|Failed status (?:1|2|9|10|11):",
        "traffic-failed",
        "The transfer failed in a way that usually means the two ends were given different options.",
        _SAME,
    ),
    Complaint(
        r"TOS only valid for rdma_cm",
        "traffic-failed",
        "perftest refuses --tos without -R.",
        "Use --tclass in place of --tos, or add -R at both ends.",
    ),
    Complaint(
        r"Failed status 12:|transport retry counter exceeded|IBV_WC_RETRY_EXC_ERR",
        "traffic-failed",
        "The peer never acknowledged: RoCE packets are lost on the way.",
        "Check the GIDs, the MTU of every hop (ping -M do -s 8972 PEER), and any firewall on UDP 4791.",
    ),
    Complaint(
        r"Failed status (?!(?:1|2|9|10|11|12):)\d+:",
        "traffic-failed",
        "The transfer ended with a completion error.",
        f"Read the other end's output, which often has the first error. {_SAME}",
    ),
    Complaint(
        r"essage too long, mtu=\d+|Frag needed and DF set",
        "mtu-mismatch",
        "A packet of the size that was tried does not fit the path.",
        "Use one MTU on every host (ip link set dev INTERFACE mtu 9000), and at least that on the switch.",
    ),
    Complaint(
        r"No SM/SA found|sminfo: iberror: failed: query|State: Initializing|state:\s+(PORT_|2: )INIT",
        "ib-no-manager",
        "No subnet manager has brought the InfiniBand port up.",
        START_A_MANAGER,
    ),
    Complaint(
        r"Destination Host Unreachable|, 100% packet loss",
        "peer-unreachable",
        "The peer does not answer ping.",
        "Check the addresses, the VLAN and the cabling. If only large pings fail, raise the switch's MTU.",
    ),
)
# One search each: alone, most patterns start with a literal, which is many times faster than one alternation.
_SEARCHES = [(re.compile(part), c) for c in COMPLAINTS for part in re.split(r"\|(?![^(]*\))", c.pattern)]


def find(text: str) -> Iterator[tuple[Complaint, str]]:
    """Each complaint in the text, with its words."""
    for pattern, complaint in _SEARCHES:
        if found := pattern.search(text):
            yield complaint, found[0][:120]
