"""The simulator prints what the real tools printed, byte for byte, where its state is the same."""

import re

import pytest

from roce_tui.simulator import programs
from roce_tui.simulator.fabric import Fabric
from roce_tui.simulator.model import ADAPTERS, Host, Port, Refused
from tests.linux.captures import argv, capture, raw

TRUST = "mlnx_qos -i ens4 --trust dscp"
PFC = "mlnx_qos -i ens4 -f 0,0,0,1,0,0,0,0"
ETS = "mlnx_qos -i ens4 -s ets,ets,ets,ets,ets,ets,strict,strict -t 10,10,10,50,10,10,0,0"
TWO_DSCPS = "dcb app add dev ens4 dscp-prio 26:3 48:6"


def simulated(*lines, adapter=ADAPTERS["cx6"], netdev="ens4"):
    """Runs the lines on a fresh host, and gives the last one's status and all that it printed."""
    host = Host("node", Fabric(), ofed=True)
    host.ports.append(Port(host, "0000:00:04.0", netdev, "52:54:00:00:01:01", adapter, "roce"))
    host.load_port(host.ports[0])
    for line in lines[:-1]:
        programs.run(host, line.split())
    try:
        return 0, programs.run(host, lines[-1].split())
    except Refused as refused:
        return refused.status, refused.output + (refused.errors and refused.errors.rstrip("\n") + "\n")


@pytest.mark.parametrize(
    ("name", "before"),
    [
        ("mlnx_qos/default", []),
        ("mlnx_qos/set-trust-dscp", []),
        ("mlnx_qos/set-pfc3", [TRUST]),
        ("mlnx_qos/set-ets", [TRUST, PFC]),
        ("mlnx_qos/set-prio-tc-merged", [TRUST, PFC]),
        ("mlnx_qos/back-to-pcp", [TRUST, PFC, ETS]),
        ("mlnx_qos/partial-dscp-map", [TWO_DSCPS, PFC]),
        ("mlnx_qos/err-ets-sum", []),
        ("mlnx_qos/err-no-interface", []),
        ("mlnx_qos/err-pfc-short", []),
        ("cma/mode-read", []),
        ("cma/tos-set", []),
    ],
)
def test_nvidia_tools(name, before):
    line = " ".join(argv(f"lab/{name}")).replace("--trust=", "--trust ").replace("rxe0 -t", "rxe0 -p 1 -t")
    real = capture(f"lab/{name}")
    assert simulated(*before, line.replace("rxe0", "mlx5_0")) == (real.status, real.output)


@pytest.mark.parametrize(("name", "before"), [("default", []), ("lossless", [TRUST, PFC, ETS])])
def test_dcb_tables(name, before):
    printed = [
        simulated(*before, f"dcb -j {table} show dev ens4")[1] for table in ("dcbx", "pfc", "ets", "app", "buffer")
    ]
    assert printed == capture(f"lab/dcb/json-{name}").output.splitlines(keepends=True)


def test_dcb_partial_map_and_refusals():
    assert simulated(TWO_DSCPS, "dcb -j app show dev ens4") == (0, capture("lab/dcb/set-lossless").output)
    rows = {"prio-tc": range(8), "tc-tsa": ["ets"] * 8, "tc-bw": [10, 0, 0, 10, 0, 0, 0, 0]}
    words = " ".join(f"{key} " + " ".join(f"{n}:{v}" for n, v in enumerate(row)) for key, row in rows.items())
    assert simulated(f"dcb ets set dev ens4 {words}") == (1, capture("lab/dcb/err-ets-sum").output)
    assert simulated("dcb -j pfc show dev ens4", adapter=None) == (1, raw("lab/dcb/virtio").splitlines(True)[2])


def test_ethtool_pause():
    assert simulated("ethtool -a ens4", adapter=None) == (1, capture("lab/ethtool/pause").output)
    # The published copy lacks the blank line that ethtool ends with.
    on = raw("hosts/ethtool/a-pause-on").partition("\n")[2]
    assert simulated("ethtool -a eth03", netdev="eth03") == (0, f"{on}\n")


def test_ethtool_driver_has_the_real_fields_in_their_order():
    real = re.findall(r"(?m)^([\w-]+): ", capture("lab/ethtool/driver").output)
    ours = re.findall(r"(?m)^([\w-]+): ", simulated("ethtool -i ens4")[1])
    assert ours[:3] == real[:3]
    assert ours == [field for field in real if field in ours]


def test_ethtool_statistics_have_the_real_layout():
    def shapes(output):
        return set(re.sub(r"\w+: \d+", "name: 0", output).splitlines())

    assert shapes(simulated("ethtool -S ens4")[1]) == shapes(capture("lab/ethtool/stats").output)
