from roce_tui.checks.nic_counters import from_counters as from_counters  # TRANSITION
