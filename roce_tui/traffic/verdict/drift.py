"""Settings that are not as the profile wants when the test runs. On the traffic's path, each is an error."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from roce_tui.findings.finding import Finding, Severity
from roce_tui.model.setting import Setting
from roce_tui.site.site import Site
from roce_tui.steps import congestion, ip, nic_qos, roce_mode, switch
from roce_tui.steps.step import Step
from roce_tui.traffic.verdict.coverage import Coverage

_APPLY = "Apply the {} step."
_PORT_MTUS = ("mtu", "l2-mtu", "l2-mru")
# For each step, the findings that already say what is wrong with its settings.
_EXPLAINED_BY = (
    (switch.QOS, "switch-misclassifies switch-pfc-off ecn-off miscabled"),
    (switch.VLAN, "link-down link-slow mtu-mismatch miscabled"),
    (ip.STEP, "gid-missing link-down link-slow link-type-infiniband mtu-mismatch"),
    (nic_qos.STEP, "trust-pcp-untagged traffic-on-lossy-priority global-pause pfc-off pfc-mismatch"),
    (roce_mode.STEP, "roce-mode-v1 traffic-unmarked"),
    (congestion.STEP, "dcqcn-off dcqcn-unsupported ztr-off ztr-unsupported cnp-misclassified"),
)
# A finding that the site accepts excuses only the settings whose names hold one of these words.
_ABOUT = {
    "link-slow": "speed fec",
    "mtu-mismatch": "mtu mru",
    "ecn-off": "ecn wred",
    "switch-pfc-off": "pfc",
    "pfc-off": "pfc",
    "pfc-mismatch": "pfc",
    "global-pause": "pause",
    "switch-misclassifies": "trust",
    "trust-pcp-untagged": "trust",
    "dcqcn-off": "dcqcn",
    "cnp-misclassified": "cnp",
    "roce-mode-v1": "mode",
    "traffic-unmarked": "tos class",
}


def findings(site: Site, coverage: Coverage, others: Sequence[Finding]) -> Iterator[Finding]:
    errors = [found for found in others if found.severity == "error"]
    for step, ids in _EXPLAINED_BY:
        related = [found for found in errors if found.id in ids.split()]
        grouped: dict[tuple[Severity, str, str | None], list[Setting]] = defaultdict(list)
        for setting in (s for s in step.settings(site) if not s.met and not site.is_by_hand(s.device)):
            named = {found.port for found in related if _explains(site, found, setting)}
            named |= {None} if named else set()
            ports = [port for port in _on_path(site, coverage, setting) if port not in named]
            if ports and step is switch.VLAN and ports[0] and setting.name.lower() in _PORT_MTUS:
                yield _short_mtu(setting)
            elif ports:
                grouped["error", setting.device, None if ports[1:] else ports[0]].append(setting)
            else:
                grouped["info", setting.device, None].append(setting)
        yield from (_finding(step, *key, settings) for key, settings in grouped.items())


def _explains(site: Site, found: Finding, setting: Setting) -> bool:
    if found.device != setting.device:
        return False
    is_about = any(word in setting.name.lower() for word in _ABOUT.get(found.id, "").split())
    is_dead_port = found.id == "link-down" and found.port == setting.port
    return is_about or is_dead_port or not site.profile.accepted(found.id, found.device, found.port)


def _on_path(site: Site, coverage: Coverage, setting: Setting) -> list[str | None]:
    """The ports at which traffic meets a setting that was read for certain. None stands for the whole device."""
    if (
        not setting.observed.known
        or (setting.doubtful and not setting.read_back.shown_plainly)
        or setting.deferred_reason
    ):
        return []
    if not (intent := site.intents.get(setting.device)):
        return [setting.port]
    ports = [setting.port] if setting.port in intent.qos else setting.risk.switch_ports(setting.before, setting.wanted)
    if not ports or (len(ports) >= len(site.switches[setting.device].ports) and not setting.port):
        return [None]
    return [port for port in ports if port in intent.cabled and coverage.concerns(setting.device, port)]


def _short_mtu(setting: Setting) -> Finding:
    summary = "This switch port's MTU is too small for the network's packets."
    evidence = (f"{setting.name}: {setting.observed_text}, not {setting.describe(setting.wanted)}",)
    return Finding(
        "mtu-mismatch", "error", setting.device, setting.port, summary, evidence, _APPLY.format("switch-vlan")
    )


def _finding(step: Step, severity: Severity, device: str, port: str | None, settings: Sequence[Setting]) -> Finding:
    evidence = [f"{s.name} {s.port or ''}: {s.observed_text}" for s in settings]
    summary = f"{step.title} is not as the profile wants, or does not read back."
    if severity == "error":
        evidence = [f"{s.name}: {s.observed_text}, not {s.describe(s.wanted)}" for s in settings]
        names = ", ".join(dict.fromkeys(s.name for s in settings))
        summary = f"{step.title} is not as the profile wants, on the traffic's path: {names}."
    return Finding("not-as-profile", severity, device, port, summary, tuple(evidence), _APPLY.format(step.name))
