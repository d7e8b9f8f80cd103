"""Output as the tools print it, to be pasted in many ways."""

from roce_tui.diagnose.diagnosis import examine

MAP = "".join(f"\tprio:{p} dscp:{''.join(f'{p * 8 + n:02},' for n in reversed(range(8)))}\n" for p in range(8))


def qos(trust="dscp", pfc=(3,), dcbx="OS", limit="unlimited"):
    return (
        f"DCBX mode: {dcbx} controlled\nPriority trust state: {trust}\n"
        + f"dscp2prio mapping:\n{MAP}" * (trust == "dscp")
        + "Cable len: 7\nPFC configuration:\n\tpriority    0   1   2   3   4   5   6   7\n"
        + f"\tenabled     {'   '.join(str(int(p in pfc)) for p in range(8))}\n"
        + "".join(f"tc: {p} ratelimit: {limit}, tsa: vendor\n\t priority:  {p}\n" for p in range(8))
    )


def statistics(**counters):
    return "ethtool -S eth2\n" + "".join(f"     {name}: {value}\n" for name, value in counters.items())


def address(name, cidr, mtu=9000):
    return (
        f"3: {name}: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu {mtu} qdisc mq state UP group default qlen 1000\n"
        f"    inet {cidr} scope global {name.partition('@')[0]}\n"
    )


GID_ROWS = (
    "mlx5_0\t1\t0\tfe80:0000:0000:0000:0a00:27ff:fe00:0001\t\t\tv1\teth2\n",
    "mlx5_0\t1\t1\tfe80:0000:0000:0000:0a00:27ff:fe00:0001\t\t\tv2\teth2\n",
    "mlx5_0\t1\t2\t0000:0000:0000:0000:0000:ffff:0a00:0001\t10.0.0.1  \tv1\teth2\n",
    "mlx5_0\t1\t3\t0000:0000:0000:0000:0000:ffff:0a00:0001\t10.0.0.1  \tv2\teth2\n",
)
GIDS = f"$ show_gids\n{''.join(GID_ROWS)}n_gids_found=4\n"
HEALTHY = (
    f"$ sudo mlnx_qos -i eth2\n{qos()}{GIDS}$ ip addr\n{address('eth2', '10.0.0.1/24')}"
    "$ ethtool -a eth2\nPause parameters for eth2:\nAutonegotiate:\toff\nRX:\t\toff\nTX:\t\toff\n"
    "$ ulimit -l\nunlimited\n$ cma_roce_mode -d mlx5_0 -p 1\nRoCE v2\n"
    f"$ {statistics(tx_prio0_bytes=10**12, tx_prio3_bytes=10**9, link_down_events_phy=2)}"
    "$ ib_send_bw -d mlx5_0 -x 3 --tclass=106 10.0.0.2\n"
    f"$ {statistics(tx_prio0_bytes=10**12 + 900, tx_prio3_bytes=10**11, link_down_events_phy=2)}"
)


def diagnosis(text):
    return examine([("log", text)])


def faults(text):
    return {finding.id: finding for finding in diagnosis(text).findings if finding.severity != "info"}
