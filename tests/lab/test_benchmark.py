"""The benchmark's harness, on two real OpenSSH servers. Counts are asserted, and never times."""

import os
import subprocess
from pathlib import Path

import pytest

from benchmarks import baselines, round_trips
from benchmarks.apply import product_run
from benchmarks.product import site
from benchmarks.servers import require_isolation, serving
from benchmarks.usage import Invalid
from tests.transport.openssh import SSHD, require

pytestmark = pytest.mark.lab


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    require(SSHD.exists() and os.geteuid() == 0, "needs root and OpenSSH's server")
    with serving(site(2, 1), tmp_path_factory.mktemp("servers")) as servers:
        yield servers


@pytest.fixture(scope="module")
def sent(servers):
    return product_run(servers)[1]


def on_first_host(servers, line):
    servers.profile()
    argv = ["ssh", "-F", baselines.ssh_config(servers), "node1", line]
    return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def test_the_floor_sends_what_the_product_sent(servers, sent):
    baselines.run(baselines.bare_ssh, servers, sent)
    for number, host in enumerate(servers.hosts, 2):
        lines = list(map(str, host.calls))
        assert len(lines) == len(sent[host.name]) > 50
        assert lines.count(f"ip addr add 10.1.0.{number}/16 dev ens1np0") == 1
        assert lines.count("printf %s '106\n' | tee /sys/class/infiniband/mlx5_0/tc/1/traffic_class") == 1


def test_a_baseline_that_leaves_a_command_out_gives_no_figure(servers, sent):
    def lazy(servers, sent):
        kept = [call for call in sent["node2"] if call.argv[0] != "ofed_info"]
        return baselines.bare_ssh(servers, {**sent, "node2": kept})

    with pytest.raises(Invalid, match="node2 ran"):
        baselines.run(lazy, servers, sent)


def test_a_command_that_was_not_recorded_spoils_the_run(servers):
    with pytest.raises(Invalid, match="no recorded answer to `ip -V`"), servers.from_factory():
        on_first_host(servers, "ip -V")


def test_a_host_sees_nothing_of_this_machine_but_its_libraries(servers):
    seen = on_first_host(servers, "echo /sys /sys/* /usr/* /run/*; [ -w /etc -o -w /usr/lib ] || echo read-only").stdout
    assert seen == "/sys /sys/* /usr/bin /usr/lib /usr/lib64 /usr/real /run/sshd\nread-only\n"
    with pytest.raises(Invalid, match="shares this machine's"):
        require_isolation(Path("/proc/self"))


def test_round_trips_are_counted_apart_from_the_login(servers):
    login, shell = round_trips.count(servers)
    assert login >= 4  # key exchange, authentication, channel and shell
    assert 2 <= shell < len(servers.hosts[0].calls) / 5  # it must read before it writes, and it sends batches
