"""Community SONiC; see docs/switches/sonic.md."""

import re

from roce_tui.switches.platform import Platform, on_first_use
from roce_tui.switches.sonic.access import ACCESS
from roce_tui.text.redaction import secret_rule

SONIC = Platform(
    "sonic",
    "SONiC",
    on_first_use(f"{__name__}.driver:SonicDriver"),
    ACCESS,
    version_file="/etc/sonic/sonic_version.yml",
    signature=re.compile(r"(?m)^build_version: "),
    help_options={"config": "--help"},
    secrets=[secret_rule("community", r"SNMP_COMMUNITY\|([^\s\"']+)")],
    names_count_lanes=True,
)
