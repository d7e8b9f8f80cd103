"""One file with no script and nothing to fetch."""

from string import Template
from xml.etree.ElementTree import Element, tostring

from roce_tui.report.document import (
    Block,
    Bullets,
    Cell,
    Code,
    Document,
    Heading,
    Paragraph,
    Picture,
    Strong,
    Table,
    add,
)
from roce_tui.report.words import asset


def to_html(document: Document) -> str:
    title, body = Element("title"), Element("body")
    title.text = f"SIMULATED · {document.title}" if document.simulated else document.title
    if document.simulated:
        add(body, "p", document.simulated, "simulated")
        add(body, "div", "SIMULATED", "watermark")
    add(body, "h1", document.title)
    for block in document.opening:
        _block(body, block)
    contents = add(add(body, "nav"), "ol")
    for number, section in enumerate(document.sections, 1):
        add(add(contents, "li"), "a", section.title, href=f"#{section.key}")
        element = add(body, "section", id=section.key)
        add(element, "h2", f"{number}  {section.title}")
        for block in section.blocks:
            _block(element, block)
    return Template(asset("report.html")).substitute(
        lang="zh-Hans" if document.lang == "zh" else document.lang,
        title=tostring(title, "unicode", method="html"),
        style=asset("report.css") + (asset("report-simulated.css") if document.simulated else ""),
        body=tostring(body, "unicode", method="html"),
    )


def _block(parent: Element, block: Block) -> None:
    match block:
        case Heading():
            add(parent, "h3", block.text)
        case Paragraph():
            add(parent, "p", block.text, block.style)
        case Bullets():
            bullets = add(parent, "ul")
            for item in block.items:
                add(bullets, "li", item)
        case Code():
            figure = add(parent, "figure", style="code")
            add(figure, "figcaption", block.caption)
            add(figure, "pre", block.text)
        case Picture():
            add(parent, "figure", style="picture").append(block.svg)
        case Table():
            _table(add(parent, "table", style=block.style), block)
    parent[-1].tail = "\n"


def _table(element: Element, table: Table) -> None:
    if table.columns:
        head = add(add(element, "thead"), "tr")
        for column in table.columns:
            add(head, "th", column)
    body = add(element, "tbody")
    for cells in table.rows:
        row = add(body, "tr")
        for index, cell in enumerate(cells):
            _cell(add(row, "td" if index or table.columns else "th"), cell)


def _cell(element: Element, cell: Cell) -> None:
    if isinstance(cell, Picture):
        element.append(cell.svg)
    elif isinstance(cell, Strong):
        add(element, "strong", cell.text)
    else:
        element.text = cell
