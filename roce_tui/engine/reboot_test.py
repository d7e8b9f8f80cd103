"""Rebooting the hosts to see whether their settings come back."""

from roce_tui import clock
from roce_tui.engine.changes import Plan
from roce_tui.engine.engine import Engine
from roce_tui.engine.guards import busy_reason
from roce_tui.engine.locks import Locks
from roce_tui.engine.push_host import wait_for_reboot
from roce_tui.errors import ConsentMissing, DeviceError, LoginRefused, RoceError, Unreachable
from roce_tui.linux import systemd
from roce_tui.steps.catalog import SAFE_ORDER
from roce_tui.text.hostlist import fold_names

BOOT_SCRIPT_SECONDS = 45.0  # a boot script retries until its RDMA device is there


def reboot_and_check(engine: Engine) -> Plan:
    sessions = engine.sessions
    with Locks(sessions).holding(engine.devices_for(())):
        hosts = engine.read_site(()).hosts
        if any(sessions.host(name).target is None for name in hosts):
            raise RoceError("One of the hosts is this machine. Reboot it yourself, then run `roce-tui check`.")
        reasons = {
            "reboot": [f"Reboots {fold_names(hosts)}."],
            "busy": [f"{name}: {why}" for name, host in hosts.items() for why in map(busy_reason, host.nics) if why],
        }
        if not all(engine.operator.consent(kind, listed) for kind, listed in reasons.items() if listed):
            raise ConsentMissing("Consent was not given, so nothing was rebooted.")

        def reboot(name: str) -> None:
            try:
                (reply,) = sessions.host(name).write([systemd.REBOOT])
                if 0 < reply.status <= 128:
                    raise DeviceError(name, f"did not reboot: {reply.complaint}")
            except LoginRefused:
                raise
            except Unreachable:
                pass  # the reboot took the connection with it
            wait_for_reboot(sessions, name, hosts[name].boot_id)

        jumps = [name for name in sessions.jump_hosts() if name in hosts]
        sessions.each([name for name in hosts if name not in jumps], reboot)
        sessions.each(jumps, reboot)
    deadline = clock.now() + BOOT_SCRIPT_SECONDS
    while (plan := engine.plan(SAFE_ORDER)).changes and clock.now() < deadline:
        engine.operator.progress("Waiting for the boot scripts")
        sessions.pause(2)
    return plan
