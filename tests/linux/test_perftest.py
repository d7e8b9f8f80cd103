import re
from pathlib import Path

import pytest

from roce_tui.linux import perftest
from tests.linux.captures import capture, cuts, names

MIB = 8 * 2**20 / 1e9
PAIRS = {  # the client's rates, and the server's
    "default-tos106-without-rdmacm": ([0.001915], [0.92]),
    "gid0-link-local": ([0.20], [0.22]),
    "infinite-no-tty": ([0.18, 0.18, 0.19, 0.17, 0.18], [0.18, 0.18, 0.18, 0.16, 0.19, 0.19, 0]),
    "infinite-stdbuf": ([0.19, 0.16, 0.13, 0.21, 0.20], [0.19, 0.17, 0.11, 0.19, 0.21, 0.16, 0]),
    "infinite-tty": ([0.21, 0.22, 0.21, 0.20, 0.20], [0.21, 0.22, 0.19, 0.17, 0.18, 0.22, 0, 0]),
    "loss-2pct": ([0.022227], [0.022563]),
    "mismatch-iters-vs-duration-exit0": ([0.026108], [0.21]),
    "mtu-1500-vs-4200": ([0.070945], [0.076672]),
    "nonroot": ([0.17], [0.18]),
    "rdmacm-default-tos106-both": ([0.001739], [0.62]),
    "rdmacm-default-tos106-client-only": ([0.001620], [0.017380]),
    "rdmacm-tclass106": ([0.001899], [0.52]),
    "rdmacm-tos106": ([None], [0.54]),  # the client moved data, but could not time it
    "read-bw": ([0.27], [0.27]),
    "send-bw": ([0.16], [0.16]),
    "send-bw-defaults": ([20.37 * MIB], [24.66 * MIB]),
    "send-bw-json": ([0.21], [0.23]),
    "send-bw-rdmacm": ([0.16], [0.18]),
    "tclass106": ([0.001986], [0.62]),
    "tclass106-client-only": ([0.001851], [0.67]),
    "write-bw": ([0.19], [0.19]),
}
RATES = {
    **{f"{name}-client": client for name, (client, _) in PAIRS.items()},
    **{f"{name}-server": server for name, (_, server) in PAIRS.items()},
    **{"ok-mib-ndr": [46557.03 * MIB], "ok-gbits-doca": [95.73], "ok-bidirectional-duration": [98.02]},
}
FAILURES = {  # runs that only hang say nothing
    **{
        f"fail-gid-{kind}-{end}": "Found Incompatibility issue with GID types."
        for kind in ("empty-index", "family-mismatch")
        for end in ("client", "server")
    },
    "fail-link-down": "Port number 1 state is Down",
    "fail-memlock": "Couldn't allocate MR",
    "fail-no-device": "Did not detect devices",
    "fail-port-in-use": "Couldn't listen to port 18515",
    "fail-port-in-use-rdmacm": "rdma_bind_addr failed",
    "fail-rdmacm-one-side-client": "Unexpected CM event bl blka 8",
    "fail-server-not-started": "Couldn't connect to 192.0.2.1:18515",
    "fail-server-not-started-rdmacm": "Unexpected CM event bl blka 8",
    "fail-size-mismatch-client": "Completion with error at client",
    "fail-size-mismatch-server": "Completion with error at server",
    "fail-tos-without-rdmacm": "TOS only valid for rdma_cm based QP and RawEth QP",
    "fail-wrong-device": "IB device mlx5_0 not found",
    "fail-wrong-ib-port": "Unable to query port 2 attributes",
}


def rates_in(lines):
    return [row.gbps for row in perftest.parse_rows(lines)]


@pytest.mark.parametrize("name", names("lab/perftest/*") + names("hosts/ib_*/*"))
def test_rates_and_failure(name):
    output = capture(name).output
    if re.search("infinite.*client", name):
        output = re.sub(r"(?m)^ *\d+\.\d\d ", "", output)  # the capture adds each line's time of arrival
    assert rates_in(output.splitlines()) == pytest.approx(RATES.get(Path(name).name, []))
    assert perftest.parse_failure(output.splitlines()) == FAILURES.get(Path(name).name)


def test_a_row_cut_anywhere_is_right_or_absent():
    found = {tuple(rates_in(text.splitlines())) for text in cuts(capture("hosts/ib_write_bw/ok-gbits-doca").output)}
    assert found == {(), (95.73,)}


@pytest.mark.parametrize(("netdev", "rdma", "percent"), [(1500, 1024, 92.59), (4191, 2048, 96.15), (4192, 4096, 98.04)])
def test_goodput(netdev, rdma, percent):
    assert (perftest.rdma_mtu(netdev), round(perftest.goodput(100, netdev, False), 2)) == (rdma, percent)
