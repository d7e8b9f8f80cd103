import gc
import sys
from collections.abc import Sequence

from roce_tui.cli import streams
from roce_tui.cli.commands import parse
from roce_tui.errors import RoceError

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8  # from glibc's malloc.h


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None and sys.argv[1:2] != ["--complete"]:  # the process is ours, and may work on a large site
        _tune_memory()
    with streams.guarded() as output:
        try:
            code = _dispatch(sys.argv[1:] if argv is None else argv)
        except KeyboardInterrupt:  # while no device is being worked on
            return 130
        except SystemExit as ending:  # after --help or --version
            output.flush()
            if ending.code or not output.failure:
                raise
            code = 0
        output.flush()
        if output.failure and not isinstance(output.failure, BrokenPipeError):  # as after `| head`
            print(f"standard output could not be written: {output.failure}", file=sys.stderr)
        return code or int(output.failure is not None)


def _tune_memory() -> None:
    import ctypes

    gc.set_threshold(20_000, 10, 20)  # at Python's thresholds, collecting takes a tenth of a large site's time
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)  # or else glibc keeps what one thread has freed from the others
        mallopt(_M_MMAP_THRESHOLD, 512 * 1024)  # so that larger blocks always go back to the system


def _dispatch(words: Sequence[str]) -> int:
    if words and words[0] == "--complete":  # from the script that `completion` prints
        from roce_tui.cli.completion import answer

        print(answer(words[1:]))
        return 0
    from roce_tui.storage import debug_log  # not before, since it would make each Tab a third slower

    with debug_log.kept():
        try:
            context = parse(words)
            return int(context.command.invoke(context))
        except RoceError as error:
            failure = error
        except Exception as error:
            failure = RoceError(debug_log.note_fault(error, "running a command"))
        from roce_tui.cli.result import Outcome, show

        return show(Outcome(failure=failure), as_json="--json" in words)
