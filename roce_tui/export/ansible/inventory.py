"""The inventory: how each host is reached. It names a password's variable, and never holds a password."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

import yaml

from roce_tui.profile.schema import Host, Login
from roce_tui.storage.data_dir import data_home
from roce_tui.transport.host_session import LOCAL

GROUP, LEFT_OUT = "roce", "roce_not_exported"
_HOP = re.compile(r"(?:(.+)@)?(?:\[(.+)\]|([^:]+))(?::(\d+))?")


class _Jinja(str):
    """Ours, and so the only text that Ansible may evaluate."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _literal(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    return dumper.represent_scalar("!unsafe", text, '"') if re.search("[{#]", text) else dumper.represent_str(text)


_Dumper.add_representer(str, _literal)
_Dumper.add_representer(_Jinja, lambda dumper, text: dumper.represent_str(str(text)))


def alias(name: str) -> str:
    """A name that is also a folder's, and that Ansible takes for no pattern or group. Different names stay so."""
    reserved = name in (GROUP, LEFT_OUT, "all", "ungrouped")
    return re.sub(r"^." if reserved else r"[^\w.-]|^[.-]", lambda match: f"+{ord(match[0]):x}+", name)


def text(exported: Mapping[str, Mapping[str, Any]], left_out: Mapping[str, str]) -> str:
    groups = {
        GROUP: {"vars": {"ansible_pipelining": True}, "hosts": {alias(n): dict(own) for n, own in exported.items()}},
        LEFT_OUT: {"hosts": {alias(name): {"roce_reason": reason} for name, reason in left_out.items()}},
    }
    return yaml.dump({"all": {"children": groups}}, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10**6)


def connection(host: Host, login: Login) -> dict[str, Any]:
    password = login.password_env and _Jinja(f"{{{{ lookup('ansible.builtin.env', '{login.password_env}') }}}}")
    stated: dict[str, Any] = {"ansible_connection": "local"}
    if host.address != LOCAL:
        stated = {
            "ansible_host": host.address,
            "ansible_port": login.port,
            "ansible_user": login.user,
            "ansible_ssh_private_key_file": login.key_file,
            "ansible_ssh_common_args": shlex.join([*_known_hosts(login), *_jump(login)]),
            "ansible_password": None if login.key_file else password,
        }
    return {key: value for key, value in (stated | {"ansible_become_password": password}).items() if value}


def _path(option: str, *paths: str) -> list[str]:
    """ssh splits an option's value at spaces, and expands % in it."""
    quoted = ('"' + re.sub(r'["\\]', r"\\\g<0>", path).replace("%", "%%") + '"' for path in paths)
    return ["-o", f"{option}={' '.join(quoted)}"]


def _known_hosts(login: Login) -> list[str]:
    if login.known_hosts:
        return _path("UserKnownHostsFile", login.known_hosts)
    approved = data_home() / "known_hosts"
    return _path("UserKnownHostsFile", "~/.ssh/known_hosts", str(approved)) if approved.exists() else []


def _jump(login: Login) -> list[str]:
    """ProxyJump would hand neither the key nor the known hosts on to a jump host."""
    own = _known_hosts(login) + (_path("IdentityFile", login.key_file) if login.key_file else [])
    if not login.jump or login.jump == "none" or not own:
        return ["-o", f"ProxyJump={login.jump}"] if login.jump else []
    through: list[str] = []
    for hop in login.jump.split(","):
        match = _HOP.fullmatch(hop)
        user, host, port = (match[1], match[2] or match[3], match[4]) if match else (None, hop, None)
        words = [*own, *through, *(["-l", user] if user else []), *(["-p", port] if port else []), "--", host]
        through = ["-o", f"ProxyCommand=ssh -W '[%h]:%p' {shlex.join(words).replace('%', '%%')}"]
    return through
