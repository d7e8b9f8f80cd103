"""The chapters that only an InfiniBand site has."""

from collections.abc import Iterator

from roce_tui.infiniband.qos_tables import services, wanted_tables
from roce_tui.report.document import Block, Cell, Code, Heading, Paragraph, Strong, Table
from roce_tui.report.handover import Handover
from roce_tui.report.traffic_section import left_out, out_of_date, receiver_of, worst
from roce_tui.report.words import Words
from roce_tui.traffic.records import RunRecord


def topology(handover: Handover, words: Words) -> Iterator[Block]:
    section, fabric = handover.profile.infiniband, handover.test and handover.test.fabric
    assert section
    if fabric:
        yield Code(words("text.tree"), "\n".join(fabric.tree))
    if tables := wanted_tables(section):
        rows: list[list[Cell]] = [
            [
                each.name,
                str(each.sl),
                str(tables.sl2vl[each.sl]),
                words.name("rank", each.priority),
                f"{each.share:.0f}%",
            ]
            for each in services(section)
        ]
        yield Table(words.columns("class sl lane priority intended"), rows)
        yield Code("opensm.conf", "\n".join(f"qos_{name} {text}" for name, text in tables.options.items()))
    if tables and fabric:
        verified = sum(port.get("state") == "verified" for port in fabric.ports)
        yield Paragraph(words("text.tables-read", verified=verified, ports=len(fabric.ports)))


def _widest_miss(record: RunRecord) -> float:
    return max((abs((each.share or 0) - each.intended) for each in record.levels if each.intended), default=0)


def shares(handover: Handover, words: Words) -> Iterator[Block]:
    def cell(value: float | None, form: str) -> str:
        return "—" if value is None else form.format(value)

    records = [record for record in handover.traffic if record.levels]
    if records:
        yield from out_of_date(handover, words)
    shown = worst(records, lambda record: -_widest_miss(record))
    yield from left_out(shown, records, words)
    for record in shown:
        senders = " + ".join(dict.fromkeys(sender.device or "" for sender in record.senders))
        yield Heading(f"{senders} → {receiver_of(record, words)} · {words.name('rung', record.rung)}")
        rows: list[list[Cell]] = [
            [
                each.name,
                str(each.sl),
                cell(each.gbps, "{:.1f}"),
                cell(each.share, "{:.0f}%"),
                cell(each.intended, "{:.0f}%"),
            ]
            for each in record.levels
        ]
        yield Table(words.columns("class sl gbps measured intended"), rows, "numbers")
        rows = [
            [port.name, cell(port.waits, "{:,}"), (Strong if port.discards else str)(cell(port.discards, "{:,}"))]
            for port in record.waits
        ]
        yield Table([*words.columns("port"), "PortXmitWait", "PortXmitDiscards"], rows, "numbers")
