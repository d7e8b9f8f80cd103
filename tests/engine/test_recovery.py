import errno
import json
import os
from pathlib import Path

import pytest

from roce_tui.engine import locks
from roce_tui.engine.apply import Apply
from roce_tui.runs.journal import Journal
from roce_tui.simulator.model import HangUp
from roce_tui.steps import catalog
from tests.engine.support import apply, behave, edit, engine_for, on, refuse, roll_back, site, state

IP = ("--yes", "--steps", "ip")


def journal_of(result):
    return Path(os.environ["ROCE_TUI_HOME"], "runs", result.data["run"], "journal.jsonl")


def test_each_change_is_on_disk_with_its_undo_before_it_is_sent(lab, node1, roce):
    texts = []
    on(
        node1,
        "mtu 9000",
        lambda: texts.extend(p.read_text() for p in Path(os.environ["ROCE_TUI_HOME"]).rglob("*.jsonl")),
    )
    roce("apply", lab.path, *IP)
    assert "ip link set dev ens1np0 mtu 1500" in texts[0]


def test_a_host_that_is_lost_gives_3_and_the_next_start_says_its_state(lab, node1, roce):
    def vanish():
        node1.is_reachable = lambda: False
        raise HangUp

    start = state(lab)
    on(node1, "addr add", vanish)
    result = roce("apply", lab.path, *IP)
    statuses = {change["setting"]: change["status"] for change in result.changes(device="node1")}
    assert (result.code, statuses) == (3, {"mtu": "verified", "address": "failed"})
    undone = roce("rollback", "--yes")
    assert (undone.code, {change["status"] for change in undone.changes(device="node1")}) == (3, {"skipped"})
    assert state(lab)["node2"] == start["node2"]

    node1.is_reachable = lambda: True
    told = roce("plan", lab.path).stderr
    assert all(text in told for text in ("1 perhaps sent", "node2: 2 undone", "sw1: unchanged", "rollback"))
    assert node1.symlinks, "the lock of the run that lost it"
    assert (roce("rollback", "--yes").code, state(lab), node1.symlinks) == (0, start, {})


@pytest.mark.parametrize("writes", range(1, 9))
def test_a_full_disk_stops_the_run_and_nothing_unrecorded_is_sent(make_lab, roce, monkeypatch, writes):
    lab = make_lab(site(1))
    start, add, calls = state(lab), Journal.add, []

    def full(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    def add_until_full(journal, *records):
        calls.append(records)
        if len(calls) < writes:
            return add(journal, *records)
        path = journal.folder / "journal.jsonl"
        length = path.stat().st_size
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", full)
            try:
                return add(journal, *records)
            finally:
                os.truncate(path, min(path.stat().st_size, length + 9))

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "add", add_until_full)
        result = roce("apply", lab.path, *IP)
    assert result.code == 1
    assert "No space left" in result.errors
    changed = state(lab) != start
    assert (roce("rollback", "--yes").code, state(lab)) == (0 if changed else 2, start)
    assert roce("apply", lab.path, *IP).code == 0


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda lines: [json.dumps(json.loads(lines[0]) | {"format": 2}), *lines[1:]], "later roce-tui"),
        (lambda lines: [*lines[:3], "\0\0\0", *lines[3:]], "damaged"),
        (lambda lines: lines[1:], "damaged"),
        (lambda lines: [line for line in lines if '"kind": "device"' not in line], "damaged"),
    ],
)
def test_an_unreadable_journal_is_explained_and_no_other_run_is_undone_instead(lab, roce, spoil, message):
    roce("apply", lab.path, *IP, "--limit", "node1")
    second = roce("apply", lab.path, *IP, "--limit", "node2")
    path, applied = journal_of(second), state(lab)
    path.write_text("\n".join(spoil(path.read_text().splitlines())) + "\n")
    for run in ((), (second.data["run"],)):
        result = roce("rollback", *run, "--yes")
        assert (result.code, message in result.errors, state(lab)) == (1, True, applied)
    assert [run["id"] for run in roce("runs").data["unreadable"]] == [second.data["run"]]


@pytest.mark.parametrize(("device", "step"), [("node1", "ip"), ("sw1", "switch-vlan")])
def test_two_runs_cannot_change_one_device_at_once(lab, roce, device, step):
    start, words = state(lab), ("apply", lab.path, "--yes", "--allow", "all", "--limit", device)

    def meanwhile(_plan):
        second = roce(*words)
        assert (second.code, state(lab)) == (1, start)
        assert "another roce-tui" in second.errors

    with engine_for(lab.profile) as engine:
        engine.limit = [device]
        assert Apply(engine, catalog.select([step])).run(meanwhile).achieved
    assert roce(*words).code == 0


def test_another_machines_lock_needs_consent(lab, node1, roce):
    node1.symlinks[locks.LOCK] = "colleague-1234:abcd"
    start = state(lab)
    result = roce("apply", lab.path, *IP)
    assert (result.code, "colleague" in result.errors, state(lab)) == (2, True, start)
    assert (node1.symlinks, lab.fabric.hosts["node2"].symlinks) == ({locks.LOCK: "colleague-1234:abcd"}, {})
    assert (roce("apply", lab.path, *IP, "--allow", "conflict").code, node1.symlinks) == (0, {})


def test_a_lock_that_was_taken_over_is_not_released(lab, node1, roce):
    on(node1, "addr add", lambda: node1.symlinks.update({locks.LOCK: "colleague:1"}))
    roce("apply", lab.path, *IP)
    assert node1.symlinks == {locks.LOCK: "colleague:1"}


@pytest.mark.parametrize("cut_short", [False, True])
def test_a_setting_that_someone_has_since_changed_needs_consent(lab, node1, roce, cut_short):
    start = state(lab)
    path = journal_of(roce("apply", lab.path, *IP))
    if cut_short:
        lines = path.read_text().splitlines(keepends=True)
        path.write_text("".join(line for line in lines if not line.startswith(('{"kind": "status"', '{"kind": "end"'))))
    node1.ports[0].netdev.mtu = 4200
    changed = state(lab)
    result = roce("rollback", "--yes")
    assert (result.code, "from 9000 to 4200" in result.errors, state(lab)) == (2, True, changed)
    assert (roce("rollback", "--yes", "--allow", "conflict").code, state(lab)) == (0, start)


@pytest.mark.parametrize("command", ["rollback", "resume"])
def test_other_equipment_is_refused(lab, node1, roce, command):
    refuse(node1, "addr add")
    roce("apply", lab.path, *IP)
    behave(node1)
    node1.machine_id = "0" * 32
    before = state(lab)
    result = roce(command, "--yes")
    assert (result.code, "not the equipment" in result.errors, state(lab)) == (2, True, before)


@pytest.mark.parametrize(
    ("tagged", "extra"), [(False, "address"), (False, "route"), (True, "address"), (True, "route")]
)
def test_rollback_never_removes_an_address_or_route_that_the_run_did_not_add(make_lab, roce, tagged, extra):
    lab = make_lab(site(1, network={"tagged": tagged}))
    start = state(lab)
    roce("apply", lab.path, *IP)
    netdevs, name = lab.fabric.hosts["node1"].netdevs, "ens1np0.100" if tagged else "ens1np0"
    field, theirs = ("addresses", "10.0.0.99/24") if extra == "address" else ("routes", "10.8.0.0/16")
    getattr(netdevs[name], field).append(theirs)
    result = roce("rollback", "--yes", "--allow", "all")
    assert (result.code, theirs in getattr(netdevs[name], field)) == (1, True)
    assert theirs in result.changes(setting="address")[0]["detail"]
    getattr(netdevs[name], field).remove(theirs)
    assert (roce("rollback", "--yes").code, state(lab)) == (0, start)


def test_addresses_and_routes_from_before_the_run_are_kept(lab, node1, roce):
    netdev = node1.ports[0].netdev
    netdev.addresses, netdev.routes = ["10.0.0.99/24"], ["10.8.0.0/16"]
    start = state(lab)
    assert (roce("apply", lab.path, *IP).code, netdev.addresses) == (0, ["10.0.0.99/24", "10.0.0.11/24"])
    assert (roce("rollback", "--yes").code, state(lab)) == (0, start)


def test_steps_are_undone_one_at_a_time_and_a_reboot_brings_none_back(lab, node1, switch, roce):
    start = state(lab)
    roce("apply", lab.path, "--yes")
    assert roce("rollback", "--yes", "--steps", "nic-qos").code == 0
    assert (node1.ports[0].state.pfc, node1.ports[0].state.cm_tos, node1.enabled_units) == (set(), 106, set())
    assert roce("rollback", "--yes", "--steps", "switch-vlan").code == 0
    assert (switch.vlan_of(1, None), switch.ports[1].pfc, switch.startup) == (None, {3}, switch.running_config())
    assert (roce("rollback", "--yes").code, state(lab)) == (0, start)


def test_undoing_a_run_that_a_later_run_stored_says_so(lab, roce):
    first = roce("apply", lab.path, *IP).data["run"]
    roce("apply", lab.path, "--yes", "--steps", "persist")
    assert roce("rollback", first, "--yes").findings == {"not-persistent"}


def test_one_engine_walks_the_steps_while_the_profile_changes_and_undoes_them_all(lab, node1, switch):
    start = state(lab)
    edits = {
        "roce-mode": lambda data: data["hosts"][0]["ports"][0].update(ip="10.0.0.21"),
        "switch-vlan": lambda data: data["switches"][0].update(qos_ports="1-4"),
        "persist": lambda data: data["qos"].update(pfc=[3, 4]),
    }
    with engine_for(lab.profile) as engine:
        for step in catalog.WIZARD_ORDER:
            if step.name in edits:
                engine.sessions.use(edit(lab, edits[step.name]))
                assert apply(engine, "ip", "nic-qos").achieved
            assert apply(engine, step.name).achieved, step.name
        assert (node1.ports[0].netdev.addresses, switch.startup) == (
            ["10.0.0.11/24", "10.0.0.21/24"],
            switch.running_config(),
        )
        assert roll_back(engine, "nic-qos").achieved
        assert apply(engine, "nic-qos").achieved
        assert roll_back(engine).achieved
        assert (state(lab), engine.journal.outcome, engine.profile) == (start, "undone", lab.profile)
