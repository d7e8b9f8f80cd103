"""The options that the planned commands and the traffic test will give each host's programs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from roce_tui.findings.catalog.preflight import OptionMissing, OptionUnlisted, ToolMissing
from roce_tui.findings.finding import Finding
from roce_tui.linux import help_texts, perftest, ping
from roce_tui.linux.help_texts import OptionSupport, Use
from roce_tui.model.command import Command, RunCommand
from roce_tui.preflight.outputs import start_of
from roce_tui.preflight.result import Tool
from roce_tui.profile.schema import Profile
from roce_tui.site.port import PhysicalPort
from roce_tui.text.summarize import grouped

Verdicts = dict[tuple[str, str], OptionSupport]  # by program and option


def commands_of_test(profile: Profile, ports: Sequence[PhysicalPort]) -> list[Command]:
    """One of each form that the test sends from these ports. Only their options matter."""
    test = profile.test
    usual = perftest.Options(test.program, test.duration, test.size, test.queue_pairs, rate_limit=test.rate_limit)
    if profile.infiniband:
        return [perftest.run(usual, perftest.PerftestEnd("", 1, None, 0, None, 0), 0, 0, None)]
    kinds = [usual]
    if not test.rate_limit:
        kinds += [replace(usual, rdma_cm=True), perftest.Options("ib_send_lat")]
        if any(port.driver.offloaded and port.qos.lossless != [] for port in ports):
            kinds.append(perftest.Options("ib_write_bw", queue_pairs=2))
        if test.options:
            kinds.append(perftest.Options(test.program, marked=False, own=tuple(test.options.split())))
    end = perftest.PerftestEnd("", 1, 0, 0, None, 0 if any(port.by_pcp for port in ports) else None)
    return [*(perftest.run(options, end, 0, 0, None) for options in kinds), ping.whole_packet("", "", 1500)]


def uses_of(commands: Iterable[Command]) -> list[Use]:
    return list(dict.fromkeys(filter(None, map(help_texts.use_of, commands))))


def read(uses: Iterable[Use], ask: RunCommand) -> Verdicts:
    wanted = dict.fromkeys((use, option) for use in uses for option in sorted(use.options))
    return {(_name(use), option): help_texts.check(use, option, ask) for use, option in wanted}


def _name(use: Use) -> str:
    """With its object, where each has its own help, as in `dcb pfc`."""
    return " ".join(use.help.argv[:-1])


def summed_up(host: str, verdicts: Verdicts) -> Iterator[Tool]:
    for own in grouped(verdicts, lambda key: key[0]):
        states, options = {verdicts[key].state for key in own}, tuple(option for _, option in own)
        if states & {"refused", "not-installed"}:
            yield Tool(host, own[0][0], options, "lacking")
        else:
            yield Tool(host, own[0][0], options, "ok" if states <= {"listed", "taken"} else "unchecked")


def findings(host: str, verdicts: Verdicts) -> Iterator[Finding]:
    for own in grouped(verdicts, lambda key: (key[0], verdicts[key].state)):
        name, verdict, options = own[0][0], verdicts[own[0]], ", ".join(option for _, option in own)
        seen, remedy = (f"$ {verdict.reply.command}", *start_of(verdict.reply)), help_texts.remedy(name.split()[0])
        if verdict.state == "not-installed":
            yield ToolMissing.on_host.at(host, None, program=name)
        elif verdict.state == "refused":
            yield OptionMissing.refused.at(host, None, *seen[:3], program=name, options=options, remedy=remedy)
        elif verdict.state == "unlisted":
            yield OptionUnlisted.in_help.at(host, None, program=name, options=options, remedy=remedy)
