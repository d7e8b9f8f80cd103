"""A fault is injected only where the site can show it."""

import pytest

from roce_tui.errors import BadInput
from roce_tui.simulator.lab import standard_site
from tests.engine.support import site

OLD, ZTR = standard_site(2, nic="cx3pro"), site(congestion={"algorithm": "ztr"})


@pytest.mark.parametrize(
    ("profile", "nic", "faults"),
    [
        (OLD, "cx3pro", "dcqcn-off ecn-off cnp-misclassified pause-storm trust-pcp-untagged"),
        (OLD, "cx6", "traffic-on-lossy-priority"),
        (ZTR, "cx7", "dcqcn-off ecn-off"),
        (site(), "cx6dx", "firmware-change-pending link-type-infiniband"),
    ],
    ids=["cx3pro", "pcp", "ztr", "cx6dx"],
)
def test_a_fault_that_would_leave_no_trace_is_refused(make_lab, profile, nic, faults):
    lab = make_lab(profile, nic=nic)
    for fault in faults.split():
        with pytest.raises(BadInput, match=f"{fault} needs"):
            lab.break_with([fault])


def test_an_adapter_that_lacks_the_algorithm_already_is_not_swapped(make_lab):
    lab = make_lab(OLD, nic="cx3pro")
    lab.break_with(["ztr-unsupported"])
    assert lab.fabric.hosts["node2"].ports[0].driver == "mlx4"
