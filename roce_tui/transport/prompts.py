# TRANSITION: for screens/dialogs/correct_switch.py
from roce_tui.switches.common.ios_like import IOS_LIKE

stated, example = IOS_LIKE.prompt.pattern, IOS_LIKE.prompt.example
