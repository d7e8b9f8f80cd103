"""Virtual functions and socket-direct twins, which a change of PFC on their physical port reaches too."""

import pytest

from tests.engine.support import lone_host, state

FUNCTIONS = pytest.mark.parametrize(
    "function", [("0000:3b:00.2", "ens1v0", True), ("0000:d8:00.0", "ens9np0", False)], ids=["virtual", "twin"]
)


def with_function(make_lab, function, **options):
    lab = make_lab(lone_host(), **options)
    return lab, lab.fabric.hosts["node1"].ports[0].add_function(*function)


def pfc_needs(roce, lab):
    return roce("plan", lab.path).changes(setting="pfc")[0]["needs"]


@FUNCTIONS
def test_its_jobs_make_the_port_busy(make_lab, roce, function):
    lab, other = with_function(make_lab, function)
    assert "busy" not in pfc_needs(roce, lab)
    other.users.append((4242, "python"))
    before, refused = state(lab), roce("apply", lab.path, "--yes")
    assert (refused.code, state(lab)) == (2, before)
    assert "python (pid 4242) on mlx5_1" in refused.errors
    assert roce("apply", lab.path, "--yes", "--allow", "busy").code == 0


def test_a_function_that_a_guest_has_makes_the_port_busy(make_lab, roce):
    lab = make_lab(lone_host())
    lab.fabric.hosts["node1"].ports[0].passed_through.append("0000:3b:00.2")
    assert "virtual function 0000:3b:00.2 (vfio-pci)" in roce("apply", lab.path, "--yes").errors


@pytest.mark.parametrize("pci", ["0000:3b:00.1", "0000:d8:00.0"], ids=["second port", "another card"])
def test_jobs_on_another_physical_port_do_not(make_lab, roce, pci):
    lab = make_lab(lone_host([{"pci": "0000:3b:00.0"}, {"pci": pci}]))
    lab.fabric.hosts["node1"].ports[1].users.append((4242, "python"))
    assert ["busy" in change["needs"] for change in roce("plan", lab.path).changes(setting="pfc")] == [False, True]


@FUNCTIONS
def test_a_session_over_it_gets_a_timed_undo(make_lab, roce, function):
    lab, other = with_function(make_lab, function)
    assert not roce("plan", lab.path).changes(setting="pfc")[0]["timed_undo"]
    other.netdev.addresses.append("198.51.100.10/24")
    other.host.session = ("198.51.100.1", "198.51.100.10")
    assert roce("plan", lab.path).changes(setting="pfc")[0]["timed_undo"]


@FUNCTIONS
@pytest.mark.parametrize("stack", ["ofed", "inbox"])
def test_its_unmarked_device_is_a_warning_until_it_is_marked(make_lab, roce, function, stack):
    lab, other = with_function(make_lab, function, stack=stack)
    assert roce("apply", lab.path, "--yes").code == 0
    checked = roce("check", lab.path)
    assert (checked.code, checked.findings) == (0, {"shared-port-unmarked"})
    other.state.cm_tos = 106
    assert roce("check", lab.path).findings == set()


def test_a_reset_of_the_card_counts_the_jobs_on_its_other_half(make_lab, roce):
    ports = [{"pci": "0000:3b:00.0"}, {"pci": "0000:3b:00.1"}]
    lab = make_lab(lone_host(ports, congestion={"algorithm": "ztr"}))
    lab.fabric.hosts["node1"].ports[1].add_function("0000:d8:00.1", "ens9np1", False).users.append((4242, "python"))
    assert "busy" in roce("plan", lab.path).changes(setting="cc-firmware")[0]["needs"]
