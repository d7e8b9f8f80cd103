"""What was checked, in a few lines for a person."""

from collections import Counter
from collections.abc import Iterator

from roce_tui.preflight.result import Preflight
from roce_tui.text.hostlist import fold_names
from roce_tui.text.phrases import counted
from roce_tui.text.summarize import fold_lines, grouped


def checked(found: Preflight) -> list[str]:
    return [
        *fold_lines(_outputs(found)),
        *_tools(found),
        *fold_lines(f"{c.device}: {c.summary}" for c in found.candidates),
    ]


def _outputs(found: Preflight) -> Iterator[str]:
    for own in grouped(found.outputs, lambda output: output.device):
        tally = Counter(output.state for output in own)
        read = counted(len(own) - tally["failed"], "output")
        odd = f"{tally['not-understood']} not understood" if tally["not-understood"] else "all understood"
        failed = f"; {counted(tally['failed'], 'command')} failed or not installed" if tally["failed"] else ""
        yield f"{own[0].device}: {read} read, {odd}{failed}"


def _tools(found: Preflight) -> Iterator[str]:
    said = {"ok": "have the options that the run uses", "unchecked": "could not be checked by their help texts"}
    for state, text in said.items():
        hosts = grouped((tool for tool in found.tools if tool.state == state), lambda tool: tool.device)
        for alike in grouped(hosts, lambda own: tuple(tool.program for tool in own)):
            programs = ", ".join(dict.fromkeys(tool.program.split()[0] for tool in alike[0]))
            yield f"{fold_names(own[0].device for own in alike)}: these tools {text}: {programs}"


def consents(found: Preflight) -> Iterator[tuple[str, list[str]]]:
    """A title for each, and its reasons."""
    for needed in found.consents:
        yield needed.kind if needed.required else f"{needed.kind} (optional)", fold_lines(needed.reasons)


def headline(found: Preflight) -> str:
    count = len(found.all_blockers)
    return (
        f"Preflight found {counted(count, 'blocker')}." if count else "Preflight found nothing that would stop the run."
    )


def effect(found: Preflight, if_none: str = "Nothing was changed.") -> str:
    if differing := [str(each.device) for each in found.blockers if each.id == "candidate-left"]:
        return f"Look at {fold_names(differing)}, which does not read as it did before the check."
    return if_none
