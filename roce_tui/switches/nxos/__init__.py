"""Cisco Nexus 9000 with NX-OS; see docs/switches/nxos.md."""

import re
from dataclasses import replace

from roce_tui.i18n import _
from roce_tui.switches.common.ios_like import IOS_LIKE
from roce_tui.switches.nxos.access import ACCESS
from roce_tui.switches.platform import FormField, Platform, on_first_use

DIALECT = replace(
    IOS_LIKE,
    rejection=re.compile(
        r"(?im)^ *(?:% (?!warning)\S|error:|syntax error|unable to perform|rollback failed|.*at '\^' marker).*"
    ),
    log_line=re.compile(r"\d{4} [A-Z][a-z]{2} +\d+ \d\d:\d\d:\d\d.{0,100}%[A-Z][A-Z_\d-]*-\d-[A-Z_\d]+:"),
    setup=("terminal length 0", "terminal width 511"),
)
_QUEUING = {"": _("on ports where needed"), "system": _("only for the whole switch")}
NXOS = Platform(
    "nxos",
    "Cisco NX-OS",
    on_first_use(f"{__name__}.driver:NxosDriver"),
    ACCESS,
    dialect=DIALECT,
    signature=re.compile(r"Cisco Nexus Operating System \(NX-OS\)"),
    form_fields=[FormField("queuing", _("NX-OS queuing"), choices=_QUEUING)],
)
