"""A run that loses its switch in mid-batch, and cannot log in again to tidy up."""

import pytest

from roce_tui.simulator.lab import standard_site
from roce_tui.simulator.model import HangUp, Refused
from tests.engine.support import behave, on, refuse, state
from tests.switches.sites import AGREED

STEPS = ("--steps", "switch-qos")


def cut_off(lab, text, work):
    manners = lab.manners["sw1"]

    def vanish():
        manners.is_reachable = lambda: False
        raise HangUp

    on(manners, text, vanish)
    result = work()
    manners.is_reachable = lambda: True
    behave(manners)
    return result


def test_cumulus_is_not_stopped_by_its_own_staged_changes(make_lab, roce):
    lab = make_lab(standard_site(2, "cumulus"))
    start = state(lab)
    assert cut_off(lab, "swp2 qos pfc-watchdog state", lambda: roce("apply", lab.path, *STEPS, *AGREED)).code == 3
    resumed = roce("apply", lab.path, *STEPS, *AGREED)
    assert (resumed.code, resumed.statuses) == (0, {"verified"}), resumed.data
    assert (roce("rollback", *AGREED).findings, state(lab)) == (set(), start)


@pytest.mark.parametrize(
    ("platform", "text", "way_out"),
    [("cumulus", "nv set qos roce mode", "detach"), ("eos", "qos trust", "abort"), ("nxos", "class-map", "no check")],
)
def test_a_rollback_with_nothing_to_send_names_what_was_left(make_lab, roce, platform, text, way_out):
    lab = make_lab(standard_site(2, platform))
    cut_off(lab, text, lambda: roce("apply", lab.path, *STEPS, *AGREED))
    (finding,) = roce("rollback", *AGREED).data["findings"]
    assert finding["id"] == "config-differs" and way_out in finding["evidence"][0]


@pytest.mark.parametrize(
    ("platform", "text"), [("nxos", "ip address 10.0.0.1/24"), ("nxos", "set qos-group 3"), ("eos", "mtu 9000")]
)
def test_what_was_refused_and_sent_again_is_undone_in_the_order_that_it_was_made(make_lab, roce, platform, text):
    lab = make_lab(standard_site(2, platform))
    start, steps = state(lab), ("--steps", "switch-qos,switch-vlan")
    refuse(lab.manners["sw1"], text)
    assert roce("apply", lab.path, *steps, *AGREED).code == 1
    behave(lab.manners["sw1"])
    assert roce("apply", lab.path, *steps, *AGREED).code == 0
    assert (roce("rollback", *AGREED).code, state(lab)) == (0, start)


def test_a_second_rollback_takes_what_the_first_had_to_leave(make_lab, roce):
    lab = make_lab(standard_site(2, "cumulus"))
    start = state(lab)
    assert roce("apply", lab.path, *AGREED).code == 0
    refuse(lab.manners["sw1"], "nv unset interface swp1 bridge")
    assert roce("rollback", *AGREED).code == 1
    behave(lab.manners["sw1"])
    assert (roce("rollback", *AGREED).findings, state(lab)) == (set(), start)


def test_an_eos_configuration_that_was_cut_short_is_not_planned_from(make_lab, roce):
    lab = make_lab(standard_site(2, "eos"))
    part = "hostname sw1\ninterface Ethernet1/1\ninterface Ethernet2/1"
    on(lab.manners["sw1"], "show running-config", Refused(part))
    result = roce("plan", lab.path, *STEPS)
    assert (result.changes(device="sw1"), "cut short" in result.errors) == ([], True)
