"""Where a login goes: the profile's words first, then ~/.ssh/config as OpenSSH itself reads it."""

import getpass
import re
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

from roce_tui.errors import Unreachable
from roce_tui.profile.schema import Login
from roce_tui.storage.data_dir import data_home
from roce_tui.text.sanitize import printable

MAX_JUMPS = 5


@dataclass(frozen=True)
class Target:
    host: str
    port: int
    user: str
    key_files: tuple[Path, ...]
    only_these_keys: bool
    known_hosts: tuple[Path, ...]  # an approved key is added to the first
    key_name: str
    password_env: str | None
    proxy_command: str | None = None
    through: "Target | None" = None

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    @property
    def jumps(self) -> list["Target"]:
        return [*self.through.jumps, self.through] if self.through else []


def resolve(device: str, address: str, login: Login, depth: int = 0) -> Target:
    if depth > MAX_JUMPS:
        raise Unreachable(device, f"is behind more than {MAX_JUMPS} jump hosts; look for a loop in ProxyJump")
    config = _ssh_config(device, address)

    def setting(key: str, default: str = "") -> str:
        return config.get(key, [default])[0]

    host, port = setting("hostname", address), login.port or int(setting("port", "22"))
    user = login.user or setting("user") or getpass.getuser()
    tokens = {"%": "%", "d": str(Path.home()), "h": host, "n": address, "p": str(port), "r": user}
    usual_keys = [  # `ssh -G` leaves these tokens as they are
        re.sub("%(.)", lambda token: tokens.get(token[1], token[0]), name)
        for name in config.get("identityfile", [f"~/.ssh/id_{kind}" for kind in ("ed25519", "ecdsa", "rsa")])
    ]
    usual_hosts = [
        str(data_home() / "known_hosts"),
        *setting("userknownhostsfile", "~/.ssh/known_hosts").split(),
        "/etc/ssh/ssh_known_hosts",
    ]
    if login.key_file and not Path(login.key_file).expanduser().is_file():
        raise Unreachable(device, f"the key file {login.key_file} does not exist; correct login.key_file")
    return Target(
        host=host,
        port=port,
        user=user,
        key_files=tuple(Path(name).expanduser() for name in ([login.key_file] if login.key_file else usual_keys)),
        only_these_keys=bool(login.key_file) or setting("identitiesonly") == "yes",
        known_hosts=tuple(
            Path(name).expanduser() for name in ([login.known_hosts] if login.known_hosts else usual_hosts)
        ),
        key_name=setting("hostkeyalias") or (host if port == 22 else f"[{host}]:{port}").lower(),
        password_env=login.password_env,
        proxy_command=None if login.jump else setting("proxycommand") or None,
        through=_jump_chain(device, login.jump or setting("proxyjump", "none"), login, depth),
    )


def _jump_chain(device: str, jumps: str, login: Login, depth: int) -> Target | None:
    if jumps == "none":
        return None
    previous = None
    for hop in jumps.split(","):
        match = re.fullmatch(r"(?:ssh://)?(?:(.+)@)?(?:\[([\w:.%]+)\]|(\w[\w.-]*))(?::(\d{1,5}))?", hop)
        if not match or int(match[4] or 0) > 65535:
            raise Unreachable(device, f"the jump host {hop!r} is not of the form user@host:port; correct it")
        stated = {"user": match[1], "port": match[4] and int(match[4]), "jump": "none" if previous else None}
        target = resolve(device, match[2] or match[3], login.model_copy(update=stated), depth + 1)
        if login.key_file:  # the site's key may not be the jump host's
            usual = resolve(device, match[2] or match[3], Login(jump="none")).key_files
            target = replace(target, key_files=target.key_files + usual, only_these_keys=False)
        previous = replace(target, through=previous) if previous else target
    return previous


def user_config() -> Path | None:
    path = Path("~/.ssh/config").expanduser()
    return path if path.is_file() else None


def _ssh_config(device: str, address: str) -> dict[str, list[str]]:
    path = user_config()
    if not path:
        return {}
    try:
        done = subprocess.run(
            ["ssh", "-F", path, "-G", "--", address], capture_output=True, text=True, timeout=20, input=""
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unreachable(device, f"could not read {path} with `ssh -G` ({error}); check that ssh runs") from None
    if done.returncode:
        cause = printable(done.stderr).strip().partition("\n")[0]  # the last line only counts the errors
        raise Unreachable(device, f"ssh rejects its configuration ({cause}); correct {path}")
    config: dict[str, list[str]] = {}
    for line in done.stdout.splitlines():
        key, _, value = line.partition(" ")
        config.setdefault(key, []).append(value)
    return config
