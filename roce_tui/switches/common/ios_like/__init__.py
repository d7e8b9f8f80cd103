"""What Arista EOS and Cisco NX-OS have in common."""
