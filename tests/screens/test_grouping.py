"""Gathering devices must never hide one that differs or failed, nor a command that it will be sent."""

import io
import random

import pytest
from rich.console import Console

from roce_tui.cli import text_output
from roce_tui.display.device_filter import matching
from roce_tui.display.device_groups import Overview, SettingRow
from roce_tui.engine.changes import Change
from roce_tui.errors import DeviceError, Unreachable
from roce_tui.findings.finding import Finding
from roce_tui.model.command import Command
from roce_tui.model.fact import UNREAD, known
from roce_tui.model.setting import Setting
from roce_tui.screens.pages.step_rows import Contents
from roce_tui.text.summarize import fold_findings, fold_lines

NAMES = [f"gpu{number:02}" for number in range(1, 21)]


def row(device, name="mtu", observed=1500, wanted=9000, port="eth0", status="planned", stdin=""):
    setting = Setting(device, name, UNREAD if observed is None else known(observed), wanted, port=port, subject=port)
    setting.is_port_specific = name == "address"
    commands = [Command(("set", port, name, str(wanted)), stdin)]
    change = None if observed == wanted else Change(setting, observed, wanted, status, commands)
    return SettingRow.of(setting.summary(), change)


def site(**odd):
    """Twenty hosts, of which gpu07 is given these values."""
    return [row(name, **(odd if name == "gpu07" else {})) for name in NAMES]


def drawn(items):
    console = Console(file=io.StringIO(), width=200)
    for item in items:
        console.print(item.view)
    return console.file.getvalue()


def names(overview):
    return [[device.name for device in group] for group in overview.groups()]


def test_own_addresses_and_port_names_do_not_set_a_host_apart():
    rows = [row(name, "address", "none", f"10.0.0.{at}/24", f"ens{at}np0") for at, name in enumerate(NAMES)]
    assert names(Overview(rows)) == [NAMES]
    assert "the others likewise" in drawn(Contents(rows).in_groups(None))


@pytest.mark.parametrize(
    "odd",
    [
        {"observed": 4200},
        {"observed": None},
        {"wanted": 4200},
        {"status": "failed"},
        {"stdin": "x"},
    ],
    ids=str,
)
def test_a_host_that_differs_in_anything_comes_first_and_alone(odd):
    overview = Overview(site(**odd))
    assert names(overview) == [["gpu07"], [name for name in NAMES if name != "gpu07"]]
    assert matching(overview.devices.values(), "odd") == ["gpu07"]


def test_a_host_that_is_done_before_the_others_is_apart_but_not_odd():
    overview = Overview(site(observed=9000))
    assert names(overview)[1] == ["gpu07"]
    assert matching(overview.devices.values(), "odd") == []
    assert matching(Overview(site(observed=4200, wanted=4200)).devices.values(), "odd") == ["gpu07"]


def test_a_version_is_not_taken_for_an_address_and_a_prefix_counts():
    for name, usual, odd in (("stack", "5.8.3.0", "5.8.1.1"), ("address", "10.0.0.1/24", "10.0.0.7/16")):
        values = {host: odd if host == "gpu07" else usual for host in NAMES}
        assert names(Overview([row(host, name, value, value) for host, value in values.items()]))[0] == ["gpu07"]


def test_one_odd_port_among_many_is_named():
    ports = [(name, f"eth{at}") for name in NAMES for at in range(8)]
    rows = [row(name, observed=1500 if (name, port) == ("gpu07", "eth5") else 9000, port=port) for name, port in ports]
    first, _, rest = drawn(Contents(rows).in_groups(None)).partition("gpu[01-06,08-20]")
    assert first.split()[:5] == ["Setting", "Observed", "Wanted", "≠", "gpu07"]
    assert "$ set eth5 mtu 9000" in first
    assert "most have 9000" in first
    assert "eth[0-7]" in rest


@pytest.mark.parametrize("seed", range(30))
def test_every_kind_of_command_and_every_failure_is_in_the_overview(seed):
    chance = random.Random(seed)
    rows = [
        row(name, setting, *chance.choices([(1, 2), (2, 2), (3, 2), (1, chance.randrange(4, 99))], weights)[0])
        for setting, share, weights in (("a", 1, (9, 1, 1, 1)), ("b", 1, (1, 1, 1, 1)), ("c", 0.1, (1, 0, 0, 1)))
        for name in NAMES
        if chance.random() < share
    ]
    broken, faulty = chance.sample(NAMES, 2)
    rows.append(row(broken, "d", status="failed"))
    finding = Finding("link-down", "error", faulty, "eth0", "The link is down.", (), "")
    contents = Contents(rows, [finding], [Unreachable("gpu99", "no answer")])
    changes = [each.change for each in rows if each.change]
    for text in (drawn(contents.in_groups(None)), "\n".join(text_output.changes(changes)) + "\n"):
        shown = {line.strip() for line in text.splitlines()}
        assert {f"$ {change.commands[0]}" for change in changes if change.status == "planned"} <= shown
    assert {group[0] for group in names(contents.overview)[:3]} == {broken, faulty, "gpu99"}


def test_of_many_parameters_the_one_that_differs_is_named():
    values = {name: f"rpg_gd=11, rpg_min_rate={9 if name == 'gpu07' else 1}" for name in NAMES}
    rows = [row(name, "parameters", value, value) for name, value in values.items()]
    assert "most have rpg_min_rate=1" in drawn(Contents(rows).in_groups(None))


def test_an_opened_host_shows_its_own_commands():
    contents = Contents([row(name, "address", "none", f"10.0.0.{at}") for at, name in enumerate(NAMES, 1)])
    assert "10.0.0.13" not in drawn(contents.in_groups(None))
    assert "$ set eth0 address 10.0.0.13" in drawn(contents.in_full(["gpu13"]))


def test_a_host_with_a_warning_is_not_shown_as_simply_right():
    warning = Finding("pcie-degraded", "warning", "gpu07", "eth0", "The slot is narrow.", (), "")
    text = drawn(Contents([row(name, observed=9000) for name in NAMES], [warning]).in_groups(None))
    assert "! gpu07  as wanted, 1 note" in text


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("GPU07", ["gpu07"]),
        ("gpu[1-2,20]", ["gpu01", "gpu02", "gpu20"]),
        ("gpu01， gpu03", ["gpu01", "gpu03"]),
        ("*9", ["gpu09", "gpu19"]),
        ("4200", ["gpu07"]),
        ("failed", ["gpu03"]),
        ("gpu[1-5] odd", ["gpu03"]),
        ("gpu[5-1]", []),
        ("(", []),
    ],
)
def test_filters(typed, found):
    overview = Overview(site(observed=4200), errors=[DeviceError("gpu03", "sudo refused")])
    assert matching(overview.devices.values(), typed) == found


def test_lines_fold_but_an_odd_number_stands_apart():
    lines = [f"{name}: MTU is {1500 if name == 'gpu07' else 9000}" for name in NAMES]
    assert fold_lines(lines) == ["gpu[01-06,08-20]: MTU is 9000", "gpu07: MTU is 1500"]
    assert fold_lines(lines[:3]) == lines[:3]


def test_a_folded_fix_is_one_hosts_own_command():
    found = [Finding("gid-missing", "error", n, "eth0", "No GID.", (), f"Add 10.0.0.{n[3:]}.") for n in NAMES]
    (shared,) = fold_findings(found)
    assert shared.devices == NAMES
    assert shared.finding.fix == "Add 10.0.0.01. (for gpu01 eth0; the others likewise)"
