"""The copy of a commissioned site that tests start from is as good as the original, and shares nothing with it."""

import pytest

from roce_tui.simulator.lab import Lab, standard_site
from tests.commissioning import commission_or_copy
from tests.engine.support import record, state


@pytest.mark.parametrize("platform", ["inspur", "nxos", "eos", "sonic"])
def test_a_copy_is_commissioned_and_changes_by_itself(platform, tmp_path, roce):
    profile = standard_site(2, platform)
    with Lab(profile, tmp_path / "original") as original, Lab(profile, tmp_path / "copy") as copy:
        commission_or_copy(original, str(tmp_path))
        sent = record(copy.fabric.hosts["node1"])
        commission_or_copy(copy, str(tmp_path))
        assert sent == []
        commissioned = state(original)
        assert state(copy) == commissioned
        copy.break_with(["switch-pfc-off", "pfc-off"])
        assert {change["device"] for change in roce("plan", copy.path).data["changes"]} == {"node2", "sw1"}
        assert state(original) == commissioned
        assert roce("apply", copy.path, "--yes", "--allow", "all").code == 0
        assert state(original) == commissioned
