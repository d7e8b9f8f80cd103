"""`watch` runs for hours, so nothing that it keeps may grow."""

import gc
import tracemalloc
from contextlib import closing

import pytest

from roce_tui.engine.engine import Engine
from roce_tui.simulator.flows import Flow
from roce_tui.steps import driver_check
from roce_tui.traffic import watch
from roce_tui.traffic.counters import CounterPoller
from roce_tui.transport.operator import Operator
from tests.traffic.test_verdicts import port


@pytest.fixture
def held():
    """The bytes that these modules have allocated since tracing began, and not let go."""

    def measure(*modules):
        gc.collect()
        filters = [tracemalloc.Filter(True, f"*/roce_tui/{module}.py") for module in modules]
        return sum(trace.size for trace in tracemalloc.take_snapshot().filter_traces(filters).traces)

    yield measure
    tracemalloc.stop()


def test_a_followed_port_keeps_only_its_latest_readings(lab, held, monkeypatch):
    with closing(Engine(lab.profile, Operator(), "watch")) as engine:
        ports = engine.read_site([driver_check.STEP]).ports[:1]
        poller, sizes = CounterPoller(engine.sessions, engine.site, ports), []
        poller.read()
        monkeypatch.setattr(CounterPoller, "_ask", lambda self, device, places: dict(self.first))
        tracemalloc.start()
        with poller.sampling() as follow:
            follow(ports)
            for _ in range(2):
                for _ in range(200):
                    poller._read_places("node1", poller.places_on("node1"))
                sizes.append(held("traffic/counters"))
    assert sizes[1] - sizes[0] < 4000


def test_watching_a_site_in_turns_finds_the_traffic_and_keeps_no_past(commissioned, held, monkeypatch):
    lab, sizes, titles = commissioned(hosts=3), [], []
    monkeypatch.setattr(watch, "PORTS_EACH_SECOND", 1)
    with lab.fabric.lock:
        lab.fabric.flows.append(Flow(port(lab, 3), port(lab, 2), port(lab, 3).netdev, "10.0.0.12", 106, 1, 4096))

    def on_frame(frame):
        titles.append(frame.title)
        if frame.elapsed in (5, 25):
            sizes.append(held("traffic/watching", "traffic/live", "runs/transcript"))

    with closing(Engine(lab.profile, Operator(), "watch")) as engine:
        tracemalloc.start()
        watch.watch(engine, on_frame, 25)
    assert titles[-1] == "node3 ens1np0 → node2 ens1np0"
    assert sizes[1] - sizes[0] < 10_000
