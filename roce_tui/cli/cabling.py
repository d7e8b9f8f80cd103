from pathlib import Path

from roce_tui.checks import cabling
from roce_tui.cli.result import Outcome
from roce_tui.engine import find_cables
from roce_tui.engine.engine import Engine
from roce_tui.engine.plan import port_findings
from roce_tui.findings.catalog.link import Miscabled
from roce_tui.i18n import _
from roce_tui.profile.load import read_profile, validate_profile
from roce_tui.profile.save import save_profile


def report_cabling(engine: Engine, write_to: Path | None, outcome: Outcome) -> None:
    found = find_cables.discover(engine)
    outcome.extra["cabling"] = [
        {
            "device": port.device,
            "port": port.label,
            "switch": place and place.switch,
            "switch_port": place and place.port,
            "source": place and place.source,
        }
        for port, place in found.items()
    ]
    outcome.summary += [find_cables.describe(port, place) for port, place in found.items()]
    outcome.findings = [*port_findings(engine.site), *cabling.Cabling().findings(engine.site)]
    if any(find_cables.differs(port, place) for port, place in found.items()):
        if write_to:
            save_profile(validate_profile(find_cables.with_cabling(read_profile(write_to).as_data(), found)), write_to)
            corrected = {(Miscabled.id, port.device, port.label) for port in cabling.misplaced(engine.site)}
            outcome.findings = [f for f in outcome.findings if (f.id, f.device, f.port) not in corrected]
            outcome.summary.append(_("Written to {file}.", file=write_to))
        else:
            outcome.summary.append(_("Add --write to put this into the profile."))
    outcome.as_required = not outcome.findings
