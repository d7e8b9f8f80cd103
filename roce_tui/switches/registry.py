"""Every switch platform. All other lists of them are derived from this one, and importing it loads no driver."""

from collections.abc import Sequence

from roce_tui.switches.cumulus import CUMULUS
from roce_tui.switches.eos import EOS
from roce_tui.switches.inspur import INSPUR
from roce_tui.switches.nxos import NXOS
from roce_tui.switches.platform import FormField, Platform, on_first_use
from roce_tui.switches.sonic import SONIC

MANUAL = Platform("manual", "Any other, set by hand", on_first_use("roce_tui.switches.manual:ManualDriver"))
PLATFORMS = {platform.name: platform for platform in (INSPUR, NXOS, EOS, CUMULUS, SONIC, MANUAL)}

DRIVEN = tuple(name for name in PLATFORMS if name != MANUAL.name)  # those that roce-tui can log in to
UNDETECTED = tuple(PLATFORMS[name] for name in DRIVEN if not PLATFORMS[name].signature)
OWN_KEYS = tuple(dict.fromkeys(key for platform in PLATFORMS.values() for key in platform.own_keys))


def candidates(stated: str) -> list[Platform]:
    """What a switch can turn out to be, by the profile's `platform`."""
    if stated in PLATFORMS:
        return [PLATFORMS[stated]]
    return [platform for platform in PLATFORMS.values() if platform.signature]


def own_keys(stated: str | None) -> Sequence[str]:
    return PLATFORMS[stated].own_keys if stated in PLATFORMS else ()


def form_fields(stated: str) -> list[FormField]:
    fields = (field for platform in candidates(stated) for field in platform.form_fields)
    return [field for field in fields if stated in PLATFORMS or field.key.partition(".")[0] not in OWN_KEYS]
