"""Output of the real tools: the project's own under `lab/`, and other people's under `hosts/` and `switches/`."""

import re
import shlex
from pathlib import Path, PurePath

from roce_tui.model.command import Reply, command
from tests.shared import shared_path

FOLDER = Path(__file__).parents[1] / "captures"
OWN = [str(path.relative_to(FOLDER).with_suffix("")) for path in FOLDER.glob("lab/*/*.txt")]
# Listed and not searched for, so that their cases exist, and are reported as skipped, where the files do not.
PUBLISHED = (FOLDER / "published.txt").read_text(encoding="utf-8").split()


def raw(name):
    folder = FOLDER if name.startswith("lab/") else shared_path("captures")
    return (folder / f"{name}.txt").read_text(encoding="utf-8")


def names(pattern):
    found = sorted(name for name in OWN + PUBLISHED if PurePath(f"/{name}.txt").match(f"/{pattern}"))
    if not found:
        raise LookupError(f"no capture matches {pattern}")
    return found


def argv(name):
    return shlex.split(raw(name).partition("\n")[0][2:])


def capture(name):
    """A lab capture has its command on the first line and its status at the end; a published one is used whole."""
    framed = re.fullmatch(r"(?s)\$ [^\n]*\n(.*)\[exit (\d+)\]\n?", raw(name))
    return reply(framed[1], int(framed[2])) if framed else reply(raw(name))


def reply(output, status=0, errors=""):
    return Reply(command("tool"), status, output, errors)


def answering(output, status=0, errors=""):
    return lambda asked: Reply(asked, status, output, errors)


def seen(fact):
    return fact.value if fact.known else fact.state


def cuts(text):
    return [text[:length] for length in range(len(text))]
