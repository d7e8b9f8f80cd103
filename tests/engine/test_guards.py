from functools import partial

import pytest

from roce_tui import clock
from roce_tui.engine.sessions import Sessions
from roce_tui.simulator.model import Netdev
from tests.engine.support import edit, on, record, refuse, state, swallow

USER = (4242, "nccl-job")
QOS = ("--yes", "--steps", "nic-qos")


def log_in_through_the_port(host):
    host.ports[0].netdev.addresses.append("172.16.0.5/24")
    host.session = ("172.16.0.1", "172.16.0.5")


def mount_through_the_port(host):
    host.ports[0].netdev.addresses.append("172.16.0.5/24")
    host.mounts.append("filer:/data /data nfs4 rw,addr=172.16.0.9 0 0")


def log_in_through_a_vlan(host):
    host.netdevs["mgmt"] = Netdev("mgmt", "02:00:00:00:00:99", addresses=["172.16.0.5/24"], parent="ens1np0", vlan=9)
    host.session = ("198.51.100.1", "172.16.0.5")


LIFELINES = [log_in_through_the_port, mount_through_the_port, log_in_through_a_vlan]


@pytest.mark.parametrize("lifeline", LIFELINES)
def test_a_timed_undo_is_armed_first_and_cancelled_only_after_a_new_login(lab, node1, roce, lifeline):
    lifeline(node1)
    events, server = record(node1), lab.servers["node1"]
    serve = server.serve
    server.serve = lambda *arguments: (events.append("login"), serve(*arguments))
    assert roce("apply", lab.path, *QOS).code == 0
    marks = ("login", "systemd-run --quiet", "mlnx_qos -i ens1np0 -f", "systemctl stop")
    order = [mark for event in events for mark in marks if event.startswith(mark)]
    assert order == [*marks[:3], "login", marks[3]]
    assert (node1.ports[0].state.pfc, node1.timers, [p for p in node1.files if p.startswith("/run")]) == ({3}, {}, [])


@pytest.mark.parametrize("lifeline", LIFELINES)
def test_without_a_timer_the_change_needs_lock_out(lab, node1, roce, lifeline):
    lifeline(node1)
    node1.missing_tools.add("systemd-run")
    start = state(lab)
    result = roce("apply", lab.path, *QOS)
    assert (result.code, "--allow lock-out" in result.errors, state(lab)) == (2, True, start)
    assert roce("apply", lab.path, *QOS, "--allow", "lock-out").code == 0


def test_a_host_that_is_locked_out_undoes_the_change_itself(lab, node1, roce):
    log_in_through_the_port(node1)
    node1.is_reachable = lambda: not node1.ports[0].state.pfc
    start = state(lab)
    result = roce("apply", lab.path, *QOS, "--limit", "node1")
    assert (result.code, result.statuses, state(lab)) == (1, {"undone"}, start)


def test_a_timed_undo_does_not_fire_on_a_link_that_is_slow_to_return(lab, node1, roce):
    log_in_through_the_port(node1)
    port = node1.ports[0]
    # The host has the whole batch before it begins, and so finishes it in the dark.
    node1.is_reachable = lambda: port.carrier or "vendor" in port.state.algorithm
    lab.as_found(["slow-link-up"])
    start = clock.now()
    result = roce("apply", lab.path, *QOS, "--limit", "node1")
    assert (result.code, result.statuses, port.state.pfc, node1.timers) == (0, {"verified"}, {3}, {})
    assert clock.now() - start >= 90


@pytest.mark.parametrize(("keys", "seconds"), [({}, 270), ({"undo_after": 20}, 20), ({"link_wait": 30}, 120)])
def test_a_timed_undo_allows_for_the_link_unless_only_its_own_delay_is_stated(lab, node1, roce, keys, seconds):
    log_in_through_the_port(node1)
    edit(lab, **keys)
    sent = record(node1)
    assert roce("apply", lab.path, *QOS, "--limit", "node1").code == 0
    assert any(f"--on-active={seconds} " in line for line in sent)


def test_nothing_is_sent_if_the_timer_cannot_be_armed(lab, node1, roce):
    log_in_through_the_port(node1)
    refuse(node1, "systemd-run --quiet")
    start = state(lab)
    assert (roce("apply", lab.path, *QOS, "--limit", "node1").code, state(lab)) == (1, start)


def test_a_dead_runs_timer_cannot_take_back_what_the_next_run_verifies(lab, node1, roce):
    node1.files["/run/undo.sh"] = "ip link set dev ens1np0 mtu 1500\n"
    node1.timers["roce-tui-undo-dead"] = clock.now() + 90, "/run/undo.sh"
    assert roce("apply", lab.path, "--yes", "--steps", "ip").code == 0
    assert (node1.timers, node1.ports[0].netdev.mtu) == ({}, 9000)


def test_a_port_that_leads_to_other_devices_is_protected(lab, node1, roce, monkeypatch):
    # The simulator forwards no connection, so the jump itself is stood in for.
    node1.ports[0].netdev.addresses.append("172.16.0.5/24")
    monkeypatch.setattr(Sessions, "jump_hosts", lambda _: {"node1": {"node2": "172.16.0.6"}})
    result = roce("plan", lab.path, "--steps", "nic-qos")
    assert [change["timed_undo"] for change in result.changes(setting="pfc")] == [True, False]


def test_an_address_whose_subnet_would_capture_the_session_is_protected(lab, node1, roce):
    node1.session = ("10.0.0.200", node1.session[1])
    result = roce("plan", lab.path, "--steps", "ip")
    assert [change["timed_undo"] for change in result.changes(setting="address")] == [True, False]


def manage_the_switch_in_band(lab):
    lab.fabric.switches["sw1"].blocks["interface vlan 1"] = {"ip address": "127.0.0.1/8"}


@pytest.mark.parametrize("limit", [(), ("--limit", "sw1")])
@pytest.mark.parametrize(
    ("arrange", "consent"),
    [
        (lambda lab: log_in_through_the_port(lab.fabric.hosts["node2"]), "lock-out"),
        (manage_the_switch_in_band, "lock-out"),
        (lambda lab: lab.fabric.hosts["node2"].ports[0].users.append(USER), "busy"),
    ],
)
def test_a_switch_port_that_carries_something_needs_consent(lab, roce, arrange, consent, limit):
    arrange(lab)
    start, words = state(lab), ("apply", lab.path, "--yes", "--steps", "switch-vlan", *limit)
    result = roce(*words)
    assert (result.code, f"--allow {consent})" in result.errors, state(lab)) == (2, True, start)
    assert roce(*words, "--allow", consent).code == 0


def test_the_switch_port_of_a_host_that_cannot_be_read_counts_as_busy(lab, node1, roce):
    node1.is_reachable = lambda: False
    start = state(lab)
    result = roce("apply", lab.path, "--yes", "--limit", "sw1")
    assert (result.code, "node1 could not be read" in result.errors, state(lab)) == (2, True, start)


def test_hosts_are_not_moved_onto_a_switch_that_cannot_be_reached(lab, roce):
    lab.servers["sw1"].close()
    start = state(lab)
    assert (roce("apply", lab.path, "--yes", "--allow", "all").code, state(lab)) == (3, start)


def test_a_busy_port_needs_consent_to_change_and_to_undo(lab, node1, roce):
    node1.ports[0].users.append(USER)
    start = state(lab)
    result = roce("apply", lab.path, "--yes")
    assert (result.code, "nccl-job (pid 4242)" in result.errors, state(lab)) == (2, True, start)
    assert (roce("apply", lab.path, "--yes", "--allow", "busy").code, node1.ports[0].state.cm_tos) == (0, 106)
    assert (roce("rollback", "--yes").code, node1.ports[0].state.cm_tos) == (2, 106)
    assert (roce("rollback", "--yes", "--allow", "busy").code, state(lab)) == (0, start)


def test_marking_on_a_busy_port_waits_for_pfc_at_both_ends(lab, node1, roce):
    port = node1.ports[0]
    port.users.append(USER)
    run = partial(roce, "apply", lab.path, "--yes", "--allow", "busy", "--steps")
    for words in (["roce-mode"], ["nic-qos,roce-mode"], ["roce-mode", "--limit", "node1"]):
        result = run(*words)
        assert (result.code, result.changes(device="node1", setting="cm-tos")[0]["status"]) == (1, "deferred")
        assert (port.state.cm_tos, port.state.forced_class) == (0, None)
    assert (run("switch-qos,roce-mode").code, port.state.cm_tos) == (0, 106)


def test_a_busy_port_is_not_marked_when_pfc_does_not_take(lab, node1, roce):
    node1.ports[0].users.append(USER)
    swallow(node1, "mlnx_qos -i ens1np0 -f")
    assert (roce("apply", lab.path, "--yes", "--allow", "busy").code, node1.ports[0].state.cm_tos) == (1, 0)


@pytest.mark.parametrize("missing", [set(), {"arping"}])
def test_an_address_that_answers_is_not_taken(lab, node1, roce, missing):
    lab.fabric.strangers.add("10.0.0.11")
    node1.missing_tools |= missing
    result = roce("apply", lab.path, "--yes", "--allow", "all", "--steps", "ip")
    assert (result.code, node1.ports[0].netdev.addresses) == (1, [])
    assert "another machine answers" in result.changes(device="node1", setting="address")[0]["detail"]


def test_the_probe_waits_for_a_link_that_was_down(lab, node1, roce):
    port = node1.ports[0]
    port.netdev.up = False
    start = state(lab)
    lab.fabric.strangers.add("10.0.0.11")
    on(node1, "ens1np0 up", lambda: setattr(port, "dark_until", clock.now() + 0.5))
    assert (roce("apply", lab.path, "--yes", "--steps", "ip").code, port.netdev.addresses) == (1, [])
    assert (roce("rollback", "--yes").code, state(lab)) == (0, start)


def test_an_address_that_another_host_of_the_site_holds_is_not_taken(lab, node1, roce):
    lab.fabric.hosts["node2"].ports[0].netdev.addresses.append("10.0.0.11/24")
    start = state(lab)
    assert (roce("apply", lab.path, "--yes", "--steps", "ip").code, state(lab)["node1"]) == (1, start["node1"])
