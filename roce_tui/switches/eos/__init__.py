"""Arista EOS; see docs/switches/eos.md."""

import re
from dataclasses import replace

from roce_tui.switches.common.ios_like import IOS_LIKE
from roce_tui.switches.eos.access import ACCESS
from roce_tui.switches.platform import Platform, on_first_use
from roce_tui.text.redaction import secret_rule

DIALECT = replace(
    IOS_LIKE,
    rejection=re.compile(r"(?m)^%(?![\s\S]*^EOF$).*"),  # a banner's text, which ends in EOF, is not an error
    log_line=re.compile(r"(?:(?:[A-Z][a-z]{2} +\d|\d{4}-\d\d-).{5,120}?)?%[A-Z_\d]+-\d-[A-Z_\d]+:"),
    setup=("terminal length 0", "terminal width 511"),
)
EOS = Platform(
    "eos",
    "Arista EOS",
    on_first_use(f"{__name__}.driver:EosDriver"),
    ACCESS,
    dialect=DIALECT,
    signature=re.compile(r"(?m)^ *Arista \S"),
    secrets=[secret_rule("auth", r"(?i)auth[= ](?:key|token(?:-secure)?),(\S+)")],  # TerminAttr's
)
