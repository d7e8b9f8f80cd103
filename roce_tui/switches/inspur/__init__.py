"""Inspur SC6630EL. Its commands are known from one field report, which shows no output; see docs/switches.md."""

import re

from roce_tui.switches.base import Platform
from roce_tui.switches.inspur import custom_commands
from roce_tui.switches.inspur.driver import InspurDriver
from roce_tui.transport.cli_session import Dialect

INSPUR = Platform(
    "inspur",
    "Inspur",
    dialect=Dialect(
        configure="configure terminal",
        leave="end",
        # Its error text is unknown, so these are the forms usual on such CLIs. Reading back catches any other.
        rejection=re.compile(
            r"(?im)^[ \t]*(?:%|\[?error\b[:\]]|error \w|syntax error|failed\b|invalid (?:input|command|value|param)"
            r"|(?:unknown|unrecognized|incomplete|ambiguous) command|permission denied).*"
        ),
        log_line=re.compile(r"(?:[*\d].{5,40}|[A-Z][a-z]{2} +\d.{5,40})?%[A-Z_\d]+-\d-[A-Z_\d]+:"),
        log_out="logout",  # unverified: reported of Inspur's UXOS, which refuses `exit` at the top
    ),
    read=InspurDriver,
    keep=custom_commands.keep,
)
