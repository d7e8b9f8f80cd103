import gc
import json
import os
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.resources import files

import pytest

from roce_tui import clock
from roce_tui.cli.lab import commission
from roce_tui.cli.main import main
from roce_tui.profile.load import parse_profile, validate_profile
from roce_tui.simulator.lab import Lab, infiniband_site, standard_site
from tests.commissioning import commission_or_copy
from tests.virtual_time import VirtualClock, keep_streams_in_step

pytest_plugins = ["tests.skips"]


def pytest_configure():
    gc.set_threshold(50_000, 10, 10)  # at Python's own, collecting takes a fifth of a wizard test's time
    # Client and simulator are threads that wake each other all the time, which is slow from one core to another.
    if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, [cores[int(worker.removeprefix("gw")) % len(cores)]])


def pytest_collection_finish():
    gc.freeze()  # modules and test cases last to the end, so no collection need look at them


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """No test sees or changes the user's own runs, ~/.ssh or agent."""
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("ROCE_TUI_HOME", str(tmp_path / "data"))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)


@pytest.fixture(autouse=True)
def no_wait_for_the_disk():
    """Only a power cut could show the difference. A wrong descriptor still fails."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", os.fstat)
        yield


@pytest.fixture(autouse=True)
def virtual_clock(request):
    """Waits cost no real time, unless the test has a real program or another process at the other end."""
    if request.node.get_closest_marker("real_time") or request.node.get_closest_marker("lab"):
        yield None
        return
    with pytest.MonkeyPatch.context() as patch, clock.injected(virtual := VirtualClock()):
        keep_streams_in_step(patch)
        # A simulated switch sends each reply in one piece, so nothing follows a prompt. tests/transport has the others.
        patch.setattr("roce_tui.transport.vt100.SETTLE_SECONDS", 0)
        yield virtual
        virtual.release()


@pytest.fixture
def make_lab(tmp_path):
    """Starts a simulated twin of a profile; by default, of the standard two-host site."""
    with ExitStack() as stack:

        def make(profile=None, hosts=2, **options):
            options.setdefault("seconds", 1)
            return stack.enter_context(Lab(profile or standard_site(hosts), tmp_path / "lab", **options))

        yield make


@pytest.fixture
def lab(make_lab):
    return make_lab()


@pytest.fixture
def commissioned(make_lab, virtual_clock, monkeypatch):
    """As `make_lab`, with every step applied and no run on record."""

    def make(profile=None, **options):
        lab = make_lab(profile, **options)
        if virtual_clock and not monkeypatch._setattr:
            commission_or_copy(lab, repr((profile and profile.as_data(), sorted(options.items()))))
        else:  # what the test has patched may change the result
            commission(lab)
        return lab

    return make


@pytest.fixture
def node1(lab):
    return lab.fabric.hosts["node1"]


@pytest.fixture
def switch(lab):
    return lab.fabric.switches["sw1"]


@pytest.fixture
def example():
    def load(name, hosts=3):
        data = parse_profile((files("roce_tui.profiles") / f"{name}.yaml").read_text(encoding="utf-8")).as_data()
        return validate_profile(data | {"hosts": data["hosts"][:hosts]})

    return load


@pytest.fixture
def subnet(make_lab):
    """Keywords that are not the lab's go into the `infiniband` section."""

    def make(hosts=2, nic="cx6", stack="ofed", **section):
        data = infiniband_site(hosts).as_data()
        data["infiniband"] |= section
        return make_lab(validate_profile(data), nic=nic, stack=stack)

    return make


@dataclass
class Result:
    code: int
    data: dict
    stderr: str

    @property
    def findings(self):
        """The ids of the errors and warnings."""
        return {finding["id"] for finding in self.data["findings"] if finding["severity"] != "info"}

    @property
    def statuses(self):
        return {change["status"] for change in self.data["changes"]}

    @property
    def errors(self):
        return "\n".join(error["message"] for error in self.data["errors"])

    def changes(self, **wanted):
        return [change for change in self.data["changes"] if wanted.items() <= change.items()]


@pytest.fixture
def roce(capsys, virtual_clock):
    """Runs a headless command with --json, as a script would."""

    def run(*words):
        if virtual_clock:
            clock.sleep(1)  # as long as a real process takes to start
        capsys.readouterr()
        code = main([*map(str, words), "--json"])
        printed = capsys.readouterr()
        return Result(code, json.loads(printed.out), printed.err)

    return run
