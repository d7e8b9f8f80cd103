"""Real OpenSSH servers on loopback, each shut in with stand-in tools where it can change nothing of this machine."""

import os
import re
import shlex
import shutil
import socket
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from benchmarks.recording import LOCK, Call, Recording, calls_in, record
from benchmarks.usage import Invalid
from tests.transport.openssh import SSHD, make_key, public
from tests.transport.support import eventually

# What a login, and Ansible's modules, need. Every other program on the path is the stand-in.
GENUINE = ("sh", "id", "sleep", "python3")
PATH = "/usr/bin:/usr/sbin"
CAPABILITIES = {"setgid": 6, "setuid": 7, "sys_chroot": 18}  # sshd's own needs
READ_ONLY = {"/", "/usr/lib", "/usr/lib64", "/proc"}
WRITABLE = {"/host", "/run", "/tmp", "/dev/null", "/dev/urandom"}
# One key exchange for every client: OpenSSH's own first choice is much slower, which would flatter the product.
SSHD_CONFIG = """HostKey /etc/host_key
AuthorizedKeysFile /etc/authorized_keys
KexAlgorithms curve25519-sha256,curve25519-sha256@libssh.org
PidFile none
StrictModes no
UsePAM no
"""
START = """
mount --bind -o ro {root} {root}; cd {root}
mount --bind -o ro /usr/lib usr/lib
[ ! -d /usr/lib64 ] || mount --bind -o ro /usr/lib64 usr/lib64
mount --bind {home} host
mount --bind /dev/null dev/null; mount --bind /dev/urandom dev/urandom
mount -t tmpfs -o mode=755 none run; mount -t tmpfs none tmp; mkdir run/sshd
mount -t proc -o ro,subset=pid none proc
pivot_root . old; /usr/real/umount -cnl /old
exec /usr/real/setpriv --inh-caps=-all --bounding-set=-all,{capabilities} \
    /usr/real/sshd -D -e -f /etc/sshd_config -o ListenAddress=127.0.0.1:{port}
"""


@dataclass(frozen=True)
class Server:
    name: str
    port: int
    home: Path
    process: subprocess.Popen[bytes]

    @property
    def calls(self) -> list[Call]:
        return list(calls_in(self.home / "log"))

    @property
    def inside(self) -> Path:
        pid = self.process.pid
        return Path("/proc", Path(f"/proc/{pid}/task/{pid}/children").read_text().strip())

    @property
    def locked(self) -> bool:
        return (self.inside / f"root{LOCK}").is_symlink()


@dataclass(frozen=True)
class Servers:
    site: dict[str, Any]
    folder: Path
    hosts: list[Server]

    @property
    def key(self) -> Path:
        return self.folder / "key"

    @property
    def known_hosts(self) -> Path:
        return self.folder / "known_hosts"

    def profile(self, ports: Mapping[str, int] | None = None) -> Path:
        """`ports` lead to the servers by another way."""
        ports = ports or {host.name: host.port for host in self.hosts}
        host_key = public(self.folder / "root/etc/host_key")
        self.known_hosts.write_text("".join(f"[127.0.0.1]:{port} {host_key}\n" for port in ports.values()))
        login = {"user": "root", "key_file": str(self.key), "known_hosts": str(self.known_hosts), "jump": "none"}
        hosts = [host | {"address": "127.0.0.1", "login": {"port": ports[host["name"]]}} for host in self.site["hosts"]]
        path = self.folder / "profile.yaml"
        path.write_text(yaml.safe_dump(self.site | {"login": login, "hosts": hosts}))
        return path

    @contextmanager
    def from_factory(self) -> Iterator[None]:
        """For one run, in which every command must be one that was recorded."""
        for host in self.hosts:
            for name in ("log", "writes", "unknown"):
                (host.home / name).unlink(missing_ok=True)
        try:
            yield
            eventually(lambda: not any(host.locked for host in self.hosts))
        finally:
            for host in self.hosts:
                for call in calls_in(host.home / "unknown"):
                    raise Invalid(f"{host.name} has no recorded answer to `{call}`")


@contextmanager
def serving(site: dict[str, Any], folder: Path) -> Iterator[Servers]:
    if os.geteuid() or not SSHD.exists() or not shutil.which("gcc"):
        raise Invalid("this needs root, OpenSSH's server and gcc")
    recording = record(site, folder / "simulated")
    _build_root(folder / "root", recording, make_key(folder / "key"))
    with ExitStack() as stack:
        hosts = []
        for name in (host["name"] for host in site["hosts"]):
            hosts.append(host := _start(name, folder, recording.tapes[name]))
            stack.callback(host.process.wait)
            stack.callback(host.process.kill)
            _wait_for(host)
            require_isolation(host.inside)
        yield Servers(site, folder, hosts)


def require_isolation(process: Path) -> None:
    """Asks the kernel about a process in /proc, before anything is sent to it."""
    for kind in ("mnt", "pid", "uts", "ipc"):
        if (process / "ns" / kind).readlink() == Path("/proc/self/ns", kind).readlink():
            raise Invalid(f"a server shares this machine's {kind} namespace")
    for line in (process / "mountinfo").read_text().splitlines():
        place, options = line.split()[4:6]
        if place not in WRITABLE and (place not in READ_ONLY or "ro" not in options.split(",")):
            raise Invalid(f"a server has {place} mounted ({options})")
    allowed = sum(1 << bit for bit in CAPABILITIES.values())
    if any(int(mask, 16) & ~allowed for mask in re.findall(r"Cap\w+:\s(\w+)", (process / "status").read_text())):
        raise Invalid("a server has kept capabilities that sshd does not need")


def _build_root(root: Path, recording: Recording, key: Path) -> None:
    for name in ("usr/bin", "usr/real", "usr/lib", "usr/lib64", "etc", "dev", "host", "run", "tmp", "proc", "old"):
        (root / name).mkdir(parents=True)
    for name, target in {"bin": "usr/bin", "lib": "usr/lib", "lib64": "usr/lib64"}.items():
        (root / name).symlink_to(target)
    files = {
        "dev/null": "",
        "dev/urandom": "",
        "etc/passwd": "root:x:0:0::/tmp:/bin/sh\nsshd:x:100:65534::/run/sshd:/bin/false\n",
        "etc/group": "root:x:0:\n",
        "etc/authorized_keys": public(key) + "\n",
        "etc/sshd_config": SSHD_CONFIG,
    }
    for name, text in files.items():
        (root / name).write_text(text)
    make_key(root / "etc/host_key")
    for place, names in (("bin", GENUINE), ("real", ("sshd", "umount", "setpriv", *recording.lock_tools))):
        for name in names:
            if program := shutil.which(name, path=PATH):
                shutil.copy(program, root / "usr" / place / name)
    source, stand_in = Path(__file__).with_name("stand_in.c"), root / "usr/real/stand_in"
    subprocess.run(["gcc", "-O2", "-static", f'-DLOCK="{LOCK}"', "-o", stand_in, source], check=True)
    for name in recording.tools.difference(GENUINE):
        (root / "usr/bin" / name).hardlink_to(stand_in)


def _start(name: str, folder: Path, tape: bytes) -> Server:
    home = folder / "hosts" / name
    home.mkdir(parents=True)
    (home / "tape").write_bytes(tape)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    script = START.format(
        root=shlex.quote(str(folder / "root")),
        home=shlex.quote(str(home)),
        capabilities=",".join(f"+{name}" for name in CAPABILITIES),
        port=port,
    )
    unshare = ["setpriv", "--pdeathsig", "KILL", "unshare", "--mount", "--pid", "--uts", "--ipc", "--kill-child"]
    with (home / "sshd.log").open("w") as log:
        process = subprocess.Popen(
            [*unshare, "sh", "-ec", script], stdin=subprocess.DEVNULL, stdout=log, stderr=log, env={"PATH": PATH}
        )
    return Server(name, port, home, process)


def _wait_for(host: Server) -> None:
    log = host.home / "sshd.log"
    eventually(lambda: "Server listening" in log.read_text() or host.process.poll() is not None)
    if host.process.poll() is not None:
        raise Invalid(f"{host.name}'s sshd did not start: {log.read_text()}")
