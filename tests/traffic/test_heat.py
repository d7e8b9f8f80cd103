"""From pairs' rates to the slow port and the heat map, with no device."""

import random
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from rich.cells import cell_len

from roce_tui.display.heat_map import heat_lines
from roce_tui.traffic.verdict.fault_isolation import FaultIsolation, is_low
from roce_tui.traffic.verdict.heat_map import figure, heat_map


@dataclass(frozen=True)
class Port:
    device: str
    label: str

    @property
    def title(self):
        return f"{self.device} {self.label}"


def pair(sender, receiver, speeds):
    gbps = min(speeds.get(sender, 99), speeds.get(receiver, 99))
    return SimpleNamespace(
        senders=[sender],
        receiver=receiver,
        flows=[SimpleNamespace(gbps=gbps, measured=[gbps], rates=[gbps])],
        gbps=gbps,
        expected_gbps=100,
        worked=gbps > 0,
        superseded=False,
        title=f"{sender.title} → {receiver.title}",
    )


def run_rings(rings, speeds):
    runs = [pair(*ends, speeds) for ring in rings for ends in zip(ring, ring[1:] + ring[:1], strict=True)]
    retests = FaultIsolation(runs, 90).retests([port for ring in rings for port in ring], lambda port: [port.label])
    return runs + [pair(*ends, speeds) for ends in retests]


def site_map(hosts=64, rails=8, speeds=None, name="gpu{:03}", rail="rail{}"):
    """`speeds` is by host and rail, both counted from 1."""
    rings = [[Port(name.format(n), rail.format(r)) for n in range(1, hosts + 1)] for r in range(1, rails + 1)]
    runs = run_rings(rings, {rings[r - 1][n - 1]: gbps for (n, r), gbps in (speeds or {}).items()})
    listed = {ports[0].device: [(port.label, port.label, port) for port in ports] for ports in zip(*rings, strict=True)}
    return heat_map(listed, FaultIsolation(runs, 90), ())


def text_of(heat, width):
    return ["".join(text for text, _ in line).rstrip() for line in heat_lines(heat, width)]


@pytest.mark.parametrize("seed", range(30))
def test_the_slow_ports_are_named_and_no_other(seed):
    pick = random.Random(seed)
    ring = [Port(f"node{n}", "p") for n in range(pick.randint(8, 40))]
    speeds = {port: pick.uniform(10, 89.9) for port in pick.sample(ring, pick.randint(1, len(ring) // 4))}
    runs = run_rings([ring], speeds)
    isolation = FaultIsolation(runs, 90)
    found = [f for run in runs if is_low(run, 90) for f in isolation.findings(run, lambda port: "sw1", "")]
    assert {f.device for f in found} == {port.device for port in speeds}
    assert all("slow port" in f.summary for f in found)


def test_a_pair_that_is_slow_only_together_blames_the_way_between():
    ring = [Port(f"node{n}", "p") for n in range(6)]
    runs = run_rings([ring], {})
    runs.append(slow := pair(ring[0], ring[3], {ring[0]: 40}))
    (found,) = FaultIsolation(runs, 90).findings(slow, lambda port: "sw1", "")
    assert "slow port" not in found.summary
    assert "links between their switches" in found.fix


def test_hosts_that_are_alike_share_a_row_and_the_odd_ones_come_first():
    heat = site_map(speeds={(7, 3): 89.99, (20, 1): 0, (33, 8): 93, (34, 8): 92})
    rows = {row.device: [figure(cell) for cell in row.cells] for row in heat.folded()}
    assert list(rows) == ["gpu007", "gpu020", "gpu[033-034]", "gpu[001-006,008-019,021-032,035-064]"]
    assert (rows["gpu007"][2], rows["gpu020"][0], rows["gpu[033-034]"][7]) == ("89!", "x", "92~")
    lines = text_of(heat, 100)
    assert "rail3 ······!· ········" in "\n".join(lines)
    assert "~ below the others, ! below 90%, x no transfer" in lines


@pytest.mark.parametrize("width", [56, 76, 130])
@pytest.mark.parametrize("names", [{}, {"name": "机房甲-rack-twelve-gpu{}", "rail": "compute-fabric-{}"}])
@pytest.mark.parametrize("rails", [1, 8])
def test_no_line_is_wider_than_its_room(width, names, rails):
    heat = site_map(256, rails, {(7, 1): 50, (20, 1): 0, (33, 1): 93}, **names)
    assert max(map(cell_len, text_of(heat, width))) <= width
