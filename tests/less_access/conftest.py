import shlex
from pathlib import Path

import pytest

from roce_tui.cli.lab import configure_others_switches
from roce_tui.simulator.lab import standard_site
from roce_tui.switches import registry
from tests.engine.support import edit
from tests.switches.sites import changed

DRIVEN = sorted(registry.DRIVEN)
CONFIRMED = ("--yes", "--allow", "unverified,stress")


def site_with(access, platform, hosts=3):
    return changed(hosts, platform, lambda data: data["switches"][0].update(access=access))


@pytest.fixture
def twin(make_lab):
    """As `roce-tui lab --from` serves it: the switch starts configured."""

    def make(access, platform="eos", hosts=3):
        lab = make_lab(site_with(access, platform, hosts))
        configure_others_switches(lab)
        return lab

    return make


@pytest.fixture
def without_login(make_lab):
    """A new switch, of which the profile does not even have the address."""

    def make(platform, hosts=3):
        lab = make_lab(standard_site(hosts, platform))
        switch = {key: value for key, value in lab.profile.as_data()["switches"][0].items() if key != "address"}
        edit(lab, switches=[switch | {"access": "none", "login": None}])
        return lab

    return make


def paste(lab, path):
    """As the network team does, at the switch itself. A rejected line raises."""
    switch = lab.fabric.switches["sw1"]
    lines = [line for line in Path(path).read_text().splitlines() if not line.startswith(("!", "#"))]
    with lab.fabric.lock:
        cli = None if switch.linux_prompt else switch.cli()
        for line in (line for line in lines if line != "nv config diff"):
            cli.run(line) if cli else switch.execute(shlex.split(line.removeprefix("sudo ")), "")


def undo_of(path):
    return Path(path).with_suffix(".undo.txt")


def points(result):
    return {point["id"]: point for point in result.data["open_points"]}
