from roce_tui.linux.perftest import ResultRow, parse_rows
from roce_tui.traffic.counters import growth, total
from roce_tui.traffic.perftest_run import Flow

HEADER = " #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]"


def test_a_counter_that_went_down_or_appeared_is_unknown_and_not_zero():
    before = {"discards.3": 7, "tx_bytes.3": 10, "ecn_marks": 5}
    after = {"discards.3": 2, "tx_bytes.3": 25, "ecn_marks": 5, "cnps_sent": 9}
    assert growth(before, after) == {"tx_bytes.3": 15, "ecn_marks": 0}


def test_a_total_is_absent_where_nothing_was_counted():
    assert total({"pauses_sent.3": 2, "pauses_sent.4": 1}, "pauses_sent") == 3
    assert total({"pauses_sent.3": 2}, "pauses_received") is None


def test_a_row_that_perftest_could_not_time_is_a_transfer_but_no_measurement():
    printed = [
        HEADER,
        "Correlation coefficient r^2: 0.505325 < 0.9",
        " 65536      338           0.000000            0.000000            0.000000",
    ]
    rows = parse_rows(printed)
    assert rows == [ResultRow(65536 * 338, None)]
    flow = Flow(sender=None)
    flow.take(rows, elapsed=2)
    assert (flow.measured, round(flow.gbps, 4)) == ([], 0.0886)


def test_a_row_with_no_messages_is_zero():
    assert parse_rows([HEADER, " 65536      0     0.000000    0.000000    0.000000"]) == [ResultRow(0, 0.0)]


def test_an_empty_row_does_not_hide_a_transfer_that_perftest_could_not_time():
    flow = Flow(sender=None)
    flow.take([ResultRow(0, 0.0), ResultRow(65536 * 96, None)], elapsed=2)
    assert (flow.measured, round(flow.gbps, 4)) == ([], 0.0252)


def test_a_flow_that_stalls_after_its_first_row_has_no_rate():
    flow = Flow(sender=None)
    flow.take([ResultRow(10**10, 80.0), ResultRow(0, 0.0), ResultRow(0, 0.0)], elapsed=3)
    assert flow.gbps == 0


def test_rows_that_overlap_give_the_larger_growth_and_zero_only_if_both_are_known():
    before = {"discards.3": 900, "discards.3|wred": 40}
    assert growth(before, {"discards.3": 900, "discards.3|wred": 45}) == {"discards.3": 5}
    assert growth(before, {"discards.3": 907, "discards.3|wred": 45}) == {"discards.3": 7}
    assert growth(before, before) == {"discards.3": 0}
    assert growth(before, {"discards.3": 900, "discards.3|wred": 0}) == {}
    assert growth(before, {"discards.3": 0, "discards.3|wred": 40}) == {}
    assert growth(before, {"discards.3": 0, "discards.3|wred": 41}) == {"discards.3": 1}
