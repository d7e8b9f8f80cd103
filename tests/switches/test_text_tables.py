"""The table reader, and the Inspur counters on SONiC's tables, which they are assumed to resemble."""

import pytest

from roce_tui.model.fact import parsed
from roce_tui.switches.common.text_tables import number, read_table
from roce_tui.switches.inspur import counters
from tests.linux.captures import cuts, names, raw, reply

BYTES, DROPS = [0, 17, 65, 97, 89, 84, 67, 63], [0, 68, 79, 63, 62, 30, 99, 38]
WRED_DROPS = [0, 38, 16, 11, 54, 13, 49, 2]
QUEUES = {
    "switches/sonic/show_queue_counters_ethernet8": {"tx_bytes.{}": BYTES, "discards.{}": DROPS},
    "switches/sonic/show_queue_wredcounters_ethernet8": {"ecn_marks.{}": DROPS, "discards.{}|wred": WRED_DROPS},
}
COLUMNS = {"port": "^port$", "policy": "policy"}


def by_queue(name):
    rows = QUEUES.get(name, {}).items()
    return {kind.format(queue): n for kind, row in rows for queue, n in enumerate(row)}


@pytest.mark.parametrize("name", names("switches/sonic/*"))
def test_only_queue_tables_give_counters(name):
    assert parsed(reply(raw(name)), counters.parse_queues).otherwise({}) == by_queue(name)
    assert not any(parsed(reply(raw(name)), counters.parse_ports).otherwise({}).values())


@pytest.mark.parametrize("name", QUEUES)
def test_a_table_cut_anywhere_gives_no_wrong_count(name):
    for text in cuts(raw(name).partition("UC8")[0]):
        assert parsed(reply(text), counters.parse_queues).otherwise({}).items() <= by_queue(name).items(), text


def test_counts_with_thousands():
    received = raw("switches/sonic/show_pfc_counters").partition("\n\n")[0]
    rows = read_table(received, {"port": "^port", "count": "pfc0"}, ("port", "count"))
    assert {row["port"]: number(row["count"]) for row in rows} == {
        "Ethernet0": 1200,
        "Ethernet4": 1400,
        "Ethernet8": 1800,
    }


def test_priority_groups():
    rows = read_table(raw("switches/sonic/show_priority-group_drop_counters"), {"drops": "pg3"}, ("drops",))
    assert rows == [{"drops": "803"}, {"drops": "403"}, {"drops": "103"}]


@pytest.mark.parametrize("cell", ["N/A", "", "-", "1.2K", "-1", "1,2", "12,", "²"])
def test_what_is_not_a_count_is_not_zero(cell):
    assert number(cell) is None


def test_empty_cells_bars_and_repeated_headers():
    header = "| Port | Queue | Policy |\n"
    text = f"{header}+------+\n| 1    | 3     | a b    |\n{header}| 2    | 3     |        |\n"
    assert read_table(text, COLUMNS, ("port",)) == [{"port": "1", "policy": "a b"}, {"port": "2", "policy": ""}]


def test_a_name_that_fits_two_headers_is_left_out():
    assert read_table("Port  In policy  Out policy\n1     a          b", COLUMNS, ("port",)) == [{"port": "1"}]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "% Unknown command",
        "Port  Policy\n1     a\nthe rest could not be shown",
        "Port  Queue  Policy\n1            a b",
    ],
)
def test_other_text_is_refused(text):
    with pytest.raises(ValueError):
        read_table(text, COLUMNS, ("port",))
