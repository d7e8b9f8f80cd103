"""Which SONiC this is. The distributions share Redis and `show`, but not always the meaning of the tables."""

import re

from roce_tui.i18n import _
from roce_tui.switches.sonic.database import Database

_COMMUNITY = re.compile(r"(?:SONiC[.-])?(?:master|HEAD|(20\d{4})\d*)(?:[._-].*)?")  # a branch, then the build
_ENTERPRISE = re.compile(r"(?i)enterprise|(?<![\d.])\d{1,2}\.\d+\.\d+\w*-[a-z]")  # such as 4.2.3-Edge_Standard
_FIRST_WITH_PLAIN_NAMES = "202111"
_MANUAL = "set `platform: manual`"


def build_version(text: str) -> str:
    return str(re.findall(r"(?m)^build_version: '?([^'\n]+)", text)[0])


def refusal(version: str, db: Database) -> str:
    """Why nothing may be changed on this switch."""
    kind = db.entry("DEVICE_METADATA", "localhost").get("switch_type", "switch")
    community = _COMMUNITY.fullmatch(version)
    if not community and _ENTERPRISE.search(version):
        return _(
            "{version} is Enterprise SONiC, which configures QoS in its own way; {manual}",
            version=version,
            manual=_MANUAL,
        )
    if kind not in ("switch", "npu"):
        return _("a SONiC switch of type {kind} is not supported; {manual}", kind=kind, manual=_MANUAL)
    if community and community[1] and community[1] < _FIRST_WITH_PLAIN_NAMES:
        return _(
            "{version} writes references as [TABLE|name]; upgrade to {first_with_plain_names} or later, or {manual}",
            version=version,
            first_with_plain_names=_FIRST_WITH_PLAIN_NAMES,
            manual=_MANUAL,
        )
    return ""


def fork(version: str) -> str:
    """Why a build that is not known for the community's needs consent."""
    if _COMMUNITY.fullmatch(version):
        return ""
    whose = "Edgecore's fork of SONiC" if version.lower().startswith("edgecore") else "not a known community build"
    return _(
        "{version} is {whose}, and its QoS tables may differ from those that roce-tui writes",
        version=version,
        whose=whose,
    )
