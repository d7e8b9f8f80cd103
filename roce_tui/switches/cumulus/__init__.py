"""NVIDIA Cumulus Linux 5, configured through NVUE; see docs/switches/cumulus.md."""

import re

from roce_tui.switches.cumulus.access import ACCESS
from roce_tui.switches.platform import UNKNOWN_COMMAND, Platform, on_first_use

CUMULUS = Platform(
    "cumulus",
    "NVIDIA Cumulus Linux",
    on_first_use(f"{__name__}.driver:CumulusDriver"),
    ACCESS,
    version_file="/etc/os-release",
    signature=re.compile(r'(?m)^NAME="?Cumulus Linux'),
    help_options={"nv": "-h"},
    unknown_command=re.compile(f"{UNKNOWN_COMMAND}|is not one of"),
)
