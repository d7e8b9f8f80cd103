"""Two hosts cannot congest a switch, unless its egress queue is slowed for the test."""

import itertools
import math

import pytest

from roce_tui.simulator.lab import standard_site
from roce_tui.simulator.model import Refused
from roce_tui.simulator.switches.nxos.switch import NxosSwitch
from roce_tui.steps import catalog
from roce_tui.traffic.run import shaper as shaping
from tests.engine.support import behave, engine_for, refuse, state
from tests.switches import test_nxos
from tests.switches.sites import AGREED

STRESS = ("--yes", "--allow", "stress")


@pytest.fixture
def pair(commissioned):
    def make(platform="eos"):
        lab = commissioned(standard_site(2, platform))
        return lab, lab.fabric.switches["sw1"]

    return make


@pytest.mark.parametrize("platform", ["nxos", "eos", "cumulus", "sonic"])
def test_two_hosts_reach_lossless_and_the_limit_is_gone_afterwards(pair, roce, platform):
    lab, _ = pair(platform)
    start, tested = state(lab), roce("test", lab.path, *STRESS)
    assert (tested.code, tested.data["verdict"], tested.findings) == (0, "lossless", set()), tested.data["proof"]
    assert {trial["shaped_gbps"] for trial in tested.data["traffic"] if trial["rung"] == "incast"} == {25}
    assert state(lab) == start
    assert roce("runs").data["runs"][0]["in_effect"] == 0


def test_nothing_is_slowed_without_consent(pair, roce):
    lab, _ = pair()
    tested = roce("test", lab.path, "--yes")
    assert (tested.code, tested.data["verdict"], tested.data["proof"]["reached"]) == (0, "unproven", "priority")
    assert "incast" not in {trial["rung"] for trial in tested.data["traffic"]}


def test_a_switch_that_does_not_pause_fails_under_the_shaper(pair, roce):
    lab, switch = pair()
    switch.lossless = lambda port: set()  # what it shows stays right
    tested = roce("test", lab.path, *STRESS)
    assert (tested.data["verdict"], "switch-drops" in tested.findings) == ("failed", True)


@pytest.mark.parametrize("way_out", ["rollback", "apply"])
def test_a_limit_that_was_left_behind_is_found_and_taken_away(pair, roce, way_out):
    lab, switch = pair()
    start = state(lab)

    def refuse_changes(line):
        if (
            line.startswith("configure")
            and switch.shaped(2, 3) < math.inf
            and lab.fabric.hosts["node1"].ports[0].counters["rx_prio3_pause"]
        ):
            raise Refused("% Refused by the test")

    lab.manners["sw1"].interfere = refuse_changes
    tested = roce("test", lab.path, *STRESS)
    assert (tested.code, switch.shaped(2, 3)) == (1, 25)
    assert "limit may still be on" in tested.errors
    behave(lab.manners["sw1"])
    assert roce("check", lab.path).code == 1
    assert roce(*([way_out] if way_out == "rollback" else [way_out, lab.path]), *AGREED).code == 0
    assert state(lab) == start


def test_a_limit_that_is_refused_halfway_leaves_nothing(pair):
    lab, _ = pair("sonic")
    start = state(lab)
    refuse(lab.manners["sw1"], "scheduler ROCE_TUI_LIMIT")
    with engine_for(lab.profile) as engine:
        port = engine.read_site(catalog.select(["switch-qos"])).ports[0]
        with shaping.shaped(engine, port, shaping.plan_shaper(engine, port)) as took:
            assert not took
    assert state(lab) == start


@pytest.mark.parametrize("own_policy", [False, True])
def test_a_limit_that_was_cut_short_at_any_line_is_still_undone(own_policy):
    def shaper(switch):
        return test_nxos.read(switch).shaper(test_nxos.ONE, 3, 25)

    for count in itertools.count(1):
        switch = NxosSwitch("sw1", 24)
        switch.load_brownfield_config()
        switch.configure(f"interface {test_nxos.ONE}", *[f"{test_nxos.OUT} SITE_OUT"] * own_policy)
        start, lines = switch.snapshot(), list(map(str, shaper(switch).move(None, 25)))
        switch.configure(*lines[:count])
        left = shaper(switch)
        switch.configure(*map(str, left.move(left.before, None)))
        assert switch.snapshot() == start, lines[:count]
        if count == len(lines):
            return


def test_a_port_that_carries_management_is_not_slowed_without_that_consent(pair):
    lab, _ = pair("sonic")
    lab.fabric.hosts["node1"].session = ("10.0.0.200", "10.0.0.11")
    with engine_for(lab.profile) as engine:
        ports = engine.read_site(catalog.select(["switch-qos"])).ports
        assert [set(shaping.plan_shaper(engine, port).needs) for port in ports] == [{"stress", "lock-out"}, {"stress"}]
