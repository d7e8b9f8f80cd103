import signal
import tempfile
import threading
from argparse import Namespace
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from roce_tui.engine.apply import Apply
from roce_tui.engine.changes import Plan
from roce_tui.engine.engine import Engine
from roce_tui.errors import BadInput
from roce_tui.profile.load import read_profile
from roce_tui.profile.suggestions import did_you_mean
from roce_tui.simulator.conditions import CONDITIONS, SWITCH_CONDITIONS
from roce_tui.simulator.faults import FAULTS, SUBNET_FAULTS
from roce_tui.simulator.lab import Lab, infiniband_site, on_platform, standard_site
from roce_tui.steps import catalog, persist, switch
from roce_tui.steps.step import Step
from roce_tui.storage.data_dir import stored_in
from roce_tui.text.hostlist import fold_names
from roce_tui.transport.operator import Operator


class _Consenting(Operator):
    def consent(self, kind: str, reasons: Sequence[str]) -> bool:
        return True


def _applied(lab: Lab, steps: Sequence[Step], limit: Sequence[str] | None = None) -> Plan:
    """With the product itself, and without leaving a run behind."""
    with (
        tempfile.TemporaryDirectory() as folder,
        stored_in(Path(folder)),
        lab.as_network_team() as profile,
        closing(Engine(profile, _Consenting(), "lab", limit)) as engine,
    ):
        return Apply(engine, steps).run(lambda _plan: None)


def commission(lab: Lab) -> None:
    if not _applied(lab, catalog.SAFE_ORDER).achieved:
        raise BadInput("this site cannot be commissioned, so it cannot be given a fault; try it without one")


def configure_others_switches(lab: Lab) -> None:
    """Those that the profile may not change start as their network team would have left them."""
    names = [spec.name for spec in lab.profile.switches if spec.access != "manage" and spec.platform != "manual"]
    if names and not (result := _applied(lab, (switch.QOS, switch.VLAN, persist.STEP), names)).achieved:
        why = next((f"{c.title}: {c.detail}" for c in result.changes if c.status == "failed"), "it could not be read")
        raise BadInput(f"the simulated {fold_names(names)} cannot start configured as the profile wants: {why}")


def serve(arguments: Namespace) -> int:
    if "ib-management-port-queried" in arguments.fault:
        raise BadInput("that is a mistake in a command, not a fault of a fabric; `roce-tui diagnose` finds it")
    if arguments.twin:
        profile = read_profile(arguments.twin)
    elif arguments.fabric == "infiniband" or (not arguments.fabric and any(f[:3] == "ib-" for f in arguments.fault)):
        profile = infiniband_site(arguments.hosts)
    else:
        profile = standard_site(arguments.hosts, arguments.switch or "inspur", arguments.nic or "cx6")
    profile = on_platform(profile, arguments.switch) if arguments.switch else profile
    faults, kind = (SUBNET_FAULTS, "InfiniBand") if profile.infiniband else (FAULTS, "Ethernet")
    for unknown in set(arguments.fault) - faults.keys():
        raise BadInput(f"there is no fault {unknown!r} on {kind}; {did_you_mean(unknown, list(faults))}")
    conditions = [*CONDITIONS, *SWITCH_CONDITIONS]
    for unknown in set(arguments.as_found) - set(conditions):
        raise BadInput(f"there is no condition {unknown!r}; {did_you_mean(unknown, conditions)}")
    interrupted = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: interrupted.set())
    try:
        lab = Lab(profile, arguments.dir, arguments.nic, arguments.stack)
    except OSError as error:
        raise BadInput(f"the lab could not start in {arguments.dir}: {error.strerror}") from None
    with lab:
        lab.as_found(arguments.as_found)
        if arguments.fault:
            if len(profile.hosts) < 2:
                raise BadInput("a fault needs a site with two hosts")
            commission(lab)
            lab.break_with(arguments.fault)
        else:
            configure_others_switches(lab)
        print("ready", flush=True)
        while not interrupted.wait(0.2):
            pass
    return 0
