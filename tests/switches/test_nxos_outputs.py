import pytest

from roce_tui.model.fact import parsed
from roce_tui.switches.nxos import DIALECT, NXOS, parsers
from roce_tui.switches.nxos.counters import parse_counters
from roce_tui.switches.nxos.parsers import InterfaceBrief
from roce_tui.switches.ports import Neighbour
from roce_tui.traffic.counters import growth
from tests.linux.captures import raw, reply, seen
from tests.shared import shared_path


def published(name):
    return raw(f"switches/cisco_nxos/show_{name}")


def test_version():
    assert NXOS.signature.search(published("version"))
    assert parsers.version(published("version")) == "Nexus9000 C9396PX, NX-OS 6.1(2)I3(1)"


def test_status():
    assert parsers.statuses(published("interface_status")) == {
        f"Ethernet1/{n}": InterfaceBrief("connected", False, 10) for n in range(1, 9)
    }


def test_a_description_is_not_taken_for_the_status():
    text = (
        "Port          Name               Status    Vlan      Duplex  Speed   Type\n"
        "Eth1/2/1      up 1 full 10G      disabled  routed    auto    auto\n"
    )
    assert parsers.statuses(text) == {"Ethernet1/2/1": InterfaceBrief("disabled", True, None)}


def test_neighbours():
    assert parsers.neighbours(published("lldp_neighbors_detail")) == {
        "Ethernet1/52": Neighbour("SW-NEXUS", "Ethernet1/52"),
        "Ethernet101/1/10": Neighbour("pure-storage", "1a51.4800.0001"),
    }


def test_only_addresses_on_physical_ports_are_kept():
    text = published("mac_address-table")
    assert parsers.macs(text.replace("Po10", "Eth1/7")) == {"00:0e:00:0e:00:0e": "Ethernet1/7"}
    assert parsers.macs(text) == {}


def test_pfc_is_a_hexadecimal_mask():
    text = published("interface_priority-flow-control")
    assert parsers.pfc(text) == {"Ethernet1/1": [], "Ethernet1/1/2": [], "Ethernet7/1/33": []}
    assert parsers.pfc(text.replace("Auto Off      ", "On   On  (28) ", 1))["Ethernet1/1"] == [3, 5]


def test_eight_queues():
    assert parsers.queue_count(published("policy-map_interface_ethernet_1_1")) == 8


def test_counters():
    assert parse_counters(published("queuing_interface.1")) == {
        "tx_bytes.5": 203884632744,
        "discards.5": 0,
        "discards.5|WD & Tail Drop Pkts": 0,
    }
    counted = parse_counters(published("queuing_interface.2"))
    assert {name: count for name, count in counted.items() if count} == {"pauses_sent.5": 150, "rx_discards": 19490}
    assert len(counted) == 17
    assert parse_counters(published("queuing_summary")) == {}


def case(name):
    return shared_path(f"cases/switches/nxos_{name}.txt").read_text(encoding="utf-8")


def test_old_wred_drops_do_not_hide_the_watchdogs():
    before, after = (parse_counters(case(f"queue_drops.{when}")) for when in ("before", "after"))
    assert growth(before, after) == {"discards.3": 5000}


def test_a_description_that_looks_like_a_secret():
    assert parsers.statuses(case("status_priv_description")) == {"Ethernet1/1": InterfaceBrief("connected", False, 100)}


def test_pause_buffers():
    assert parsers.pause_buffers(published("queuing_interface.2")) == {group: group == 5 for group in range(8)}
    assert seen(parsed(reply(published("queuing_summary")), parsers.pause_buffers)) == "unread"


def test_counters_of_older_chips_and_of_the_control_group():
    text = (
        "|        QOS GROUP 3        |\n|   Dropped Pkts |   4|   0|   1|\n"
        "|    CONTROL QOS GROUP      |\n|   Dropped Pkts |  99|   0|   0|\n"
        "WRED Drop Pkts     2\nIngress MMU Drop Pkts    6\n   3    3    3  Active    7   Inactive    8\n"
    )
    wanted = {"discards.3": 5, "tx_discards": 2, "rx_discards": 6, "pauses_sent.3": 7, "pauses_received.3": 8}
    assert parse_counters(text) == wanted


@pytest.mark.parametrize("parse", [parsers.version, parsers.statuses, parsers.macs, parsers.pfc, parsers.queue_count])
def test_other_output_is_unread(parse):
    assert seen(parsed(reply(published("vlan")), parse)) == "unread"


def test_errors_are_told_from_remarks():
    errors = ["% Invalid command at '^' marker.", "Invalid range at '^' marker.", "ERROR: in use", "Rollback failed."]
    remarks = ["Warning: Deleted all L3 config", "[####] 100%", "Rollback completed successfully."]
    assert [line for line in errors + remarks if DIALECT.rejection.search(line)] == errors
