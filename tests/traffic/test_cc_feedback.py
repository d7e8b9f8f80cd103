"""The loop under incast, where no setting gives the fault away."""

from dataclasses import replace

import pytest

from roce_tui.cli.lab import commission
from roce_tui.traffic.live import Column, Frame
from tests.engine.support import edit


def commissioned(make_lab, profile, **options):
    lab = make_lab(profile, **options)
    commission(lab)
    return lab


@pytest.mark.parametrize("role", ["np", "rp"])
def test_a_role_that_the_driver_does_not_show_is_found_by_the_counters(make_lab, example, roce, role):
    lab = commissioned(make_lab, example("dcqcn"), stack="inbox")
    for host in lab.fabric.hosts.values():
        host.ports[0].state.dcqcn[role] = set()
    result = roce("test", lab.path, "--yes")
    assert (result.findings, result.data["congestion_control"]) == ({"dcqcn-off"}, "broken")
    assert not any(loop["closed"] for loop in result.data["loops"])


@pytest.mark.parametrize("slow", [False, True], ids=["pfc", "senders too slow to congest"])
def test_ztr_needs_no_marks_and_is_not_credited_with_another_cause(make_lab, example, roce, slow):
    lab = commissioned(make_lab, example("ztr"), nic="cx7")
    edit(lab, qos={})  # ECN is now wanted, and off
    lab.fabric.controlled_queue_pairs = 0
    advance = lab.fabric.advance

    def with_slow_queue_pairs():
        for flow in lab.fabric.flows if slow and len(lab.fabric.flows) > 1 else ():
            flow.limit = 20 * flow.queue_pairs
        return advance()

    lab.fabric.advance = with_slow_queue_pairs
    result = roce("test", lab.path, "--yes")
    assert result.findings == {"not-as-profile", *(["incast-collapse"] if slow else [])}  # and no ecn-off
    assert result.data["congestion_control"] == "not exercised"


def test_the_live_line_shows_where_the_chain_ends():
    def column(marks=None, cnps=None):
        return Column("", "", None, {}, 0, 0, marks, cnps, 0)

    columns = column(cnps=0), column(cnps=0), column(marks=900), column(marks=880, cnps=440)
    assert Frame("", 1, 2, 96.0, None, 3, columns, "dcqcn").loop == [
        ("880 marked", True),
        ("440 CNPs sent", True),
        ("0 handled", False),
        ("48.0 Gb/s each", False),
    ]


def test_one_sender_that_ignores_cnps_is_named(make_lab, example, roce):
    lab = commissioned(make_lab, example("dcqcn"), stack="inbox")
    lab.fabric.hosts["node2"].ports[0].state.dcqcn["rp"] = set()
    result = roce("test", lab.path, "--yes")
    assert result.data["congestion_control"] == "broken"
    assert {found["device"] for found in result.data["findings"] if found["id"] == "dcqcn-off"} == {"node2"}


def test_a_sender_that_never_hears_of_congestion_is_not_covered_by_the_others(make_lab, example, roce):
    lab = commissioned(make_lab, example("dcqcn"))
    counters = lab.fabric.hosts["node2"].ports[0].counters
    lab.fabric.hosts["node2"].interfere = lambda _: counters.pop("rp_cnp_handled", None)
    result = roce("test", lab.path, "--yes")
    assert any(loop["closed"] for loop in result.data["loops"])
    assert result.data["congestion_control"] == "not exercised"


def test_the_live_line_credits_ztr_only_while_nothing_is_lost():
    quiet = Column("", "", None, {}, 0, 0, 0, 0, 0)

    def acts(gbps, switch):
        return [acted for _, acted in Frame("", 1, 2, gbps, None, 3, (quiet, quiet, switch, quiet), "ztr").loop]

    assert acts(96.0, quiet) == [True, True]
    assert acts(96.0, replace(quiet, discards=900)) == acts(None, quiet) == [False, False]
