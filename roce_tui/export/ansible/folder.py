"""The exported folder. It replaces an earlier export, and nothing else."""

import math
import shutil
import tempfile
import uuid
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from string import Template

from roce_tui.errors import BadInput
from roce_tui.export.ansible import inventory, scripts
from roce_tui.export.ansible.host_files import HostFiles
from roce_tui.linux import network_managers
from roce_tui.profile.schema import Profile, Rollout

INVENTORY, PLAYBOOK, HOSTS = "inventory.yaml", "playbook.yaml", "roce-hosts"
_HEADER = "# Written by `roce-tui export ansible`, which replaces it at the next export.\n"


def require_usable(folder: Path) -> None:
    try:
        for name, marked in ((INVENTORY, INVENTORY), (PLAYBOOK, PLAYBOOK), (HOSTS, f"{HOSTS}/README")):
            is_ours = (folder / marked).is_file() and (folder / marked).read_bytes().startswith(_HEADER[:38].encode())
            if (folder / name).exists() and not is_ours:
                raise BadInput(f"{folder / name} is not from an export, so it is not replaced; choose another --dir")
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"{folder} cannot be used: {error.strerror}") from None


def write(folder: Path, profile: Profile, hosts: Mapping[str, HostFiles], left_out: Mapping[str, str]) -> None:
    export_id, variables = uuid.uuid4().hex[:12], {}
    texts = {f"{HOSTS}/README": _HEADER}
    # Those with changes go first, so that the canary is one of them.
    changing = {name for name, exported in hosts.items() if any(own.changes for own in exported.ports.values())}
    for host in sorted((host for host in profile.hosts if host.name in hosts), key=lambda h: h.name not in changing):
        exported, place = hosts[host.name], f"{HOSTS}/{inventory.alias(host.name)}"
        texts |= {f"{place}/files{path}": text for path, text in exported.files.items()}
        texts |= {f"{place}/address-{own.port.netdev}.sh": scripts.addressing(own) for own in exported.ports.values()}
        texts[f"{place}/inspect.sh"] = scripts.inspection(exported, export_id)
        texts[f"{place}/finish.sh"] = scripts.finish(exported, export_id)
        variables[host.name] = inventory.connection(host, profile.login_of(host)) | {
            "roce_folder": place,
            "roce_files": {path: f"0{_mode(path)}" for path in exported.files},
        }
    texts[INVENTORY] = _HEADER + inventory.text(variables, left_out)
    texts[PLAYBOOK] = _playbook(profile.rollout, len(hosts), len(changing))
    try:
        _replace(folder, texts)
    except OSError as error:
        raise BadInput(f"{folder} could not be written: {error.strerror}") from None


def _mode(path: str) -> str:
    managed = path.startswith(("/etc/netplan/", "/etc/NetworkManager/", "/etc/systemd/network/", "/etc/sysctl.d/"))
    return network_managers.file_mode(path) if managed else "644"


def _playbook(rollout: Rollout, hosts: int, changing: int) -> str:
    canary = int(changing > 8) if rollout.canary is None else rollout.canary
    # Ansible sets all failures so far against the present batch's size. The smallest must not stop before its time.
    smallest = max(hosts - canary, 0) % rollout.batch or rollout.batch
    return Template((files("roce_tui.assets") / "ansible-playbook.yaml").read_text(encoding="utf-8")).substitute(
        serial=[canary, rollout.batch] if canary else [rollout.batch],
        max_fail_percentage=min(math.ceil(100 * rollout.max_failures / smallest), 100),
        canary=canary,
        max_failures=rollout.max_failures,
    )


def _replace(folder: Path, texts: Mapping[str, str]) -> None:
    with tempfile.TemporaryDirectory(dir=folder, prefix=".draft-") as temporary:
        draft = Path(temporary)
        for name, text in texts.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_text(text, encoding="utf-8")
        if (folder / HOSTS).exists():
            shutil.rmtree(folder / HOSTS)
        for name in (HOSTS, INVENTORY, PLAYBOOK):
            (draft / name).replace(folder / name)
