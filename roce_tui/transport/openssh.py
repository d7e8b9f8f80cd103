"""The system's ssh, for switches whose algorithms paramiko no longer has."""

import os
import select
import socket
import threading
from contextlib import suppress
from typing import Any

import pexpect

from roce_tui.errors import Unreachable
from roce_tui.transport.ssh import CONNECT_SECONDS, NETWORK_ERRORS, Connector
from roce_tui.transport.targets import Target, user_config

_OPTIONS = [
    "HostKeyAlgorithms=+ssh-rsa",
    "PubkeyAcceptedKeyTypes=+ssh-rsa",
    "KexAlgorithms=+diffie-hellman-group14-sha1",
    "StrictHostKeyChecking=ask",
    "UpdateHostKeys=no",  # it would rewrite files in ~/.ssh
    "CheckHostIP=no",
    "BatchMode=no",
    "NumberOfPasswordPrompts=1",
    "EscapeChar=none",
    "ControlPath=none",  # a shared connection would outlive a fresh login's purpose, which is to prove the route
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    f"ConnectTimeout={CONNECT_SECONDS}",
]


def spawn_ssh(device: str, address: str, target: Target, connector: Connector, **spawn_options: Any) -> Any:
    with suppress(OSError):  # ssh then says that it cannot store the key
        target.known_hosts[0].parent.mkdir(parents=True, exist_ok=True)
    options = [
        *_OPTIONS,
        "UserKnownHostsFile=" + " ".join(f'"{file}"' for file in target.known_hosts),
        f"HostKeyAlias={target.key_name}",
        *(f'IdentityFile="{file}"' for file in target.key_files if file.is_file()),
        *(["IdentitiesOnly=yes"] if target.only_these_keys else []),
        *([] if target.proxy_command and not target.through else ["ProxyCommand=none"]),
    ]
    port = target.port
    if target.through:
        # ssh hands none of these options to its own jumps, which would store their keys in ~/.ssh and ask afresh.
        port = _relay(connector.route(device, target))
        options.append("HostName=127.0.0.1")
    argv = ["-F", str(user_config() or "none"), *(f"-o{option}" for option in options)]
    argv += ["-tt", "-l", target.user, "-p", str(port), "--", address]
    environment: Any = os.environ | {"SSH_ASKPASS_REQUIRE": "never"}
    try:
        return pexpect.spawn("ssh", argv, dimensions=(1000, 511), env=environment, **spawn_options)
    except pexpect.ExceptionPexpect:
        raise Unreachable(device, "legacy_ssh needs the program `ssh`; install OpenSSH's client") from None


def _relay(channel: Any) -> int:
    """A port on loopback that joins one connection to the channel."""
    listener = socket.create_server(("127.0.0.1", 0))
    listener.settimeout(CONNECT_SECONDS)
    port: int = listener.getsockname()[1]

    def carry() -> None:
        with suppress(ValueError, *NETWORK_ERRORS), channel:
            with listener:
                near, _ = listener.accept()
            with near:
                while True:
                    for source in select.select([near, channel], [], [])[0]:
                        if not (data := source.recv(65536)):
                            return
                        (channel if source is near else near).sendall(data)

    threading.Thread(target=carry, daemon=True).start()
    return port
