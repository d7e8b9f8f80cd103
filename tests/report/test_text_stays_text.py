"""Whatever a device or a profile says, the report has the same structure and shows those very words."""

import random

import pytest

from roce_tui.profile.load import validate_profile
from roce_tui.simulator.lab import standard_site
from tests.report.records import add_change, add_result, entry_of, finding, next_run, trace, trial

PIECES = [
    *("<script>", "</td>", "</svg>", "</title>", "<b>", "<!--", "]]>", "&amp;", "&#60;", '"', "'", "$body", "{run}"),
    *("|", "\\", "\\|", "`", "```", "~~", "**", "*", "_", "__", "[a](b)", "![a](b)", "# ", "- ", "+ ", "1. ", "> "),
    *("---", "===", "http://a.example", "www.a.example", "a.example.com", "a@b.example", "网卡", " ", "x"),
]
LINES = ["\n", "\n\n", "\n```\n", "\n# ", "\n    "]
UNPRINTABLE = "\x00\x1b[31m\r\u202e\ud800\uffff"


def build(applied, name, text):
    data = standard_site(2).as_data() | {"name": name}
    data["hosts"][0]["name"] = name
    journal = next_run(applied, validate_profile(data), {name: f"machine {text}"})
    dirty = text + UNPRINTABLE
    fields = {"setting": dirty, "before": dirty, "after": dirty, "commands": [dirty], "detail": dirty}
    add_change(journal, entry_of(applied, "node1", "mtu"), device=name, port=dirty, status="failed", **fields)
    path = trace(dirty)
    path["hops"][0] |= {"place": dirty, "setting": dirty, "evidence": dirty}
    return add_result(
        journal,
        verdict="failed",
        passed=False,
        headline=dirty,
        missing=[dirty],
        findings=[finding(dirty, device=name, summary=dirty, evidence=[dirty], fix=dirty)],
        traffic=[trial([name], name, failure=dirty), trial([name], name)],
        traces=[path],
    )


def structure(made):
    tags = [[tag for tag in page.tags if tag != "br"] for page in made.pages]
    attributes = [[name for name, _ in page.attributes] for page in made.pages]
    return tags, attributes, [(element.tag, *element.attrib) for element in made.junit.iter()]


@pytest.mark.parametrize("seed", range(3))
def test_text_stays_text(applied, report, seed):
    chance, lang = random.Random(seed), ["en", "zh"][seed % 2]
    plain = structure(report(build(applied, "name", "text"), lang))
    for _ in range(10):
        name = "".join(chance.choices(PIECES, k=4))[:60].strip() + "n"
        text = (chance.choice(PIECES) + "".join(chance.choices(PIECES + LINES, k=10))).strip() + "t"
        made = report(build(applied, name, text), lang)
        assert structure(made) == plain, (name, text)
        assert made.has_row(text, f"{name} {text}")
        assert made.has_row(name, "ens1np0")
        assert made.json["site"] == name
        assert made.json["findings"][0]["summary"] == made.json["changes"][0]["before"] == text
        assert made.junit.find(".//failure").text == text
