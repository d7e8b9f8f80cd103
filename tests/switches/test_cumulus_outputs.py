"""Cumulus parsers, on published output where there is some."""

import json
from pathlib import Path

import pytest

from roce_tui.model.fact import parsed
from roce_tui.switches.cumulus import parsers
from roce_tui.switches.cumulus.config import Config, expand
from roce_tui.switches.cumulus.counters import parse_counters
from roce_tui.switches.ports import Neighbour
from tests.linux.captures import cuts, raw, reply, seen

STATUS = "switches/cumulus_nvue/nv_show_interface_swp16_qos_roce_status"


def status(text):
    return seen(parsed(reply(text), parsers.parse_roce_status))


@pytest.mark.parametrize("name", [STATUS, "switches/cumulus_nvue/nv_show_qos_roce"])
def test_published_roce_status(name):
    assert status(raw(name)) == parsers.RoceStatus(lossless=[3], marking=[0, 3])


def test_pfc_operates_only_both_ways_and_in_the_operational_column():
    text = raw(STATUS)
    assert status(text.replace("tx-enabled        yes", "tx-enabled        no ")).lossless == []
    assert status(text.replace("lossless    ", "lossy       ")).lossless == []
    assert status(text.replace("pfc-priority      3               ", "pfc-priority                     3")) == "unread"


def test_a_status_cut_short_is_never_another_value():
    assert {str(status(text)) for text in cuts(raw(STATUS))} == {"unread", str(status(raw(STATUS)))}


def test_counter_tables_are_not_taken_for_json():
    table = raw("switches/cumulus_nvue/nv_show_interface_swp1_counters_qos_egress-queue-stats")
    assert seen(parsed(reply(table), parse_counters)) == "unread"


def test_a_counter_that_is_missing_or_rounded_is_left_out():
    queues = {
        "3": {"tx-bytes": 900, "tx-uc-buffer-discards": 5, "wred-discards": 2},
        "6": {"tx-bytes": "1.5 KB", "tx-uc-buffer-discards": 0},
    }
    groups = {"0": {"rx-buffer-discards": 0, "rx-shared-buffer-discards": 0}}
    text = json.dumps({"egress-queue-stats": queues, "ingress-buffer-stats": groups})
    assert parse_counters(text) == {"tx_bytes.3": 900, "discards.3": 7}


def test_folded_names():
    assert expand("swp1-2,5,swp7s0-1,swp9,11") == ["swp1", "swp2", "swp5", "swp7s0", "swp7s1", "swp9", "swp11"]
    assert expand("bond-a,peerlink.4094,vlan10,20") == ["bond-a", "peerlink.4094", "vlan10", "vlan20"]


def test_copies_compare_whatever_was_folded_or_left_behind():
    one = "nv set interface swp1-2 type swp\nnv set interface swp1 qos pfc\nnv set qos congestion-control\n"
    assert str(Config(one)) == str(Config("nv set interface swp2 type swp\nnv set interface swp1 type swp\n"))


def test_a_name_that_is_also_a_keyword_is_kept():
    config = Config(
        "nv set interface swp1 qos pfc profile roce\nnv set interface swp1 description 'to vlan 1-9 link'\n"
    )
    assert config.lines("interface", "swp1") == ["description 'to vlan 1-9 link'", "qos pfc profile roce"]


def test_other_text_is_not_an_empty_configuration():
    assert seen(parsed(reply("- set:\n    interface:\n"), Config)) == "unread"
    assert seen(parsed(reply("Could not connect to nvued.\n"), parsers.parse_differs)) == "unread"


def test_whether_roce_is_on():
    text = raw("switches/cumulus_nvue/nv_show_qos_roce")
    assert (parsers.parse_roce_is_on(text), parsers.parse_roce_is_on(text.replace("  on  ", "  off "))) == (True, False)
    assert seen(parsed(reply(raw(STATUS)), parsers.parse_roce_is_on)) == "unread"


def test_speed():
    assert [parsers.parse_speed(f"Settings for swp1:\n\tSpeed: {mbps}Mb/s\n") for mbps in (400000, 100)] == [400, 0.1]
    assert seen(parsed(reply("\tSpeed: Unknown!\n"), parsers.parse_speed)) == "unread"


def test_the_one_neighbour_from_lldpd():
    text = (Path(__file__).parents[1] / "captures/lab/lldpd/neighbors-keyvalue.txt").read_text(encoding="utf-8")
    assert parsers.parse_neighbours(text) == {"ens4": Neighbour("localhost", "52:54:00:00:01:01")}
    assert parsers.parse_neighbours(text + text) == {}


def test_the_one_neighbour_from_nvue():
    heard = {"chassis": {"system-name": "node1"}, "port": {"name": "ens1"}}
    ports = [{"lldp": {"neighbor": {"node1": heard}}}, {"lldp": {"neighbor": {"a": heard, "b": heard}}}, {"link": {}}]
    assert [parsers.parse_neighbour(json.dumps(port)) for port in ports] == [Neighbour("node1", "ens1"), None, None]
