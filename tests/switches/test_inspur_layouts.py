"""Inspur output that is laid out otherwise than the simulator's guess. These layouts are made up too."""

import re

PFC_TABLE = "show interface priority-flow-control"


def test_a_pfc_table_with_a_state_column_is_not_taken_at_its_word(lab, roce):
    table = "Interface   Status    Priority\n" + "\n".join(f"ethernet{n:<4}disabled  3" for n in range(1, 33))
    lab.manners["sw1"].rewrite = lambda line, output: table if line.startswith(PFC_TABLE) else output
    result = roce("plan", lab.path, "--steps", "switch-qos")
    assert [change["before"] for change in result.changes(setting="pfc")] == [{"1": []}, {"2-32": []}]
    assert any("disabled" in "".join(finding["evidence"]) for finding in result.data["findings"])


def test_a_mask_of_zero_never_comes_back_as_priority_zero(lab, roce):
    lab.manners["sw1"].rewrite = lambda line, out: re.sub(r"(?m) -$", " 0", out) if line.startswith(PFC_TABLE) else out
    assert roce("apply", lab.path, "--yes", "--steps", "switch-qos").code == 2
    roce("apply", lab.path, "--yes", "--steps", "switch-qos", "--allow", "all")
    roce("rollback", "--yes", "--allow", "all")
    assert {frozenset(port.pfc) for port in lab.fabric.switches["sw1"].ports.values()} == {frozenset()}


def test_a_vlan_that_the_switch_never_shows_is_not_deleted_unasked(lab, roce):
    switch = lab.fabric.switches["sw1"]
    switch.blocks["vlan 100"] = {}
    lab.manners["sw1"].rewrite = lambda _, output: output.replace("\nvlan 100", "\nvlan database\n vlan 100")
    assert roce("apply", lab.path, "--yes", "--steps", "switch-vlan", "--allow", "unverified").code == 0
    result = roce("rollback", "--yes", "--allow", "unverified")
    assert (result.code, "vlan 100" in switch.blocks) == (2, True)
    assert "may have been there before" in result.errors
