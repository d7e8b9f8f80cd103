from roce_tui.switches.access import LimitedAccess
from roce_tui.switches.base import Platform
from roce_tui.switches.cumulus import CUMULUS
from roce_tui.switches.cumulus import access as cumulus_access
from roce_tui.switches.eos import EOS
from roce_tui.switches.eos import access as eos_access
from roce_tui.switches.inspur import INSPUR
from roce_tui.switches.inspur import access as inspur_access
from roce_tui.switches.manual import MANUAL
from roce_tui.switches.nxos import NXOS
from roce_tui.switches.nxos import access as nxos_access
from roce_tui.switches.sonic import SONIC
from roce_tui.switches.sonic import access as sonic_access

PLATFORMS: dict[str, Platform] = {platform.name: platform for platform in (INSPUR, MANUAL, NXOS, EOS, CUMULUS, SONIC)}
LIMITED_ACCESS: dict[str, LimitedAccess] = {
    "inspur": inspur_access.ACCESS,
    "nxos": nxos_access.ACCESS,
    "eos": eos_access.ACCESS,
    "cumulus": cumulus_access.ACCESS,
    "sonic": sonic_access.ACCESS,
}
