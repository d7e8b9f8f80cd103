"""What is left to do, and what a site accepts, through the commands and their report."""

import json
from pathlib import Path

import pytest

from roce_tui.cli.lab import commission
from roce_tui.cli.main import main
from roce_tui.runs.journal import Journal
from roce_tui.simulator.lab import standard_site
from tests.engine.support import edit
from tests.report.records import add_result, finding, trial

RISER = {"finding": "pcie-degraded", "device": "node2", "reason": "riser <on> order"}


def points(data, id=None):
    return [(point["id"], point["device"]) for point in data["open_points"] if id in (None, point["id"])]


def unsaved_switch(make_lab):
    lab = make_lab()
    edit(lab, lambda data: data["switches"][0].pop("save_command"))
    return lab


@pytest.mark.parametrize("words", [["runs"], ["validate", "missing.yaml"], ["report"], ["check", "--no-such-flag"]])
def test_the_list_is_there_also_when_it_is_empty(roce, words):
    assert roce(*words).data["open_points"] == []


def test_an_unsaved_switch_is_in_the_terminal_the_headline_and_every_format(make_lab, roce, report, capsys):
    lab = unsaved_switch(make_lab)
    result = roce("replay", lab.path, "--yes")
    assert result.code == 0
    assert points(result.data, "not-persistent") == [("not-persistent", "sw1")]
    assert result.data["headline"].endswith(f"; {len(result.data['open_points'])} open points")
    # The traffic has shown that the MTU and the DSCP map are in place, which leaves the queues' weights.
    (by_hand,) = [point["summary"] for point in result.data["open_points"] if point["id"] == "switch-needs-input"]
    assert "weights" in by_hand

    made = report(Journal.load(result.data["run"]))
    assert made.json["headline"] == result.data["headline"]
    assert sorted(points(made.json), key=str) == sorted(points(result.data), key=str)
    assert "a reboot would lose them: sw1" in made.source["html"].partition("<nav>")[0]
    assert made.says("its save command is not known")
    assert "not-persistent sw1" in made.cases("skipped") and not made.cases("failure")
    assert "重启后会丢失：sw1" in report(Journal.load(result.data["run"]), "zh").source["html"].partition("<nav>")[0]
    assert roce("report").data["open_points"] == made.json["open_points"]

    assert main(["check", str(lab.path)]) == 0
    assert "open point sw1: The switch's configuration is not saved" in capsys.readouterr().out


def test_a_step_that_was_left_out_stays_open_until_it_is_done(make_lab, roce):
    lab = make_lab(profile=standard_site(2, "eos"))
    partly = roce("apply", lab.path, "--yes", "--steps", "ip")
    assert points(partly.data) == [("not-persistent", "node1"), ("not-persistent", "node2")]
    assert roce("report").data["open_points"] == partly.data["open_points"]
    assert roce("apply", lab.path, "--yes", "--allow", "all").data["open_points"] == []
    assert roce("report").data["open_points"] == []
    edit(lab, persist=False)
    assert points(roce("check", lab.path).data) == [("not-persistent", None)]


def test_what_is_to_be_set_by_hand_is_open_before_and_after_it_is_ticked_off(make_lab, roce):
    lab = make_lab()
    edit(lab, switches=[{"name": "sw1", "platform": "manual"}])
    listed = [point["summary"] for point in roce("plan", lab.path).data["open_points"]]
    assert "Not done: Make it an access port of VLAN 100." in listed
    ticked = roce("apply", lab.path, "--yes", "--allow", "unverified")
    assert points(ticked.data) == points(roce("check", lab.path).data) == [("not-read-back", "sw1")]
    assert roce("report").data["open_points"] == ticked.data["open_points"]


@pytest.mark.parametrize("platform", ["cumulus", "nxos"])
@pytest.mark.parametrize("command", ["apply", "replay"])
def test_links_that_the_run_brought_up_are_not_reported_as_down(make_lab, roce, platform, command):
    lab = make_lab(profile=standard_site(2, platform))
    assert "link-down" in roce("plan", lab.path).findings
    result = roce(command, lab.path, "--yes", "--allow", "switch-wide")
    assert (result.code, result.findings) == (0, set())
    stored = json.loads(Path(roce("report").data["report"]["json"]).read_text(encoding="utf-8"))
    assert "link-down" not in {found["id"] for found in stored["findings"]}


def test_an_accepted_finding_fails_nothing_and_is_an_open_point(make_lab, roce, report):
    lab = make_lab(profile=standard_site(2, "eos"))
    commission(lab)
    lab.break_with(["pcie-degraded"])
    edit(lab, accept=[RISER | {"device": "node1"}, RISER | {"finding": "link-slow"}, RISER | {"port": "ens9"}])
    for command in (["check"], ["replay", "--yes"]):
        refused = roce(command[0], lab.path, *command[1:])
        assert (refused.code, refused.data["open_points"], refused.data["verdict"]) == (1, [], None)

    edit(lab, accept=[RISER])
    for command in (["check"], ["plan"], ["apply", "--yes"], ["replay", "--yes"]):
        result = roce(command[0], lab.path, *command[1:])
        (found,) = [found for found in result.data["findings"] if found["id"] == "pcie-degraded"]
        assert (result.code, found["severity"], found["accepted"]) == (0, "warning", RISER["reason"]), command
        (point,) = [point for point in result.data["open_points"] if point["id"] == "pcie-degraded"]
        assert (point["device"], point["accepted"]) == ("node2", RISER["reason"])
    made = report(Journal.load(result.data["run"]))
    assert made.json["state"] == "passed" and not made.cases("failure")
    assert made.json["headline"] == result.data["headline"]
    assert made.has_row("Bandwidth", "Not proven, because of an accepted deviation")
    assert "pcie-degraded node2 ens1np0" in made.cases("skipped")
    assert made.says("node2 ens1np0. Accepted by the site: riser <on> order")
    assert report(Journal.load(result.data["run"]), "zh").says("有条件通过（含已接受的偏差）")


def test_a_few_hosts_can_pass_and_the_report_names_them_in_both_languages(make_lab, roce, report):
    lab = make_lab(profile=standard_site(5, "eos"))
    assert roce("apply", lab.path, "--yes", "--allow", "all", "--limit", "sw1").code == 0
    result = roce("replay", lab.path, "--yes", "--limit", "node[3-5]")
    assert (result.code, result.data["verdict"]) == (0, "lossless")
    assert points(result.data, "hosts-left-out") and not points(result.data, "switch-not-configured")
    journal = Journal.load(result.data["run"])
    assert report(journal).json["headline"] == result.data["headline"]
    assert report(journal).says("No test traffic ran on node1, node2.")
    assert report(journal, "zh").says("通过：拥塞时无损（仅限 node3, node4, node5）")


def test_the_report_shows_each_nics_buffers_and_cable_length(applied, report):
    rows = [row for row in report(applied).html.rows if row[0].startswith("Receive buffers")]
    assert [(row[1].endswith(" m"), row[2]) for row in rows] == [(True, "node1, node2, node3 (ens1np0)")]


def test_to_accept_one_more_finding_keeps_a_test_standing_and_one_fewer_does_not(applied, report):
    plain = applied.profile()
    accepting = type(plain).model_validate(plain.as_data() | {"accept": [RISER]})
    add_result(applied).note_profile(accepting)
    assert report(applied).json["state"] == "passed"
    add_result(applied, findings=[finding("pcie-degraded")])
    assert report(applied).json["state"] == "passed"
    applied.note_profile(plain)
    assert report(applied).json["state"] == "profile-changed"


@pytest.mark.parametrize(
    ("lang", "not_proven", "scope"),
    [
        ("en", "Not proven", "The network was not congested, so this report does not say whether it is lossless."),
        ("zh", "证明无损|未证明|未获证明", "测试中没有制造拥塞，因此本报告不对网络是否无损作出结论。"),
    ],
)
def test_a_pass_below_lossless_says_what_was_not_tested(applied, report, lang, not_proven, scope):
    """With a result as the first release stored it."""
    stored = {"verdict": "unproven", "reached": "priority", "required": "priority", "traffic": [trial()]}
    headline = "Passed: priority verified; congestion not tested"
    made = report(add_result(applied, **stored, headline=headline, missing=["congestion was not tested"]), lang)
    first_page = made.source["html"].partition("<body>")[2].partition("<nav>")[0]
    assert scope in first_page and "node3" in first_page and "90%" in first_page
    assert [words for words in not_proven.split("|") if words in first_page] == []
    assert [point["summary"] for point in made.json["open_points"]] == ["congestion was not tested"]
