"""What the manual tells a reader to type, follow or copy must work."""

import json
import re
import shlex
from itertools import takewhile
from pathlib import Path

import pytest
import yaml

from roce_tui.cli.commands import COMMANDS, WIZARD, parse
from roce_tui.cli.options import PROFILE
from roce_tui.profile.load import validate_profile
from roce_tui.simulator.lab import standard_site

ROOT = Path(__file__).parent.parent
PAGES = {
    str(path.relative_to(ROOT)): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
}
FENCED = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```$")
PLACEHOLDERS = {
    "PROFILE": "site.yaml",
    "COMMAND": "apply",
    "SHELL": "bash",
    "PLATFORM": "eos",
    "N": "2",
    "HOSTS": "2",
    "KIND,...": "all",
}


def blocks(*languages):
    found = ((page, *block) for page, text in PAGES.items() for block in FENCED.findall(text))
    return [(page, body) for page, language, body in found if language in languages]


def prose(page):
    return FENCED.sub("", PAGES[page])


def commands():
    for page, body in blocks("sh", "console", ""):
        lines = body.replace("\\\n", " ")
        yield from ((page, line) for line in re.findall(r"(?m)(?:^ *(?:\$ )?|[|&] |/bin/)roce-tui( .*|$)", lines))
    for page in PAGES:
        spans = (" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page)))
        for span in spans:
            if span.startswith("roce-tui "):
                yield page, span.removeprefix("roce-tui ")
            elif span.split()[:1] and span.split()[0] in COMMANDS and re.search(" (?:PROFILE|FILE|--dir DIR)", span):
                yield page, span


@pytest.mark.parametrize(("page", "line"), dict.fromkeys(commands()))
def test_a_command_parses(page, line):
    typed = shlex.split(re.sub(r"[\[\]]", "", line), comments=True)
    words = [PLACEHOLDERS.get(word, word) for word in takewhile(lambda word: not re.match(r"\d?[<>|&;]", word), typed)]
    command = next((word for word in words if word in COMMANDS), None)
    if command and set(words[1:]) <= flags(command):
        return  # the text only names a command, or some of its flags
    if command and PROFILE in COMMANDS[command].params and words[1].startswith("-"):
        words.insert(1, "site.yaml")  # likewise, with the flags' values
    try:
        assert parse(words).command is COMMANDS.get(command, WIZARD)
    except SystemExit as ended:  # --help and --version
        assert ended.code == 0


def flags(command):
    return set(COMMANDS[command].flags)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_and_its_flags_are_in_the_manual(command):
    assert re.search(rf"(?m)^\| `{command}[ `]", PAGES["docs/commands.md"])
    described = set(re.findall(r"--[a-z-]+", "\n".join(PAGES.values())))
    assert {flag for flag in flags(command) if flag.startswith("--")} - described == set()


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    def leads_somewhere(link):
        file, _, anchor = link.partition("#")
        target = ((ROOT / page).parent / file if file else ROOT / page).resolve()
        return target.exists() and (not anchor or anchor in anchors(str(target.relative_to(ROOT.resolve()))))

    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(link)] == []


@pytest.mark.parametrize("page", [page for page in PAGES if page != "README.md"])
def test_a_page_can_be_found(page):
    assert any(re.search(rf"[(/]{Path(page).name}[)#]", text) for other, text in PAGES.items() if other != page)


@pytest.mark.parametrize("page", PAGES)
def test_the_files_that_a_page_names_exist(page):
    named = re.findall(r"`((?:[\w-]+/)+[\w-]+\.py)`", prose(page))
    assert [name for name in named if not (ROOT / name).exists() and not (ROOT / "roce_tui" / name).exists()] == []


@pytest.mark.parametrize(("page", "body"), blocks("yaml"), ids=lambda text: text.split("\n")[0])
def test_a_profile_example_loads(page, body):
    """A part of a profile is tried in the lab's site."""
    data = yaml.safe_load(body)
    profile = validate_profile(data if "version" in data else standard_site(2).as_data() | data)
    assert profile.hosts


@pytest.mark.parametrize(("page", "body"), blocks("json"), ids=lambda text: text[:20])
def test_a_json_example_is_json(page, body):
    assert json.loads(body)
