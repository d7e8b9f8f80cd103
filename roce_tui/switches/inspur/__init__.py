"""Inspur SC6630EL. Its commands are known from one field report, which shows no output; see docs/switches/inspur.md."""

import re
from dataclasses import replace

from roce_tui.i18n import N_, _
from roce_tui.switches.common.ios_like import IOS_LIKE
from roce_tui.switches.inspur.access import ACCESS
from roce_tui.switches.platform import FormField, Platform, on_first_use

DIALECT = replace(
    IOS_LIKE,
    # Its error text is unknown, so these are the forms usual on such CLIs. Reading back catches any other.
    rejection=re.compile(
        r"(?im)^[ \t]*(?:%|\[?error\b[:\]]|error \w|syntax error|failed\b|invalid (?:input|command|value|param)"
        r"|(?:unknown|unrecognized|incomplete|ambiguous) command|permission denied).*"
    ),
    log_line=re.compile(r"(?:[*\d].{5,40}|[A-Z][a-z]{2} +\d.{5,40})?%[A-Z_\d]+-\d-[A-Z_\d]+:"),
    log_out=("exit", "logout"),  # unverified: reported of Inspur's UXOS, which refuses `exit` at the top
)
_UNITS = {"": _("not known; sent as bytes"), "bytes": "bytes", "kb": "KB", "kib": "KiB"}
_BODY = _("that buffer profile's lines, with ; between them")
INSPUR = Platform(
    "inspur",
    "Inspur",
    on_first_use(f"{__name__}.driver:InspurDriver"),
    ACCESS,
    dialect=DIALECT,
    own_keys=("buffers", "threshold_unit", "extra", "save_command"),
    form_fields=[
        FormField("threshold_unit", _("ECN unit"), choices=_UNITS),
        FormField("buffers", _("Buffer profiles"), choices={"": _("create and bind"), "keep": "keep"}),
        FormField("buffers.ingress_lossless", _("Ingress lossless"), _BODY, separator=";"),
        FormField("buffers.ingress_lossy", _("Ingress lossy"), _BODY, separator=";"),
        FormField("buffers.egress_lossless", _("Egress lossless"), _BODY, separator=";"),
        FormField("buffers.egress_lossy", _("Egress lossy"), _BODY, separator=";"),
        FormField("save_command", _("Save command"), _("not known")),
    ],
    keep=on_first_use(f"{__name__}.custom_commands:keep"),
    port_name_error=N_(
        "{name} is not a port of an Inspur switch, which has one slot and ports numbered from 1; "
        "write the number on the panel, as in 5 or Eth1/5"
    ),
)
