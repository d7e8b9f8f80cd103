# TRANSITION
from roce_tui.nics.nvidia.lspci import parse_cards as parse_cards
from roce_tui.nics.nvidia.lspci import parse_limits as parse_limits
from roce_tui.nics.nvidia.lspci import parse_links as parse_links
