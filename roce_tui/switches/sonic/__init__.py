"""Community SONiC."""

import re

from roce_tui.switches.base import Platform
from roce_tui.switches.sonic.driver import SonicDriver

SONIC = Platform(
    "sonic",
    "SONiC",
    lambda spec, _named, ask: SonicDriver(spec, ask),
    signature=re.compile(r"(?m)^build_version: "),
    help_options={"config": "--help"},
)
