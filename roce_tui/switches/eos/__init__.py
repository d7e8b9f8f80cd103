"""Arista EOS; see docs/switches/eos.md."""

import re

from roce_tui.switches.base import Platform
from roce_tui.switches.eos.driver import EosDriver
from roce_tui.transport.cli_session import Dialect

EOS = Platform(
    "eos",
    "Arista EOS",
    read=EosDriver,
    dialect=Dialect(
        configure="configure terminal",
        leave="end",
        rejection=re.compile(r"(?m)^%(?![\s\S]*^EOF$).*"),  # a banner's text, which ends in EOF, is not an error
        log_line=re.compile(r"(?:(?:[A-Z][a-z]{2} +\d|\d{4}-\d\d-).{5,120}?)?%[A-Z_\d]+-\d-[A-Z_\d]+:"),
        setup=("terminal length 0", "terminal width 511"),
    ),
    signature=re.compile(r"(?m)^ *Arista \S"),
)
