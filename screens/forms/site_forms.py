"""The fields that apply to the whole site: its name, its login and its roll-out."""

from roce_tui.screens.forms.edit import FABRIC
from roce_tui.screens.forms.form import Field

SITE = [
    Field("name", "Site name"),
    Field("login.user", "User", "from ~/.ssh/config, or your own name"),
    Field("login.key_file", "Key file", "your agent and usual keys, then a password"),
    Field("login.known_hosts", "Known hosts", "your usual files"),
    Field("login.jump", "Jump host", "none; or user@bastion"),
    FABRIC,
]
PASSWORDS = [Field("login.password_env", "Password variable", "none; the password is asked for")]
ROLLOUT = [
    Field("rollout.parallel", "Devices at once", "32"),
    Field("rollout.canary", "Canary hosts", "1, if more than 8 change"),
    Field("rollout.batch", "Hosts in a batch", "64"),
    Field("rollout.max_failures", "Failures allowed", "3"),
    Field("undo_after", "Timed undo after", "90s"),
]
