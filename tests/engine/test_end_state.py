"""What one step of a run breaks and a later one cures neither stops the run nor is reported."""

from roce_tui.cli.lab import commission
from roce_tui.simulator.lab import standard_site
from tests.engine.support import edit


def test_links_that_are_down_until_their_batch_do_not_stop_a_replay(make_lab, roce):
    lab = make_lab(profile=standard_site(4, "eos"))
    commission(lab)
    # The switch goes first, so every link is down until its host has followed.
    edit(lab, lambda data: [host["ports"][0].update(fec="off") for host in data["hosts"]])
    result = roce("replay", lab.path, "--yes", "--allow", "all", "--canary", 1, "--batch", 1, "--max-failures", 0)
    assert len(result.changes(setting="fec", status="verified")) == 8
    assert (result.code, result.findings) == (0, set())
