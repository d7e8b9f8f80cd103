"""NVIDIA Cumulus Linux 5, configured through NVUE."""

import re

from roce_tui.switches.base import Platform
from roce_tui.switches.cumulus.driver import CumulusDriver

CUMULUS = Platform(
    "cumulus",
    "NVIDIA Cumulus Linux",
    CumulusDriver,
    signature=re.compile(r'(?m)^NAME="?Cumulus Linux'),
    help_options={"nv": "-h"},
)
