"""An inventory and a playbook that carry the persistence files."""
