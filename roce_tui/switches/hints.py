# TRANSITION: for adopt/
from roce_tui.switches.base import SwitchState


def ecn_curves(switch: SwitchState) -> list[tuple[int, int, int]]:
    return list(switch.ecn_curves())


def access_vlan(switch: SwitchState, port: str) -> int | None:
    return switch.access_vlan(port)


addresses_in = SwitchState.addresses_in
