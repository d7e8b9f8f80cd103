"""The part of the persistence step that lifts a low limit on locked memory, for every later login."""

from collections.abc import Iterator

from roce_tui.checks import adapter_rules
from roce_tui.linux import sysfs
from roce_tui.model.command import RunCommand
from roce_tui.model.fact import UNREAD
from roce_tui.model.setting import ReadBackRules, Setting, Stage
from roce_tui.profile.values import KEEP
from roce_tui.site.site import Site

NAME = "memlock-file"
FILE = "/etc/security/limits.d/99-roce-tui-memlock.conf"
# On Debian and Ubuntu, `*` leaves out root.
_TEXT = sysfs.HEADER + "* - memlock unlimited\nroot - memlock unlimited\n"


def read_file(site: Site, device: str, ask: RunCommand) -> None:
    if site.profile.locked_memory != KEEP:
        site.hosts[device].files[FILE] = sysfs.read_file(FILE, ask)


def settings(site: Site) -> Iterator[Setting]:
    if site.profile.locked_memory == KEEP:
        return
    for device in site.focused_hosts:
        host = site.hosts[device]
        file = host.files.get(FILE, UNREAD)
        is_low = any(found.severity != "info" for found in adapter_rules.locked_memory(device, host.locked_memory))
        yield Setting(
            device,
            NAME,
            file,
            _TEXT if is_low or file.value is not None else KEEP,
            move=lambda _old, new: sysfs.set_file(FILE, new),
            describe=lambda text: {None: "none", _TEXT: "unlimited for new logins"}.get(text, "differs"),
            stage=Stage.PERSISTENCE,
            read_back=ReadBackRules(needs_new_login=True),
        )
