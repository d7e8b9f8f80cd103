"""A private OpenSSH server on loopback, with all of its files in one folder."""

import os
import socket
import subprocess
from pathlib import Path

import pytest

from tests.transport.support import eventually

SSHD = Path("/usr/sbin/sshd")


def require(condition, reason):
    if not condition:
        pytest.skip(reason)


def make_key(path, kind="ed25519", passphrase="", *options):
    size = ["-b", "2048"] if kind == "rsa" else []
    subprocess.run(
        ["ssh-keygen", "-q", "-t", kind, *size, "-a", "1", "-N", passphrase, *options, "-f", path], check=True
    )
    return path


def public(key):
    return " ".join(Path(f"{key}.pub").read_text().split()[:2])


class Sshd:
    def __init__(self, folder, client_key, settings=(), host_keys=("ed25519",)):
        require(SSHD.exists(), "needs OpenSSH's server (apt-get install openssh-server)")
        require(os.geteuid() == 0, "needs root, to log in as root without sudo")
        Path("/run/sshd").mkdir(exist_ok=True)  # sshd insists on it
        self.bin = folder / "bin"
        self.bin.mkdir(parents=True)
        self.host_keys = [make_key(folder / f"host_{kind}", kind) for kind in host_keys]
        self.authorized = folder / "authorized_keys"
        self.authorized.write_text(public(client_key) + "\n")
        self._log = folder / "log"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        lines = [
            *settings,
            f"ListenAddress 127.0.0.1:{self.port}",
            *(f"HostKey {key}" for key in self.host_keys),
            f"AuthorizedKeysFile {self.authorized}",
            f"SetEnv PATH={self.bin}:/usr/bin:/bin HOME={folder}",  # HOME keeps root's .bashrc out of it
            *("PidFile none", "StrictModes no", "UsePAM no", "PermitUserRC no", "PermitRootLogin prohibit-password"),
            *("PasswordAuthentication no", "KbdInteractiveAuthentication no", "PrintMotd no", "PrintLastLog no"),
        ]
        (folder / "config").write_text("\n".join(lines) + "\n")
        self._process = subprocess.Popen([SSHD, "-D", "-f", folder / "config", "-E", self._log])
        eventually(lambda: "Server listening" in self.log or self._process.poll() is not None)
        assert self._process.poll() is None, self.log

    @property
    def log(self):
        return self._log.read_text() if self._log.exists() else ""

    @property
    def logins(self):
        return self.log.count("Accepted publickey")

    def known_as(self, key=None):
        return f"[127.0.0.1]:{self.port} {public(key or self.host_keys[0])}\n"

    def script(self, name, text):
        (self.bin / name).write_text(f"#!/bin/sh\n{text}\n")
        (self.bin / name).chmod(0o755)

    def close(self):
        self._process.terminate()
        self._process.wait()
