import sys
from contextlib import suppress
from dataclasses import asdict

from roce_tui.cli import streams, traffic_output
from roce_tui.cli.invocation import Invocation
from roce_tui.errors import Stopped
from roce_tui.text.sanitize import printable
from roce_tui.traffic.live import Frame
from roce_tui.traffic.watch import watch


def show_counters(call: Invocation, seconds: int | None) -> None:
    profile, as_json = call.profile(), call.flags.json
    if sys.stdout.isatty() and call.terminal.present and not as_json:
        from roce_tui.screens.watch import Watch

        Watch(profile, call.flags.limit, seconds).run_to_end()
        return
    samples = call.outcome.extra["samples"] = []

    def on_frame(frame: Frame) -> None:
        if as_json:
            samples.append(asdict(frame))
        else:
            print(printable(traffic_output.frame(frame)), flush=True)
            if streams.output_is_lost():
                raise Stopped

    with call.engine(profile) as engine, suppress(Stopped):  # how watching usually ends
        watch(engine, on_frame, seconds or (5 if as_json else None))
