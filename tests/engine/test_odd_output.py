"""Whatever a device prints, it is read or called unread. No parser, planner or rule raises."""

import random
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from roce_tui.checks.audit import audit
from roce_tui.cli import text_output
from roce_tui.cli.result import Outcome, json_pieces
from roce_tui.engine import collect
from roce_tui.errors import RoceError
from roce_tui.simulator.lab import infiniband_site, standard_site
from roce_tui.steps import catalog
from roce_tui.storage.data_dir import data_home
from roce_tui.switches.registry import PLATFORMS
from tests.engine.support import engine_for
from tests.fuzzing import LENGTH, faults, mutated

SWITCHES = [name for name in PLATFORMS if name != "manual"]
SITES = {
    **{name: ("sw1", lambda name=name: standard_site(2, name), {}) for name in SWITCHES},
    "ofed": ("node1", lambda: standard_site(2), {}),
    "inbox": ("node1", lambda: standard_site(2), {"stack": "inbox"}),
    "connectx-3": ("node1", lambda: standard_site(2, nic="cx3pro"), {"nic": "cx3pro"}),
    "infiniband": ("node1", lambda: infiniband_site(2), {}),
}


class Replay:
    """Asks the lab each question once, and can then give one odd answer."""

    def __init__(self, monkeypatch):
        self.replies, self.odd, self._send = {}, {}, collect._send
        monkeypatch.setattr(collect, "_send", self.send)

    def send(self, sessions, device, commands):
        if new := [command for command in commands if (device, command) not in self.replies]:
            self.replies |= {
                (device, c): reply for c, reply in zip(new, self._send(sessions, device, new), strict=True)
            }
        return [self.odd.get((device, command)) or self.replies[device, command] for command in commands]


def check(engine, device=None):
    """What `check` does, and the reading of a test's counters."""
    engine.sessions.try_again()
    plan = engine.plan(catalog.SAFE_ORDER, only=device and [device])
    outcome = Outcome(changes=plan.changes, findings=[*audit(engine.site), *plan.findings])
    assert "".join(json_pieces(outcome)) and text_output.changes(plan.changes) is not None
    assert all(isinstance(setting.observed_text, str) for setting in plan.settings)
    for name, switch in engine.site.switches.items() if device in (None, "sw1") else ():
        ports = switch.found(["1", "2"])
        collect.read(engine.sessions, name, lambda ask, switch=switch, ports=ports: switch.read_counters(ports, ask))


@pytest.mark.parametrize("site", SITES)
def test_no_mutated_reply_raises(commissioned, monkeypatch, caplog, site):
    device, profile, options = SITES[site]
    lab = commissioned(profile(), **options)
    replay, chance, raised = Replay(monkeypatch), random.Random(site), {}
    with engine_for(lab.profile) as engine:
        check(engine)
        answered = [key for key, reply in replay.replies.items() if key[0] == device and reply.output]
        for _ in range(20 * LENGTH):
            reply = replay.replies[key := chance.choice(answered)]
            replay.odd = {key: replace(reply, output=(text := mutated(reply.output, chance)))}
            caplog.clear()
            try:
                with suppress(RoceError):
                    check(engine, device)
                for record in faults(caplog):
                    raise record.exc_info[1]
            except Exception as error:
                places = pytest.ExceptionInfo.from_exception(error).traceback
                where = " < ".join(f"{Path(place.path).stem}:{place.lineno + 1}" for place in list(places)[:-5:-1])
                lines = [line[:200] for line in text.split("\n") if line not in reply.output.split("\n")]
                raised.setdefault(where, f"{where}: {error!r:.150} after `{str(key[1])[:70]}` gave {lines[:2]}")
    assert not raised, "\n".join(raised.values())


@pytest.mark.parametrize("place", ["roce_tui.engine.collect.read_host", "roce_tui.engine.plan.port_findings"])
def test_a_fault_in_a_parser_or_a_rule_fails_one_host_only(lab, roce, monkeypatch, place):
    module, _, name = place.rpartition(".")
    original = getattr(sys.modules[module], name)

    def trips_on_node2(given):
        result = original(given)
        hosts = given.hosts.values() if name == "port_findings" else filter(None, [result.value])
        return result if all(host.hostname != "node2" for host in hosts) else [][0]

    monkeypatch.setattr(place, trips_on_node2)
    result = roce("apply", lab.path, "--steps", "nic-qos", "--yes")
    assert (result.code, [error["device"] for error in result.data["errors"]]) == (1, ["node2"])
    assert (result.statuses, result.changes(device="node2")) == ({"verified"}, [])
    assert "debug.log" in result.errors and "IndexError" in (data_home() / "debug.log").read_text()
