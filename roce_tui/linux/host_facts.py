# TRANSITION
from roce_tui.linux.sysfs import BOOT_ID as BOOT_ID
from roce_tui.site.inventory import read_host as read_host
