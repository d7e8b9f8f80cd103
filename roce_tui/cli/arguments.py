# TRANSITION
from roce_tui.switches.registry import DRIVEN

SWITCHES = DRIVEN
