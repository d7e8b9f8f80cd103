"""Which trials share a round, with no device."""

import random
from collections import Counter
from itertools import combinations

import pytest

from roce_tui.traffic.plan import schedule
from roce_tui.traffic.plan.schedule import Needs
from roce_tui.traffic.verdict import cable_swap


def needs(trial):
    """A trial is its ports, each a host and a card, with the receiver last."""
    *senders, receiver = trial
    return Needs(frozenset(trial), tuple(host for sender in senders for host, _ in (sender, receiver)))


def ring_trials(hosts, rails, senders=1):
    rings = [[(f"node{n}", rail) for n in range(hosts)] for rail in range(rails)]
    return [
        (*schedule.following(ring, at, senders, lambda port: port), port)
        for ring in rings
        for at, port in enumerate(ring)
    ]


@pytest.mark.parametrize("seed", range(20))
def test_every_trial_runs_once_and_a_round_shares_no_card_and_overloads_no_host(seed):
    pick = random.Random(seed)
    ports = [(f"node{n}", card) for n in range(pick.randint(5, 12)) for card in range(pick.randint(1, 12))]
    trials = [tuple(pick.sample(ports, pick.randint(2, 5))) for _ in range(150)]
    flows = pick.choice([4, 16, 256])
    rounds = schedule.rounds(trials, needs, flows)
    assert Counter(trial for members in rounds for trial in members) == Counter(trials)
    for members in rounds:
        assert all(set(one).isdisjoint(other) for one, other in combinations(members, 2))
        streams = Counter(host for trial in members for host in needs(trial).streams)
        assert max(streams.values()) <= schedule.STREAMS_PER_HOST
        assert streams.total() <= 2 * flows


def test_a_trial_that_is_too_large_for_any_round_runs_by_itself():
    large, small = tuple((f"node{n}", 0) for n in range(5)), (("a", 0), ("b", 0))
    assert schedule.rounds([small, large], needs, flows=2) == [[small], [large]]


@pytest.mark.parametrize(("hosts", "pairs", "incasts"), [(4, 2, 4), (17, 3, 5), (64, 2, 4), (256, 2, 4)])
def test_more_hosts_on_a_rail_take_no_more_rounds(hosts, pairs, incasts):
    assert len(schedule.rounds(ring_trials(hosts, 1), needs)) == pairs
    assert len(schedule.rounds(ring_trials(hosts, 1, senders=2), needs)) == incasts


@pytest.mark.parametrize("hosts", [64, 128, 256])
def test_past_the_most_flows_the_rounds_grow_only_as_the_ports_do(hosts):
    assert len(schedule.rounds(ring_trials(hosts, 8), needs)) == hosts * 8 // schedule.MOST_FLOWS


def test_a_ring_keeps_to_a_switch_and_changes_host():
    ports = [(host, switch, card) for host in "abc" for switch in (1, 2) for card in (0, 1)]
    ring = schedule.ring(ports, lambda port: port[0], lambda port: port[1])
    assert "".join(host for host, _, _ in ring) == "abc" * 4
    assert [switch for _, switch, _ in ring] == [1] * 6 + [2] * 6


@pytest.mark.parametrize(("ports", "rounds"), [(2, 1), (5, 3), (64, 6), (256, 8)])
def test_ports_are_told_apart_by_halving(ports, rounds):
    received, number = [], 0
    while sets := cable_swap.alike(range(ports), received):
        number += 1
        received += [(port, number) for port in cable_swap.halves(sets, lambda port: port % 3)]
    assert number == rounds
    assert len({frozenset(n for other, n in received if other == port) for port in range(ports)}) == ports
