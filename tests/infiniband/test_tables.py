import random
import subprocess
import sys
from collections import Counter
from itertools import pairwise

import pytest

from roce_tui.diagnose.diagnosis import examine
from roce_tui.infiniband import diags, opensm
from roce_tui.infiniband.qos_tables import services, wanted_tables
from roce_tui.infiniband.schema import InfiniBand
from roce_tui.profile.load import InvalidProfile, parse_profile, validate_profile
from roce_tui.profile.save import profile_text
from tests.linux.captures import capture, cuts, raw

SIXTEEN = "0,1,0,0,0,0,0,0,0,0,0,0,0,0,0,15"


def profile(infiniband, **top):
    hosts = [{"name": "a", "address": "a.example"}]
    return validate_profile({"version": 1, "name": "ib", "hosts": hosts, "infiniband": infiniband, **top})


def test_derived_tables_fit_eight_entries_and_come_near_the_shares():
    chance = random.Random(7)
    for _ in range(200):
        edges = [0, *sorted(chance.sample(range(10, 100, 10), chance.randint(0, 4))), 100]
        shares = [high - low for low, high in pairwise(edges)]
        section = InfiniBand(classes=[{"name": n, "sl": 3 * n, "share": share} for n, share in enumerate(shares)])
        tables, packets = wanted_tables(section), Counter()
        for lane, weight in tables.low:
            packets[lane] += -(-weight // 65)  # a packet of 4 KiB with its headers
        assert len(tables.low) <= 8 and max(weight for _, weight in tables.low) <= 255
        for n, share in enumerate(shares):
            assert abs(100 * packets[tables.sl2vl[3 * n]] / packets.total() - share) <= 2


def test_raw_tables_are_read_as_typed_and_give_their_shares():
    read = profile({"tables": {"sl2vl": SIXTEEN.replace(",", " "), "vlarb_low": "0 : 192; 1:64", "vlarb_high": []}})
    assert [(each.sl, each.share) for each in services(read.infiniband)] == [(0, 75), (1, 25)]
    assert parse_profile(profile_text(read)) == read


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"tables": {"sl2vl": "0,1", "vlarb_low": "0:1"}}, "has 2 entries; give 16"),
        ({"tables": {"sl2vl": SIXTEEN.replace("15", "17"), "vlarb_low": "0:1"}}, "'17' is not a lane"),
        ({"tables": {"sl2vl": SIXTEEN, "vlarb_low": "0:300,1:1"}}, "'300' is not a weight"),
        ({"tables": {"sl2vl": SIXTEEN, "vlarb_low": "0:64"}}, "lane 1 has no weight"),
        ({"classes": [{"name": "a", "sl": 1}]}, "needs a class with `sl: 0`"),
        ({"classes": [{"name": "a", "sl": 0, "share": 60}, {"name": "b", "sl": 1, "share": 60}]}, "must total 100"),
        ({"classes": [{"name": "a", "sl": 0}], "rules": [{"sl": 3, "pkey": 1}]}, "service level 3"),
        ({"classes": [{"name": "a", "sl": 0}], "rules": [{"sl": 0, "source": "x\ny"}]}, "neither a number"),
        ({"lanes": 3}, "not a number of lanes"),
        ({"classes": [{"name": n, "sl": n, "share": 1 if n else 93} for n in range(8)]}, "nearest are 30, 10, 10"),
        ({"lanes": 4}, "only together with"),
        ({"classes": [{"name": "a", "sl": 0}], "rules": [{"sl": 0, "source": "1-0xffffffffffff"}]}, "would stall"),
        ({"classes": [{"name": "a", "sl": 0}], "rules": [{"sl": 0, "destination": 2**64 - 1}]}, "would hang"),
        ({"classes": [{"name": "a", "sl": 0}], "rules": [{"sl": 0, "pkey": "0x7000-0x8001"}]}, "crosses 0x8000"),
    ],
)
def test_what_opensm_would_wrap_is_refused(section, message):
    with pytest.raises(InvalidProfile, match=message):
        profile(section)


@pytest.mark.skipif(sys.platform != "linux", reason="needs GNU sed")
def test_an_edit_and_its_undo_leave_the_file_as_it_was(tmp_path):
    theirs = "qos TRUE\n#qos FALSE\nqos_sl2vl\nlmc 0\r\n  qos\tFALSE # a/b & \\1 \\\nqos_max_vls 4\n"
    path = tmp_path / "opensm.conf"
    path.write_bytes(theirs.encode())

    def move(old, new):
        for line in opensm.edit(str(path), path.read_text(), old, new):
            subprocess.run(line.argv, input=line.stdin, text=True, check=True, capture_output=True)
        return path.read_bytes().decode()

    before = opensm.lines_of(theirs)
    ours = before | {"qos": "qos TRUE", "qos_sl2vl": "qos_sl2vl 0", "qos_high_limit": "qos_high_limit 4"}
    assert (
        move(before, ours) == "qos TRUE\n#qos FALSE\nqos_sl2vl 0\nlmc 0\r\nqos TRUE\nqos_max_vls 4\nqos_high_limit 4\n"
    )
    assert move(ours, before) == theirs


def test_a_profile_describes_one_fabric():
    with pytest.raises(InvalidProfile, match="networks: is for Ethernet"):
        profile({}, networks=[{"name": "n", "subnet": "10.0.0.0/24"}])


def test_real_output_is_understood():
    fabric = diags.parse_topology(capture("lab/ibnetdiscover/fabric").output)
    assert Counter(port.kind for port in fabric.ports.values()) == {"swe": 5, "ca": 3, "sw0": 1}
    node3 = fabric.with_guid("0x0002c90300000031")
    assert (node3.node, node3.lid, node3.rate, fabric.peer_of(node3).name) == (
        "0x0002c90300000030",
        3,
        "4xSDR",
        "leaf2",
    )
    assert diags.parse_vls(capture("lab/smpquery/patched-switch-vlcap-3").output.split("# SL2VL")[0]).capable == 4
    assert diags.parse_counters(capture("lab/perfquery/ca").output) == {"PortXmitWait": 0, "PortXmitDiscards": 0}
    assert diags.parse_maps(raw("hosts/smpquery/sl2vl-ibsim")) == [(0, 1) * 8]


@pytest.mark.parametrize(
    ("query", "silent"),
    [
        ("0,1,8,5 Attr 0x11:0", ["the node behind leaf2 port 5"]),
        ("0,1 Attr 0x15:4", ["the node behind leaf1 port 4"]),
        ("0,1,8 Attr 0x11:0", []),  # reached by another way
        ("0,1 Attr 0xff90:4", []),  # a vendor's attribute, which hides no link
    ],
)
def test_a_query_that_discovery_lost_leaves_an_unknown_node(query, silent):
    fabric = diags.parse_topology(capture("lab/ibnetdiscover/fabric").output)
    complaint = f"query_smp.c:186; umad (DR path slid 0; dlid 0; {query}) bad status 110; Connection timed out\n"
    diags.add_silent_links(fabric, "0x0002c90300000011", complaint)
    assert [port.title for port in fabric.data_ports if port.kind == "unknown"] == silent


def test_an_arbitration_table_that_is_cut_short_is_never_read():
    text = capture("lab/smpquery/vlarb-switch-after-qos").output
    assert diags.parse_arbitration(text)[0][0] == (3, 200)
    for part in cuts(text):
        with pytest.raises(ValueError):
            diags.parse_arbitration(part)


@pytest.mark.parametrize(
    ("text", "id"),
    [
        ("# sminfo\nibwarn: [1] mad_rpc: _do_madrpc failed\nsminfo: iberror: failed: query\n", "ib-no-manager"),
        ("CA 'mlx5_0'\n\tPort 1:\n\t\tState: Initializing\n\t\tPhysical state: LinkUp\n", "ib-no-manager"),
        ("# grep ^qos /etc/opensm/opensm.conf\nqos FALSE\n", "ib-qos-off"),
        ("# cat /sys/module/mlx4_core/parameters/enable_qos\nN\n", "ib-qos-off"),
    ],
)
def test_a_paste_names_the_cause_first(text, id):
    assert examine([("paste", text)]).findings[0].id == id


@pytest.mark.parametrize(
    ("words", "lid"),
    [("-C mlx5_0 -P 1 pi 10", 10), ("pi 10 -P 1", 10), ("pi 0xa 0", 10), ("pi 0xa 3", None), ("-D pi 0,1 3", None)],
)
def test_only_a_query_with_no_data_port_is_one_of_the_management_port(words, lid):
    found = examine([("paste", f"$ smpquery {words}\nVLCap:......VL0\nOperVLs:......VL0\n")]).findings
    assert [each.fix for each in found] == [f"Ask for a data port: smpquery pi {lid} 1"] * bool(lid)


@pytest.mark.parametrize(
    ("lines", "off"),
    [("qos FALSE\nqos TRUE", False), ("qos TRUE\nqos FALSE", True), ("qos FALSE # for now", True)],
)
def test_a_pasted_qos_line_is_read_as_opensm_reads_it(lines, off):
    found = examine([("paste", f"$ grep ^qos opensm.conf\n{lines}\n")]).findings
    assert [each.id for each in found] == ["ib-qos-off"] * off
