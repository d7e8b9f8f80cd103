"""Lines are tried in a candidate configuration, and nothing of it stays."""

import pytest

from roce_tui.errors import Stopped
from roce_tui.preflight import check
from roce_tui.simulator.lab import standard_site
from roce_tui.simulator.model import HangUp, Refused
from roce_tui.steps import catalog
from tests.engine.support import behave, edit, engine_for, on, record, refuse, state
from tests.preflight.support import AGREED, candidate, found, only, stored_runs

STEPS = ("--steps", "switch-qos,switch-vlan")
LINES = {"eos": ("qos trust dscp", "random-detect ecn minimum", "ip address"), "cumulus": ("roce mode", "access 100")}


@pytest.fixture(params=LINES)
def staging(request, make_lab):
    lab = make_lab(standard_site(2, request.param))
    return lab, lab.manners["sw1"], LINES[request.param]


def test_every_rejected_line_is_found_and_replay_sends_none(staging, roce):
    lab, manners, texts = staging

    def reject(line):
        if any(text in line for text in texts) and not line.startswith("tee"):
            raise Refused("% Not on this model")

    manners.interfere, start = reject, state(lab)
    for command, *flags in (["preflight"], ["replay", *AGREED]):
        result = roce(command, lab.path, *STEPS, *flags)
        rejected = result.data["preflight"]["blockers"]
        assert (result.code, found(result)) == (1, [("line-rejected", "sw1")] * len(texts))
        assert all(
            text in each["summary"] and "Not on this model" in str(each)
            for text, each in zip(texts, rejected, strict=True)
        )
        assert (candidate(result), state(lab), stored_runs()) == ("rejected", start, [])


def test_the_lines_of_a_block_that_did_not_open_are_not_typed_outside_it(make_lab, roce):
    lab = make_lab(standard_site(2, "eos"))
    sent = []

    def reject(line):
        sent.append(line)
        if "tx-queue" in line:
            raise Refused("% Invalid input")

    lab.manners["sw1"].interfere = reject
    result = roce("preflight", lab.path, *STEPS)
    assert all("tx-queue" in each["summary"] for each in result.data["preflight"]["blockers"]) and result.code == 1
    assert not any(line.startswith("random-detect") for line in sent)
    assert "switchport access vlan 100" in sent and "configure terminal" not in sent


def test_nothing_is_left_after_a_lost_connection(staging, roce):
    lab, manners, texts = staging

    def hang_up_once():
        behave(manners)
        raise HangUp

    start = state(lab)
    on(manners, texts[-1], hang_up_once)
    result = roce("preflight", lab.path, *STEPS)
    assert (candidate(result), found(result, "notes"), state(lab)) == (
        "incomplete",
        [("candidate-incomplete", "sw1")],
        start,
    )


def test_a_switch_that_stays_away_is_tidied_by_the_next_check(staging, roce):
    lab, manners, texts = staging

    def vanish():
        manners.is_reachable = lambda: False
        raise HangUp

    start = state(lab)
    on(manners, texts[-1], vanish)
    result = roce("preflight", lab.path, *STEPS)
    assert (result.code, "to discard them, run `" in only(result, "unreachable")["summary"]) == (3, True)
    assert state(lab) != start
    manners.is_reachable = lambda: True
    behave(manners)
    assert (roce("preflight", lab.path, *STEPS).code, state(lab)) == (0, start)


@pytest.mark.parametrize("also_cut_off", [False, True])
def test_nothing_is_left_after_ctrl_c(staging, also_cut_off):
    lab, manners, texts = staging
    start = state(lab)
    with engine_for(lab.profile) as engine, pytest.raises(Stopped):

        def interrupt():
            behave(manners)
            engine.sessions.stopping.set()
            raise HangUp if also_cut_off else Refused("% Invalid input")

        on(manners, texts[0], interrupt)
        check.check(engine, catalog.select(["switch-qos"]), testing=False)
    assert state(lab) == start


def test_someone_elses_pending_changes_stay(staging, roce):
    lab, _, _ = staging
    lab.fabric.switches["sw1"].inject_fault("staged", 1)
    start, result = state(lab), roce("preflight", lab.path, *STEPS)
    assert state(lab) == start
    assert found(result) == [("change-refused", "sw1")] or "conflict" in result.data["preflight"]["allow"]


def test_what_root_has_staged_on_cumulus_is_not_detached(make_lab, roce):
    lab = make_lab(standard_site(2, "cumulus"))
    lab.fabric.switches["sw1"].execute(["nv", "set", "interface", "swp9", "link", "mtu", "1500"], "")
    start, sent = state(lab), record(lab.manners["sw1"])
    assert found(roce("preflight", lab.path, *STEPS)) == [("change-refused", "sw1")]
    assert (state(lab), "nv config detach" in sent) == (start, False)


def test_a_candidate_that_does_not_open_or_does_not_go_away_is_a_blocker(make_lab, roce):
    lab = make_lab(standard_site(2, "eos"))
    refuse(lab.manners["sw1"], "configure session")
    assert found(roce("preflight", lab.path, *STEPS)) == [("candidate-refused", "sw1")]
    refuse(lab.manners["sw1"], " abort")
    assert " abort`" in only(roce("preflight", lab.path, *STEPS), "candidate-left")["fix"]


def test_no_line_is_tried_in_a_candidate_that_a_correction_opens(make_lab, roce):
    lab = make_lab(standard_site(2, "eos"))
    correction = {"line": "configure session {port}", "use": "configure terminal"}
    edit(lab, lambda data: data["switches"][0].update(corrections=[correction]))
    start = state(lab)
    assert (candidate(roce("preflight", lab.path, *STEPS)), state(lab)) == ("not-tried", start)


def test_a_refused_abort_is_to_be_corrected_and_is_not_called_harmless(make_lab, roce):
    lab = make_lab(standard_site(2, "eos"))
    refuse(lab.manners["sw1"], " abort")
    result = roce("replay", lab.path, *STEPS, *AGREED)
    assert '"configure session {session} abort"' in only(result, "candidate-left")["fix"]
    assert "Nothing was changed" not in result.errors and "Look at sw1" in result.errors
