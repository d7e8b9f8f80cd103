import pytest

from roce_tui.text.hostlist import fold_names


@pytest.mark.parametrize(
    ("names", "folded"),
    [
        ([], ""),
        (["node1"], "node1"),
        (["head", "node2", "node1", "node1"], "head, node[1-2]"),
        ([f"gpu{number:03}" for number in range(1, 257) if number != 128], "gpu[001-127,129-256]"),
        (["n8", "n9", "n10", "n12"], "n[8-10,12]"),
        (["n1", "n01", "n2", "n02"], "n[1-2,01-02]"),
        (["n09", "n10", "n11"], "n[09-11]"),
        (["ens1np0", "ens2np0", "ens3np0"], "ens[1-3]np0"),
        (["r1n1", "r1n2", "r1n3", "r2n1", "r2n2", "r2n3"], "r1n[1-3], r2n[1-3]"),
        (["Ethernet1/1", "Ethernet1/2", "机房1", "机房2"], "Ethernet1/[1-2], 机房[1-2]"),
    ],
)
def test_names_fold_into_ranges(names, folded):
    assert fold_names(names) == folded
