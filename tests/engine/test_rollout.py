"""A canary, then batches; hosts that are dead, slow or refuse; and how often a host is waited for."""

import threading
from collections import Counter
from contextlib import closing
from dataclasses import replace

import pytest

from roce_tui import clock
from roce_tui.engine import stage
from roce_tui.engine.engine import Engine
from roce_tui.engine.sessions import Sessions
from roce_tui.errors import Stopped
from roce_tui.profile.load import validate_profile
from roce_tui.steps import persist
from roce_tui.transport.host_session import HostSession
from roce_tui.transport.operator import Operator
from tests.engine.support import apply, behave, edit, engine_for, lone_host, on, refuse, roll_back, site, state
from tests.transport.openssh import Sshd, make_key

STEPS = ("--steps", "nic-qos")
WRITE = "--trust"


def hosts_only(count, **rollout):
    hosts = [
        {"name": f"node{n}", "address": f"node{n}.example", "ports": [{"interface": "ens1np0", "ip": f"10.0.0.{n}"}]}
        for n in range(1, count + 1)
    ]
    networks = [{"name": "roce", "subnet": "10.0.0.0/24"}]
    return validate_profile({"version": 1, "name": "many", "networks": networks, "hosts": hosts, "rollout": rollout})


def changed_since(start, lab):
    return {name for name, now in state(lab).items() if now != start[name]}


def test_more_than_eight_hosts_get_a_canary_whose_failure_spares_the_rest(make_lab, roce):
    lab = make_lab(hosts_only(9))
    start = state(lab)
    refuse(lab.fabric.hosts["node1"], " -f ")
    result = roce("apply", lab.path, "--yes", *STEPS)
    assert (result.code, result.findings) == (1, {"rollout-stopped"})
    assert changed_since(start, lab) == {"node1"}
    assert {change["detail"] for change in result.changes(device="node9")} == {
        "not sent, because the canary node1 failed"
    }
    behave(lab.fabric.hosts["node1"])
    assert roce("resume", "--yes").code == 0
    assert roce("plan", lab.path, *STEPS).data["changes"] == []
    assert roce("rollback", "--yes").code == 0
    assert state(lab) == start


def test_a_batch_begins_only_when_the_one_before_is_stored(make_lab):
    lab = make_lab(hosts_only(4, canary=1, batch=2))
    hosts, stored_by_then = lab.fabric.hosts, {}
    for name, host in hosts.items():
        on(host, WRITE, lambda name=name: stored_by_then.setdefault(name, {n for n in hosts if hosts[n].enabled_units}))
    with engine_for(lab.profile) as engine:
        assert apply(engine).achieved
    assert stored_by_then == {
        "node1": set(),
        "node2": {"node1"},
        "node3": {"node1"},
        "node4": {"node1", "node2", "node3"},
    }


@pytest.mark.parametrize(("tolerated", "reached"), [(0, {1}), (1, {1, 4})])
def test_no_batch_begins_past_the_threshold(make_lab, roce, tolerated, reached):
    lab = make_lab(hosts_only(4))
    refuse(lab.fabric.hosts["node2"], WRITE)
    result = roce("apply", lab.path, "--yes", *STEPS, "--batch", 3, "--max-failures", tolerated)
    assert result.code == 1
    assert ("rollout-stopped" in result.findings) == (4 not in reached)
    trusting = {change["device"] for change in result.changes(setting="trust", status="verified")}
    assert trusting == {f"node{n}" for n in (*reached, 3)}


def test_the_switch_is_not_saved_when_the_roll_out_stops(make_lab):
    lab = make_lab(site(2, rollout={"canary": 1}))
    switch = lab.fabric.switches["sw1"]
    saved = switch.startup
    refuse(lab.fabric.hosts["node1"], WRITE)
    with engine_for(lab.profile, "switch-wide") as engine:
        assert not apply(engine).achieved
    assert switch.running_config() != saved == switch.startup


def test_a_dead_host_is_no_canary_stops_no_other_and_is_retried_alone(make_lab, roce):
    lab = make_lab(hosts_only(3, canary=1, max_failures=0, batch=1))
    start = state(lab)
    lab.fabric.hosts["node1"].is_reachable = lambda: False
    result = roce("apply", lab.path, "--yes", *STEPS)
    assert (result.code, [error["device"] for error in result.data["errors"]]) == (3, ["node1"])
    assert changed_since(start, lab) == {"node2", "node3"}
    lab.fabric.hosts["node1"].is_reachable = lambda: True
    retried = roce("apply", lab.path, "--yes", *STEPS, "--limit", "node1")
    assert (retried.code, {change["device"] for change in retried.data["changes"]}) == (0, {"node1"})
    assert roce("rollback", "--yes").code == 0
    assert state(lab) == start


def test_the_others_finish_while_a_slow_host_is_still_at_its_first_change(make_lab, monkeypatch):
    lab = make_lab(hosts_only(4))
    start, others_stored, deliver = state(lab), clock.Event(), stage.deliver
    others = [host for name, host in lab.fabric.hosts.items() if name != "node1"]

    def slowly(sessions, device, *more):
        assert device != "node1" or others_stored.wait(300)
        delivery = deliver(sessions, device, *more)
        if all(host.enabled_units for host in others):
            others_stored.set()
        return delivery

    monkeypatch.setattr(stage, "deliver", slowly)
    with engine_for(lab.profile) as engine:
        assert apply(engine).achieved
        assert (engine.journal.outcome, bool(lab.fabric.hosts["node1"].enabled_units)) == ("done", True)
        assert roll_back(engine).achieved
    assert state(lab) == start


def test_slow_hosts_do_not_use_up_the_bound_of_the_others(make_lab, monkeypatch):
    lab = make_lab(hosts_only(8, parallel=2))
    slow, others_stored, deliver = ("node7", "node8"), clock.Event(), stage.deliver
    others = [host for name, host in lab.fabric.hosts.items() if name not in slow]

    def slowly(sessions, device, *more):
        assert device not in slow or others_stored.wait(900)
        delivery = deliver(sessions, device, *more)
        if all(host.enabled_units for host in others):
            others_stored.set()
        return delivery

    monkeypatch.setattr(stage, "deliver", slowly)
    with engine_for(lab.profile) as engine:
        assert apply(engine).achieved
    assert all(host.enabled_units for host in lab.fabric.hosts.values())


def test_no_more_than_the_bound_work_at_once_and_all_share_one_jump_login(make_lab, tmp_path, monkeypatch):
    lab = make_lab(hosts_only(6, parallel=3))
    key = make_key(tmp_path / "jump_key")
    at_work, most, three_at_once, session = set(), [], threading.Barrier(3), Sessions._open

    def counted(sessions, name):
        at_work.add(name)
        three_at_once.wait(120)
        try:
            return session(sessions, name)
        finally:
            most.append(len(at_work))
            at_work.remove(name)

    monkeypatch.setattr(Sessions, "_open", counted)
    with closing(Sshd(tmp_path / "jump", key)) as jump:
        jump.authorized.write_text(f"{lab.servers['node1'].client_key.get_name()} {lab._key.get_base64()}\n")
        with lab.path.with_name("lab_known_hosts").open("a") as known_hosts:
            known_hosts.write(jump.known_as())
        profile = edit(lab, lambda data: data["login"].update(jump=f"root@127.0.0.1:{jump.port}"))
        with closing(Engine(profile, Operator(), "apply")) as engine:
            assert apply(engine, "nic-qos").achieved
        assert (jump.logins, max(most), len(most)) == (1, 3, 6)


@pytest.mark.parametrize("network", [{}, {"vlan": 7, "tagged": True}])
@pytest.mark.parametrize("ports", [1, 4])
def test_a_host_is_waited_for_at_most_seven_times_whatever_its_ports(make_lab, roce, monkeypatch, ports, network):
    networks = [{"name": "roce", "subnet": "10.0.0.0/24", **network}]
    lab = make_lab(lone_host([{"interface": f"ens{n + 1}np0"} for n in range(ports)], networks=networks))
    trips, batch = Counter(), HostSession._batch

    def counted(session, *commands):
        trips[session.name] += 1
        return batch(session, *commands)

    monkeypatch.setattr(HostSession, "_batch", counted)
    result = roce("apply", lab.path, "--yes")
    assert (result.code, result.statuses) == (0, {"verified"})
    assert 0 < trips["node1"] <= 7
    assert "Waiting" not in result.stderr


@pytest.mark.parametrize(("rollout", "changed"), [({"canary": 1}, 1), ({"batch": 2, "max_failures": 1}, 2)])
def test_hosts_that_cannot_store_their_settings_are_still_guarded(make_lab, monkeypatch, rollout, changed):
    lab = make_lab(hosts_only(3, **rollout))
    start, address_files = state(lab), persist._address_files
    monkeypatch.setattr(persist, "_address_files", lambda *given: replace(address_files(*given), blocked="read-only"))
    for host in lab.fabric.hosts.values():
        refuse(host, " -f ")
    with engine_for(lab.profile) as engine:
        assert "rollout-stopped" in {finding.id for finding in apply(engine).findings}
    assert len(changed_since(start, lab)) == changed


def test_a_switch_that_changed_during_the_roll_out_is_not_saved(make_lab):
    lab = make_lab(site(2, rollout={"canary": 1}))
    switch = lab.fabric.switches["sw1"]
    saved = switch.startup
    on(lab.fabric.hosts["node1"], WRITE, lambda: [port.pfc.clear() for port in switch.ports.values()])
    with engine_for(lab.profile, "switch-wide") as engine:
        assert not apply(engine).achieved
        assert "saved" not in {entry.setting for entry in engine.journal.entries}
    assert switch.startup == saved


def test_a_stop_begins_no_host_that_was_waiting_for_its_turn(make_lab):
    lab = make_lab(hosts_only(3, parallel=1))
    start = state(lab)
    with engine_for(lab.profile) as engine:
        on(lab.fabric.hosts["node1"], WRITE, engine.sessions.stopping.set)
        with pytest.raises(Stopped):
            apply(engine, "nic-qos")
        assert changed_since(start, lab) == {entry.device for entry in engine.journal.in_effect} == {"node1"}
        behave(lab.fabric.hosts["node1"])
        engine.sessions.try_again()
        assert apply(engine, "nic-qos").achieved
        assert roll_back(engine).achieved
    assert state(lab) == start
