import sys
from collections.abc import Sequence
from pathlib import Path

from roce_tui.cli import streams
from roce_tui.cli.arguments import parse, parser_of
from roce_tui.errors import BadInput, RoceError
from roce_tui.storage import debug_log


def main(argv: Sequence[str] | None = None) -> int:
    with debug_log.kept(), streams.guarded() as output:
        try:
            code = _dispatch(sys.argv[1:] if argv is None else argv)
        except KeyboardInterrupt:  # while no device is being worked on
            return 130
        except SystemExit as ending:  # argparse, after --help or --version
            output.flush()
            if ending.code or not output.failure:
                raise
            code = 0
        output.flush()
        if output.failure and not isinstance(output.failure, BrokenPipeError):  # as after `| head`
            print(f"standard output could not be written: {output.failure}", file=sys.stderr)
        return code or int(output.failure is not None)


def _dispatch(words: Sequence[str]) -> int:
    if words and words[0] == "--complete":  # from the script that `completion` prints
        from roce_tui.cli.completion import answer

        print(answer(words[1:]))
        return 0
    try:
        arguments = parse(words)
        if arguments.command is None:
            return _wizard(arguments.profile, arguments.demo)
        if arguments.command == "help":
            parser_of(arguments.topic).print_help()
            return 0
        if arguments.command == "completion":
            from roce_tui.cli.completion import SCRIPTS

            print(SCRIPTS[arguments.shell], end="")
            return 0
        if arguments.command == "share":
            from roce_tui.cli.share import run as share

            return share(arguments)
        if arguments.command == "lab":
            from roce_tui.cli.lab import serve

            return serve(arguments)
        from roce_tui.cli.commands import run

        return run(arguments)
    except Exception as error:
        from roce_tui.cli.result import Outcome, show

        failure = error if isinstance(error, RoceError) else RoceError(debug_log.note_fault(error, "running a command"))
        return show(Outcome(failure=failure), as_json="--json" in words)


def _wizard(profile: Path | None, demo: bool) -> int:
    from roce_tui.screens.app import Wizard

    wizard = Wizard(profile, demo)  # first, so that a faulty profile is explained in any case
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise BadInput("the wizard needs a terminal; `roce-tui --help` lists the commands that do not")
    return wizard.run_to_end()
