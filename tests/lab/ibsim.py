"""Real OpenSM and infiniband-diags on ibsim. Each host is a loopback sshd with its own /etc/opensm and processes."""

import os
import secrets
import shlex
import shutil
import socket
import subprocess
from functools import partial
from pathlib import Path

import yaml

from tests.lab import guests
from tests.transport.openssh import make_key, public, require

PRELOAD = next(Path("/usr/lib").glob("*/umad2sim/libumad2sim.so"), None)
# There is no systemd in the namespace; this does for OpenSM's unit what the product asks of it.
SYSTEMCTL = """#!/bin/sh
case $1 in
list-units) pgrep -x opensm >/dev/null && echo "opensm.service loaded active running OpenSM"; exit 0 ;;
restart) pkill -x opensm; while pgrep -r R,S,D -x opensm >/dev/null; do sleep 0.1; done
    cd {folder}; setsid -f opensm -f {folder}/log {options} </dev/null >/dev/null 2>&1 ;;
*) exit 3 ;;
esac
"""
wait_until = partial(guests.wait_until, seconds=60)


def topology(adapters, switches, narrow=None):
    """The first switch is the spine and holds node1; the others share the adapters. `narrow` gets a 1x link."""
    homes = {n: 1 if n == 1 else 2 + n % (switches - 1) for n in range(1, adapters + 1)}
    links = {switch: [] for switch in range(1, switches + 1)}
    text = ""
    for n, switch in homes.items():
        width = " w=1" * (n == narrow)
        links[switch].append(f'"node{n} HCA-1"[1]{width}')
        text += f'caguid=0x{0x2C90300000000 + 16 * n:016x}\nCa 1 "node{n} HCA-1"\n'
        text += f'[1] "sw{switch}"[{len(links[switch])}]{width}\n\n'
    for leaf in range(2, switches + 1):
        up, down = len(links[leaf]) + 1, len(links[1]) + 1
        links[1].append(f'"sw{leaf}"[{up}]')
        links[leaf].append(f'"sw1"[{down}]')
    for switch, ends in links.items():
        port_0 = f"{'enhanced' if switch == 1 else 'base'} port 0 lid {500 + switch} lmc 0"
        text += f'switchguid=0x{0x2C90200000000 + 256 * switch:016x}\nSwitch 36 "sw{switch}" # "sw{switch}" {port_0}\n'
        text += "".join(f"[{number}] {end}\n" for number, end in enumerate(ends, 1)) + "\n"
    return text


class Ibsim:
    def __init__(self, folder, adapters=4, switches=3, narrow=None):
        require(PRELOAD and shutil.which("opensm"), "needs ibsim-utils, opensm and infiniband-diags")
        self.folder, self.hosts, self._processes = folder, {}, []
        self._key, self._host_key = make_key(folder / "key"), make_key(folder / "host_key")
        shim = folder / "one_lane.so"
        subprocess.run(["gcc", "-shared", "-fPIC", "-o", shim, Path(__file__).with_name("one_lane.c")], check=True)
        self._env = {"IBSIM_SOCKNAME": f"roce-tui-{secrets.token_hex(4)}", "LD_PRELOAD": f"{shim}:{PRELOAD}"}
        (folder / "fabric.net").write_text(topology(adapters, switches, narrow))
        with (folder / "ibsim.log").open("w") as log:
            env = os.environ | {"IBSIM_SOCKNAME": self._env["IBSIM_SOCKNAME"]}
            argv = ["ibsim", "-s", "fabric.net"]
            self.simulator = subprocess.Popen(argv, cwd=folder, env=env, stdin=subprocess.PIPE, stdout=log, stderr=log)
        self._processes.append(self.simulator)
        wait_until(lambda: self._env["IBSIM_SOCKNAME"] in Path("/proc/net/unix").read_text(), "ibsim")

    def run(self, line, node="node1"):
        """A diagnostic tool, with no help from the product."""
        env = os.environ | self._env | {"SIM_HOST": f"{node} HCA-1"}
        return subprocess.run(line.split(), cwd=self.folder, env=env, capture_output=True, text=True, timeout=60).stdout

    def tell(self, line):
        self.simulator.stdin.write(f"{line}\n".encode())
        self.simulator.stdin.flush()

    def add_host(self, name, manager=None, config=None):
        """`manager` holds OpenSM's options. Returns the folder that is the host's /etc/opensm."""
        folder = self.folder / name
        for part in ("bin", "etc", "run/sshd"):
            (folder / part).mkdir(parents=True)
        if config is not None:
            (folder / "etc/opensm.conf").write_text(config)
        env = self._env | {"SIM_HOST": f"{name} HCA-1", "OSM_CACHE_DIR": folder, "OSM_TMP_DIR": folder}
        settings = " ".join(f"{key}={shlex.quote(str(value))}" for key, value in env.items())
        scripts = {"systemctl": SYSTEMCTL.format(folder=folder, options=manager or "")}
        for tool in ("opensm", "ibstat", "ibnetdiscover", "sminfo", "saquery", "smpquery", "perfquery"):
            scripts[tool] = f'#!/bin/sh\ncd {folder}; {settings} exec /usr/sbin/{tool} "$@"\n'
        for tool, text in scripts.items():
            (folder / "bin" / tool).write_text(text)
            (folder / "bin" / tool).chmod(0o755)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = self.hosts[name] = probe.getsockname()[1]
        path = f"{folder}/bin:/usr/sbin:/usr/bin:/bin"
        (folder / "sshd").write_text(
            f"ListenAddress 127.0.0.1:{port}\nHostKey {self._host_key}\nAuthorizedKeysFile {self._key}.pub\n"
            f"SetEnv PATH={path} HOME={folder}\nPidFile none\nStrictModes no\nUsePAM no\nPermitUserRC no\n"
        )
        (folder / "machine-id").write_text(secrets.token_hex(16) + "\n")
        start = f"mount --bind {folder}/etc /etc/opensm; mount --bind {folder}/run /run; export PATH={path}; "
        start += f"[ ! -e /etc/machine-id ] || mount --bind {folder}/machine-id /etc/machine-id; "
        start += f"hostname {name}; "
        # ibsim tells its clients apart by process id, so each namespace counts from elsewhere.
        latest = int(Path("/proc/loadavg").read_text().split()[-1])
        start += f"echo {(latest + 6000 * len(self.hosts)) % 30000 + 300} > /proc/sys/kernel/ns_last_pid; "
        start += "systemctl restart || :; " * (manager is not None)
        start += f"/usr/sbin/sshd -D -f {folder}/sshd -E {folder}/sshd.log & wait"  # the shell reaps orphans
        namespaces = ["unshare", "--uts", "--mount", "--pid", "--mount-proc", "--kill-child"]
        self._processes.append(subprocess.Popen([*namespaces, "sh", "-ec", start]))
        log = folder / "sshd.log"
        wait_until(lambda: log.exists() and "Server listening" in log.read_text(), "sshd")
        if manager is not None:
            wait_until(lambda: "State: Active" in self.run("ibstat", name), "the subnet to come up")
            lid = self.run("ibstat", name).partition("Base lid: ")[2].split()[0]
            wait_until(lambda: f"LID...................{lid}\n" in self.run("saquery SMIR"), "the manager to be known")
        return folder / "etc"

    def profile(self, **infiniband):
        known_hosts = self.folder / "known_hosts"
        known_hosts.write_text(
            "".join(f"[127.0.0.1]:{port} {public(self._host_key)}\n" for port in self.hosts.values())
        )
        hosts = [{"name": name, "address": "127.0.0.1", "login": {"port": port}} for name, port in self.hosts.items()]
        login = {"user": "root", "key_file": str(self._key), "known_hosts": str(known_hosts)}
        path = self.folder / "profile.yaml"
        path.write_text(
            yaml.safe_dump({"version": 1, "name": "ibsim", "login": login, "hosts": hosts, "infiniband": infiniband})
        )
        return path

    def close(self):
        for process in reversed(self._processes):
            process.kill()
            process.wait()
        self.simulator.stdin.close()
