"""A firewall's opening as a setting. No step plans it: the traffic test adds it, and a rollback removes a leftover."""

from roce_tui.linux import firewalls
from roce_tui.linux.firewalls import FirewallRule, Opening
from roce_tui.model.command import Command
from roce_tui.model.fact import Fact
from roce_tui.model.setting import Setting

STEP_NAME = "firewall"
SECONDS = 600


def setting(device: str, opening: Opening, present: Fact[list[FirewallRule]], seconds: int = SECONDS) -> Setting:
    """The value is how many of the rules the firewall holds."""

    def move(old: int, new: int) -> list[Command]:
        # Adding a rule again would not renew it.
        return (firewalls.remove(opening) if old else []) + (firewalls.add(opening, seconds) if new else [])

    return Setting(
        device,
        opening.firewall,
        present.map(len),
        len(opening.rules),
        move,
        subject=opening.as_text(),
        step=STEP_NAME,
        describe=lambda count: f"{opening.ports} open" if count else "closed",
    )
