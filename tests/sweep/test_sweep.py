"""Random sites, conditions and faults: every healthy site passes at the first try, and no faulty one does.

ROCE_TUI_SWEEP=500 runs more of them.
"""

import os
from random import Random

import pytest

from roce_tui.simulator.conditions import CONDITIONS
from roce_tui.simulator.wiring import Plug
from tests.sweep import sites
from tests.sweep.truth import defects

PLATFORMS = ("eos", "nxos", "cumulus", "sonic")
OF_PORTS = (
    *("link-down", "link-slow", "link-errors", "pcie-degraded", "gid-missing", "roce-mode-v1", "mtu-mismatch"),
    *("trust-pcp-untagged", "traffic-unmarked", "pfc-off", "pfc-mismatch", "global-pause", "switch-misclassifies"),
    *("switch-pfc-off", "ecn-off", "dcqcn-off", "cnp-misclassified", "receiver-drops", "switch-drops"),
    *("pause-storm", "bandwidth-low", "incast-collapse", "driver-missing"),
)
OF_LINKS = ("mtu-1500", "no-pfc", "no-ecn", "no-trust", "shutdown", "speed-40", "inert", "drops")


def _break_port(lab, random):
    host = random.randrange(len(lab.profile.hosts))
    position, fault = random.randrange(len(lab.profile.hosts[host].ports)), random.choice(OF_PORTS)
    port = list(lab.fabric.hosts.values())[host].ports[position]
    if port.netdev.addresses:
        lab.break_with([fault], host, position)
    return f"{fault} on {port.host.name} {port.name}"


def _break_plug(lab, plug, what):
    if what == "inert":
        lab.fabric.inert_pfc.add((plug.switch, plug.number))
    elif what == "drops":
        lab.fabric.dropping[plug.switch, plug.number] = 1e-4
    else:
        plug.switch.inject_fault(what, plug.number)
    return f"{what} on {plug.switch.name} {plug.number}"


def _lose_routes(port):
    port.netdev.via.clear()
    return f"no routes on {port.host.name} {port.name}"


def _break(lab, random):
    plugs = [plug for switch in lab.fabric.switches.values() for plug in switch.plugs.values()]
    links = [plug for plug in plugs if isinstance(plug.far, Plug)]
    ports = [port for host in lab.fabric.hosts.values() for port in host.ports]
    routed = [port for port in ports if any(gateway for gateway, _ in port.netdev.via.values())]
    ways = [lambda: _break_port(lab, random)] * 4 + [lambda: _break_plug(lab, random.choice(plugs), "inert")]
    ways += [lambda: _break_plug(lab, random.choice(links), random.choice(OF_LINKS))] * 5 * bool(links)
    ways += [lambda: _lose_routes(random.choice(routed))] * bool(routed)
    with lab.fabric.lock:
        return random.choice(ways)()


@pytest.mark.parametrize("number", range(int(os.environ.get("ROCE_TUI_SWEEP", "18"))))
def test_a_site_passes_exactly_when_it_is_healthy(make_lab, roce, number):
    random, shape = Random(number), sites.SHAPES[number % len(sites.SHAPES)]
    platform = random.choice(PLATFORMS + ("inspur",) * (shape is sites.flat))
    lab = make_lab(shape(platform), nic=random.choice(("cx5", "cx6", "cx7")), stack=random.choice(("ofed", "inbox")))
    conditions = random.sample(sorted(CONDITIONS), random.choice((0, 1, 2, 3, len(CONDITIONS))))
    lab.as_found(conditions)
    fault_count = number // len(sites.SHAPES) % 3
    story = f"{shape.__name__} on {platform} with {conditions}"

    first = roce("apply" if fault_count else "replay", lab.path, "--yes", "--allow", "switch-wide")
    assert (first.code, defects(lab)) == (0, []), (story, first.errors, first.data["findings"], first.data.get("proof"))
    if not fault_count:
        assert (first.data["verdict"], first.findings) == ("lossless", set()), story
        return

    faults = [_break(lab, random) for _ in range(fault_count)]
    wrong, tested = defects(lab), roce("test", lab.path, "--yes")
    story += f", then {faults}: {wrong[:4]}"
    assert (tested.code, tested.data["verdict"] == "lossless") == ((1, False) if wrong else (0, True)), story
    assert not wrong or any(finding["severity"] == "error" for finding in tested.data["findings"]), story
