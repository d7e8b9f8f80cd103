"""Cisco Nexus 9000 with NX-OS."""

import re

from roce_tui.switches.base import Platform
from roce_tui.switches.nxos.driver import NxosDriver
from roce_tui.transport.cli_session import Dialect

DIALECT = Dialect(
    configure="configure terminal",
    leave="end",
    rejection=re.compile(
        r"(?im)^ *(?:% (?!warning)\S|error:|syntax error|unable to perform|rollback failed|.*at '\^' marker).*"
    ),
    log_line=re.compile(r"\d{4} [A-Z][a-z]{2} +\d+ \d\d:\d\d:\d\d.{0,100}%[A-Z][A-Z_\d-]*-\d-[A-Z_\d]+:"),
    setup=("terminal length 0", "terminal width 511"),
)
NXOS = Platform(
    "nxos",
    "Cisco NX-OS",
    NxosDriver,
    DIALECT,
    re.compile(r"Cisco Nexus Operating System \(NX-OS\)"),
)
