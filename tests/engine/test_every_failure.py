"""Each writing command of a run fails in turn. Resuming must converge, and rolling back must restore.

The three ways to fail take turns. ROCE_TEST_EVERY_WAY=1 tries each on every command, buffer profiles included.
"""

import os
import shlex
from contextlib import suppress
from itertools import count

import pytest

from roce_tui.engine import stage
from roce_tui.engine.sessions import Sessions
from roce_tui.runs.history import History
from roce_tui.runs.journal import Journal
from roce_tui.simulator.model import HangUp, Refused
from tests.engine.support import apply, engine_for, lone_host, roll_back, site, state

WAYS = ["rejected", "dropped", "killed"]
EVERY_WAY = bool(os.environ.get("ROCE_TEST_EVERY_WAY"))
TURNS = range(3 if EVERY_WAY else 1)
SWITCH = {"qos_ports": "1-2"} | ({} if EVERY_WAY else {"buffers": "keep"})


class Killed(BaseException):
    pass


class Saboteur:
    """Fails the nth command that is sent as a change. A killed process reaches neither device nor disk again."""

    def __init__(self, device, turn, monkeypatch):
        self.turn = turn
        self.how, self.left, self.struck, self.writing, self.dead = None, -1, None, False, False
        device.interfere = self.interfere
        for name in ("deliver", "deliver_to_switch"):
            monkeypatch.setattr(stage, name, self.watched(getattr(stage, name)))
        for owner, name in ((Sessions, "session"), (Journal, "add")):
            monkeypatch.setattr(owner, name, self.mortal(getattr(owner, name)))

    def watched(self, deliver):
        def call(*arguments):
            self.writing = True
            # Of the reads that travel behind the changes, the first two stand for all.
            self.spared = {shlex.join(read.argv) for reads in arguments[4:] for read in reads[2:]}
            try:
                return deliver(*arguments)
            finally:
                self.writing = False

        return call

    def mortal(self, function):
        def call(*arguments):
            if self.dead:
                raise Killed
            return function(*arguments)

        return call

    def interfere(self, command):
        if self.writing and command not in self.spared:
            self.left -= 1
            if self.left == -1:
                self.struck, self.dead = (self.how, command), self.how == "killed"
                raise Refused("% Refused by the test", 9) if self.how == "rejected" else HangUp

    def strike(self, number, work):
        """What `work` returns, or None if it was killed."""
        self.how, self.left, self.struck, result = WAYS[(number + self.turn) % 3], number, None, None
        with suppress(Killed):
            result = work()
        self.left, self.dead = -1, False
        return result


def restart(engine, forget=False):
    """Only what is on disk is kept, and the sessions, which are slow to open."""
    engine.sessions.try_again()
    engine.history, journal, engine.journal = History(), engine.journal, None
    if forget:
        journal.folder.joinpath("journal.jsonl").unlink()
        engine.history = History()
    else:
        engine.attach(Journal.load(journal.id))


SCENES = {
    "ofed": (lone_host(), {}, "node1", ()),
    "inbox": (
        lone_host(networks=[{"name": "roce", "subnet": "10.0.0.0/24", "vlan": 7, "tagged": True}], persist=False),
        {"stack": "inbox"},
        "node1",
        (),
    ),
    "switch": (site(1, switch=SWITCH), {}, "sw1", ("switch-qos", "switch-vlan", "persist")),
}


@pytest.fixture(params=SCENES)
def scene(request, make_lab):
    profile, options, name, steps = SCENES[request.param]
    lab = make_lab(profile, **options)
    for switch in lab.fabric.switches.values():
        switch.ports = {number: switch.ports[number] for number in (1, 2, 3)}
        switch.startup = switch.running_config()
    with engine_for(lab.profile) as engine:
        engine.limit = [name]
        yield lab, engine, lab.manners.get(name) or lab.fabric.hosts[name], steps


@pytest.mark.parametrize("turn", TURNS)
def test_a_run_that_fails_anywhere_can_be_resumed_or_rolled_back(scene, turn, monkeypatch):
    lab, engine, device, steps = scene
    start = state(lab)
    assert apply(engine, *steps).achieved
    goal = state(lab)
    assert roll_back(engine).achieved
    saboteur = Saboteur(device, turn, monkeypatch)
    for number in count():
        for resumes in (True, False):
            restart(engine, forget=True)
            result = saboteur.strike(number, lambda: apply(engine, *steps))
            if not saboteur.struck:
                assert number > 10
                return
            assert not (result and result.achieved) or state(lab) == goal, saboteur.struck
            restart(engine)
            if resumes:
                assert apply(engine, *steps).achieved, saboteur.struck
                assert (state(lab), engine.journal.outcome) == (goal, "done"), saboteur.struck
            assert roll_back(engine).achieved, saboteur.struck
            assert (state(lab), engine.journal.in_effect) == (start, []), saboteur.struck


@pytest.mark.parametrize("turn", TURNS)
def test_a_rollback_that_fails_anywhere_can_be_finished(scene, turn, monkeypatch):
    lab, engine, device, steps = scene
    start = state(lab)
    saboteur = Saboteur(device, turn, monkeypatch)
    for number in count():
        assert apply(engine, *steps).achieved
        result = saboteur.strike(number, lambda: roll_back(engine))
        if not saboteur.struck:
            assert number > 7
            return
        assert not (result and result.achieved) or state(lab) == start, saboteur.struck
        restart(engine)
        assert roll_back(engine).achieved, saboteur.struck
        assert (state(lab), engine.journal.outcome) == (start, "undone"), saboteur.struck
        restart(engine, forget=True)
