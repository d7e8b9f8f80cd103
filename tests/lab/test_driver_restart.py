"""The job that restarts the mlx4 driver, under real systemd. The manager and the driver's script are stand-ins."""

import subprocess

import pytest

from roce_tui.nics.nvidia import mlx4_module
from tests.lab.guests import wait_until

pytestmark = pytest.mark.lab

MANAGER = "[Service]\\nExecStart=/bin/sleep infinity\\n"
DRIVER = "#!/bin/sh\\nsystemctl is-active manager > /run/seen\\nuntil test -e /run/go; do sleep 0.2; done\\n"


@pytest.mark.parametrize("mishap", ["fails", "is killed", "loses its session"])
def test_the_manager_runs_again_when_the_restart(guests, mishap):
    guest = guests[0]
    guest.run(f"printf '{MANAGER}' > /etc/systemd/system/manager.service; systemctl start manager")
    ending = {"fails": "exit 1", "is killed": "kill -9 $PPID", "loses its session": "true"}[mishap]
    guest.run(f"printf '{DRIVER}{ending}\\n' > /etc/init.d/openibd; chmod +x /etc/init.d/openibd")
    write, job = mlx4_module.restart_driver(ofed=True, managers=["manager.service"])
    guest.run(str(write))

    with subprocess.Popen(guest.ssh_argv(f"echo $$ > /run/session; exec {job}"), stdin=subprocess.DEVNULL):
        wait_until(lambda: guest.attempt("cat /run/seen").stdout, "the driver's script")
        if mishap == "loses its session":
            guest.run("kill -9 $(cat /run/session)")
        guest.run("touch /run/go")
    assert guest.run("cat /run/seen") == "inactive\n"
    wait_until(lambda: guest.attempt("systemctl is-active manager").stdout == "active\n", "the manager")
