"""Reaching devices: SSH, consoles, root shells and switch command lines."""

import sys

# paramiko imports it, if it can, for a reader of ssh_config that is not used here. It costs 5 MB, and time.
sys.modules.setdefault("invoke", None)  # type: ignore[arg-type]
