"""Opening the hosts' firewalls for one test."""

import re
import shlex
from contextlib import suppress

import pytest

from roce_tui import clock
from roce_tui.linux import firewalls
from roce_tui.model.command import Reply
from roce_tui.runs.journal import Journal
from roce_tui.simulator.programs import run
from roce_tui.traffic.run import firewall
from tests.engine.support import behave, engine_for, lone_host, record, refuse, state, swallow

TCP = range(18515, 18531)
# By firewall, a word of the command that adds a rule, and of the one that deletes it.
WORDS = {
    "firewalld": ("--add-rich", "--remove-rich"),
    "ufw": ("-I INPUT", "-D INPUT"),
    "nftables": ("insert", "delete"),
}
each_firewall = pytest.mark.parametrize("kind", WORDS)


@pytest.fixture
def behind(make_lab):
    def make(kind, profile=None):
        lab = make_lab(profile or lone_host())
        host = lab.fabric.hosts["node1"]
        host.services.firewall = kind
        return lab, host

    return make


def opening(engine, seconds=60):
    return firewall.opened(engine, engine.read_site([]).interfaces, TCP, seconds)


def admitted(host):
    return [number for number in range(18514, 18532) if host.services.admits_tcp(number)]


def leave_open(lab, host, kind):
    with engine_for(lab.profile, "firewall") as engine, opening(engine):
        refuse(host, WORDS[kind][1])
    behave(host)
    assert admitted(host) == list(TCP)


@each_firewall
def test_the_tests_ports_are_open_while_it_runs_and_journalled(behind, kind):
    lab, host = behind(kind)
    start = state(lab)
    with engine_for(lab.profile, "firewall") as engine:
        with suppress(KeyboardInterrupt), opening(engine, 600) as findings:
            clock.sleep(600)
            assert (findings, admitted(host), host.services.admits("udp", 4791)) == ([], list(TCP), False)
            assert [entry.status for entry in engine.journal.entries] == ["verified"]
            raise KeyboardInterrupt
        assert [entry.status for entry in engine.journal.entries] == ["undone"]
    assert (admitted(host), host.timers, state(lab)) == ([], {}, start)


@each_firewall
def test_soft_roce_also_needs_its_udp_port(behind, kind):
    lab, host = behind(kind, lone_host([{"interface": "ens4", "adapter": "rxe"}]))
    with engine_for(lab.profile, "firewall") as engine, opening(engine):
        assert host.services.admits("udp", 4791)


@each_firewall
def test_a_rule_that_is_left_behind_expires(behind, kind):
    lab, host = behind(kind)
    leave_open(lab, host, kind)
    clock.sleep(60 + firewall.MARGIN_SECONDS + 1)
    assert admitted(host) == []


@each_firewall
def test_a_rollback_removes_a_rule_that_is_left_behind(behind, roce, kind):
    lab, host = behind(kind)
    start = state(lab)
    leave_open(lab, host, kind)
    result = roce("rollback", "--yes")
    assert (result.code, result.statuses, admitted(host), host.timers, state(lab)) == (0, {"undone"}, [], {}, start)


@each_firewall
def test_the_next_test_renews_a_rule_that_is_left_behind(behind, kind):
    lab, host = behind(kind)
    leave_open(lab, host, kind)
    with engine_for(lab.profile, "firewall") as engine:
        with opening(engine, 600):
            clock.sleep(600)
            assert admitted(host) == list(TCP)
        assert (admitted(host), [Journal.load(run.id).in_effect for run in engine.history.runs]) == ([], [[], []])


@each_firewall
def test_without_consent_the_finding_gives_a_command_that_works(behind, kind):
    lab, host = behind(kind)
    with engine_for(lab.profile) as engine:
        with opening(engine) as (finding,):
            assert (finding.id, finding.device, admitted(host)) == ("firewall-blocks", "node1", [])
            assert re.match(f"{kind} does not admit TCP 18515-18530", finding.summary)
        for line in finding.fix.partition("with: ")[2].split(" ; "):
            run(host, shlex.split(line))
        with opening(engine) as findings:
            assert findings == []
    assert admitted(host) == list(TCP), "the rule is the user's own"


@each_firewall
@pytest.mark.parametrize("spoil", [refuse, swallow])
def test_a_rule_that_does_not_take_is_a_finding(behind, kind, spoil):
    lab, host = behind(kind)
    spoil(host, WORDS[kind][0])
    with engine_for(lab.profile, "firewall") as engine, opening(engine) as findings:
        assert [finding.id for finding in findings] == ["firewall-blocks"]
    assert host.timers == {}


def test_a_port_is_opened_only_to_the_networks_that_can_reach_it(behind):
    networks = [{"name": f"n{n}", "subnet": f"10.{n}.0.0/24"} for n in range(3)]
    for n in (0, 1):
        networks[n]["gateway"] = f"10.{n}.0.1"
    ports = [{"interface": f"ens{n}", "network": f"n{n}", "ip": f"10.{n}.0.11"} for n in range(3)]
    lab, host = behind("ufw", lone_host(ports, networks=networks))
    with engine_for(lab.profile, "firewall") as engine, opening(engine):
        opened = {re.match(r"-i ens(\d) -s 10\.(\d)", rule.text).groups() for rule in host.services.rules}
    assert opened == {("0", "0"), ("0", "1"), ("1", "0"), ("1", "1"), ("2", "2")}


def test_no_rule_is_added_that_could_not_expire(behind):
    lab, host = behind("ufw")
    host.missing_tools.add("systemd-run")
    with engine_for(lab.profile, "firewall") as engine, opening(engine) as (finding,):
        assert ("no systemd-run" in finding.evidence[0], admitted(host)) == (True, [])


def test_a_host_with_no_firewall_is_asked_nothing(behind):
    lab, _ = behind(None)
    with engine_for(lab.profile) as engine, opening(engine) as findings:
        assert (findings, engine.journal) == ([], None)


def test_on_infiniband_the_management_address_is_opened_to_the_other_hosts(behind):
    lab, host = behind("ufw")
    sent = record(host)
    with engine_for(lab.profile, "firewall") as engine:
        engine.read_site([])
        with firewall.opened_between(engine, {"node1": host.session[1]}, TCP, 60):
            assert admitted(host) == list(TCP)
    assert [line for line in sent if "-I INPUT -i eno1 -s 192.0.2.0/24 -p tcp" in line]


ZONES = """\
public (active)
  target: default
  interfaces: ens1 ens2
  sources:
  ports: 80/tcp {ports}
  rich rules:

storage (active)
  target: {target}
  interfaces: ens3
  sources: 10.8.0.0/16 ipset:friends
  ports:
  rich rules:
"""


@pytest.mark.parametrize(
    ("netdev", "source", "ports", "target", "closed"),
    [
        ("ens2", "10.0.0.0/24", "", "ACCEPT", ["public"]),
        ("ens2", "10.0.0.0/24", "18515/tcp 18000-19000/udp", "ACCEPT", ["public"]),
        ("ens2", "10.0.0.0/24", "18000-19000/tcp", "ACCEPT", []),
        ("ens3", "10.0.0.0/24", "", "ACCEPT", []),
        ("ens3", "10.0.0.0/24", "", "DROP", ["storage"]),
        ("ens2", "10.8.1.0/24", "", "DROP", ["storage"]),
    ],
)
def test_firewalld_gets_the_rule_in_the_zone_that_the_packets_meet(netdev, source, ports, target, closed):
    def ask(command):
        outputs = {"systemctl": "active\n", "firewall-cmd": ZONES.format(ports=ports, target=target)}
        return Reply(command, 0 if command.argv[0] in outputs else 127, outputs.get(command.argv[0], ""))

    needed = firewalls.read_needed([firewalls.FirewallRule(netdev, source, "tcp", "18515-18530")], ask)
    assert [found.place for found in needed] == closed


def test_a_firewall_in_lockdown_is_a_finding_with_its_own_words(behind):
    lab, host = behind("firewalld")
    host.services.firewall_locked = True
    with engine_for(lab.profile, "firewall") as engine, opening(engine) as (finding,):
        assert (finding.id, "lockdown is enabled" in finding.evidence[0]) == ("firewall-blocks", True)
