"""Counters that are noisy, late or incomplete neither fail a healthy site nor hide a fault."""

import pytest

from roce_tui import clock
from roce_tui.errors import BadInput
from roce_tui.simulator.lab import standard_site
from roce_tui.simulator.switches.catalog import SWITCHES
from tests.engine.support import state

ALLOW = ("--yes", "--allow", "all")
CONDITIONS = {"stray-discards", "slow-counters", "seven-queues", "factory-l3"}


@pytest.mark.parametrize("platform", SWITCHES)
def test_a_healthy_site_is_lossless_and_pfc_that_does_not_act_still_fails(make_lab, roce, platform):
    lab = make_lab(standard_site(3, platform))
    switch = lab.fabric.switches["sw1"]
    lab.as_found(sorted(CONDITIONS & {*switch.possible_conditions, *switch.common_conditions}))
    start = state(lab)
    replayed = roce("replay", lab.path, *ALLOW)
    assert (replayed.code, replayed.data["verdict"]) == (0, "lossless"), replayed.data["proof"]
    assert switch.counters[1]["rx_drops"]
    lab.fabric.inert_pfc.update((switch, number) for number in switch.plugs)
    failed = roce("test", lab.path, *ALLOW)
    assert (failed.code, failed.data["verdict"], "switch-drops" in failed.findings) == (1, "failed", True)
    if "factory-l3" in switch.conditions:  # the others do not change what there is to undo
        undone = roce("rollback", *ALLOW)
        assert (undone.code, undone.findings, state(lab)) == (0, set(), start)


def test_slow_counters_show_traffic_only_at_the_next_refresh():
    switch = SWITCHES["cumulus"]("sw1", 1)
    switch.counter_seconds = 2
    switch.as_found("slow-counters")
    switch.update_counters()
    switch.asic_counters[1]["bytes3"] += 5
    switch.update_counters()
    assert switch.counters[1]["bytes3"] == 0
    clock.sleep(2)
    switch.update_counters()
    assert switch.counters[1]["bytes3"] == 5


@pytest.mark.parametrize("condition", sorted(CONDITIONS))
def test_each_condition_alone_replays_on_sonic_and_rolls_back(make_lab, roce, condition):
    lab = make_lab(standard_site(2, "sonic"))
    lab.as_found([condition])
    start, replayed = state(lab), roce("replay", lab.path, *ALLOW)
    assert (replayed.code, replayed.data["verdict"]) == (0, "lossless"), replayed.data["proof"]
    undone = roce("rollback", *ALLOW)
    assert (undone.code, undone.findings, state(lab)) == (0, set(), start)


def test_a_clock_in_the_prompt_replays_and_rolls_back(make_lab, roce):
    lab = make_lab(standard_site(2, "eos"))
    lab.as_found(["clock-prompt"])
    start, replayed = state(lab), roce("replay", lab.path, *ALLOW)
    assert (replayed.code, replayed.data["verdict"]) == (0, "lossless"), replayed.errors
    assert (roce("rollback", *ALLOW).code, state(lab)) == (0, start)


@pytest.mark.parametrize(
    ("condition", "platform", "needed"),
    [
        ("factory-l3", "eos", "sonic"),
        ("seven-queues", "cumulus", "sonic"),
        ("slow-counters", "inspur", "sonic"),
        ("service-profile", "nxos", "eos"),
        ("voq", "sonic", "eos"),
    ],
)
def test_a_platform_that_cannot_have_a_condition_refuses_it(make_lab, condition, platform, needed):
    with pytest.raises(BadInput, match=f"the condition {condition} needs --switch .*{needed}"):
        make_lab(standard_site(2, platform)).as_found([condition])
