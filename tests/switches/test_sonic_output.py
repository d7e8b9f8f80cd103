"""SONiC's parsers, on what its own programs print."""

import pytest

from roce_tui.switches.ports import Neighbour
from roce_tui.switches.sonic import parsers
from tests.linux.captures import cuts, raw


def published(name):
    return raw(f"switches/sonic/{name}")


def test_links_and_speeds():
    links = parsers.links(published("show_interfaces_status"))
    assert [links[f"Ethernet{n}"] for n in (0, 16, 28, 124)] == [(False, 25), (True, 0.1), (True, 1), (True, 40)]
    assert links["PortChannel1001"] == (None, 40)


def test_neighbours():
    assert parsers.neighbours(published("show_lldp_table")) == {
        "Ethernet112": Neighbour("T1-1", "hundredGigE1/2"),
        "Ethernet116": Neighbour("T1-2", "hundredGigE1/2"),
        "eth0": Neighbour("swtor-b2lab2-1610", "GigabitEthernet 0/2"),
    }


def test_mac_table():
    macs = parsers.macs(published("show_mac"))
    assert (len(macs), macs["11:22:33:44:55:66"], macs["77:66:55:44:22:11"]) == (5, "Ethernet0", "Ethernet4")


def test_queue_counters_are_those_of_the_eight_unicast_queues():
    counted = parsers.queue_counters(published("show_queue_counters_ethernet8"), parsers.QUEUE_COLUMNS)["Ethernet8"]
    assert (len(counted), counted["tx_bytes.3"], counted["discards.3"], counted["tx_bytes.0"]) == (16, 97, 63, 0)
    marks = parsers.queue_counters(published("show_queue_wredcounters_ethernet8"), parsers.WRED_COLUMNS)["Ethernet8"]
    assert (len(marks), marks["ecn_marks.3"]) == (8, 63)


def test_pauses_keep_their_direction():
    counted = parsers.pause_counters(published("show_pfc_counters"))["Ethernet4"]
    assert (counted["pauses_received.0"], counted["pauses_received.3"], counted["pauses_sent.3"]) == (1400, 403, 413)


def test_output_that_is_cut_short_gives_no_wrong_count():
    text = published("show_pfc_counters")
    whole = parsers.pause_counters(text)
    for part in cuts(text)[text.index("Ethernet0") :]:
        assert all(counted.items() <= whole[port].items() for port, counted in parsers.pause_counters(part).items())


def test_a_counter_that_is_not_available_is_not_zero():
    text = 'Last cached time was 2024-01-01 10:00:00\n{"Ethernet0": {"RX_DRP": "N/A", "TX_DRP": "1,024"}}\n'
    assert parsers.port_counters(text) == {"Ethernet0": {"tx_discards": 1024}}


@pytest.mark.parametrize("parse", [parsers.links, parsers.macs, parsers.pause_counters, parsers.port_counters])
def test_an_error_message_is_not_an_empty_table(parse):
    with pytest.raises(ValueError):
        parse("COUNTERS_PORT_NAME_MAP is empty!\n")
