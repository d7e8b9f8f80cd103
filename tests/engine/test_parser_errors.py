import pytest

from roce_tui.steps.step import Step

ALL = ("--yes", "--allow", "all")


@pytest.mark.parametrize(("command", "status"), [("apply", "verified"), ("rollback", "undone")])
def test_facts_that_trip_a_rule_half_way_fail_only_their_host(make_lab, roce, monkeypatch, command, status):
    lab, settings_of = make_lab(hosts=3), Step.settings

    def tripping(step, site):
        settings = settings_of(step, site)
        if any((each.device, each.name, each.met) == ("node2", "pfc", command == "apply") for each in settings):
            raise KeyError("odd")
        return settings

    applying = ("apply", lab.path, "--canary", "0", *ALL)
    if command == "rollback":
        assert roce(*applying).code == 0
    monkeypatch.setattr(Step, "settings", tripping)
    result = roce(*applying) if command == "apply" else roce("rollback", *ALL)
    assert (result.code, [error["device"] for error in result.data["errors"]]) == (1, ["node2"])
    assert {change["status"] for change in result.data["changes"] if change["device"] in ("node1", "node3")} == {status}
    assert [run["state"] for run in roce("runs").data["runs"]] == ["failed"]
