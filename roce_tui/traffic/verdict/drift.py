"""Settings that are not as the profile wants when the test runs. On the traffic's path, each is an error."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from roce_tui.findings.catalog.addressing import MtuMismatch
from roce_tui.findings.catalog.symptoms import NotAsProfile
from roce_tui.findings.finding import Finding
from roce_tui.findings.fix import apply_step
from roce_tui.i18n import _
from roce_tui.model.setting import Setting
from roce_tui.site.site import Site
from roce_tui.steps import congestion, ip, nic_qos, roce_mode, switch
from roce_tui.steps.step import Step
from roce_tui.traffic.verdict.coverage import Coverage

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


def unmet_settings(site: Site) -> list[Setting]:
    """Of the devices in focus, in the steps that shape the traffic's path."""
    settings = (setting for step, _ids in _EXPLAINED_BY for setting in step.settings(site))
    return [setting for setting in settings if not setting.met and not site.is_by_hand(setting.device)]


def findings(site: Site, coverage: Coverage, unmet: Sequence[Setting], others: Sequence[Finding]) -> Iterator[Finding]:
    errors = [found for found in others if found.severity == "error"]
    for step, ids in _EXPLAINED_BY:
        own = [setting for setting in unmet if setting.step == step.name]
        yield from _of_step(site, coverage, step, own, [found for found in errors if found.id in ids.split()])


def _of_step(
    site: Site, coverage: Coverage, step: Step, unmet: Sequence[Setting], related: Sequence[Finding]
) -> Iterator[Finding]:
    """One finding for each port that has drifted, or for the device where it is several."""
    grouped: dict[tuple[bool, str, str | None], list[Setting]] = defaultdict(list)
    for setting in unmet:
        ports = _unexplained(site, _on_path(site, coverage, setting), setting, related)
        if not ports:
            grouped[False, setting.device, None].append(setting)
        elif step is switch.VLAN and ports[0] and setting.name.lower() in _PORT_MTUS:
            yield MtuMismatch.switch_port.at(setting.device, setting.port, _difference(setting))
        else:
            grouped[True, setting.device, ports[0] if len(ports) == 1 else None].append(setting)
    for (on_path, device, port), settings in grouped.items():
        yield _finding(step, on_path, device, port, settings)


def _unexplained(site: Site, ports: list[str | None], setting: Setting, related: Sequence[Finding]) -> list[str | None]:
    """Without the ports that another finding speaks for. Any such finding also speaks for the whole device."""
    named = {found.port for found in related if _explains(site, found, setting)}
    return [port for port in ports if port is not None and port not in named] if named else ports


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
    if not (intent := site.switch_configs.get(setting.device)):
        return [setting.port]
    ports = [setting.port] if setting.port in intent.qos else setting.risk.switch_ports(setting.before, setting.wanted)
    if not ports or (len(ports) >= len(site.switches[setting.device].ports) and not setting.port):
        return [None]
    return [port for port in ports if port in intent.cabled and coverage.concerns(setting.device, port)]


def _difference(setting: Setting) -> str:
    wanted = setting.describe(setting.wanted)
    return _("{setting}: {observed}, not {wanted}", setting=setting.name, observed=setting.observed_text, wanted=wanted)


def _finding(step: Step, on_path: bool, device: str, port: str | None, settings: Sequence[Setting]) -> Finding:
    fix = apply_step(step.name)
    if on_path:
        names = ", ".join(dict.fromkeys(setting.name for setting in settings))
        return NotAsProfile.on_path.at(
            device, port, *map(_difference, settings), fix=fix, step=step.title, settings=names
        )
    evidence = (f"{setting.name} {setting.port or ''}: {setting.observed_text}" for setting in settings)
    return NotAsProfile.off_path.at(device, port, *evidence, fix=fix, step=step.title)
