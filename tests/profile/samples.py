from pathlib import Path

import pytest

from roce_tui.profile.load import InvalidProfile, parse_profile

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted((ROOT / "profiles").glob("*.yaml"))

SITE = """\
version: 1
name: site
login: {user: ops}
networks:
  - {name: roce, vlan: 100, subnet: 10.0.0.0/24, mtu: 9000}
qos:
  pfc: [3]
  ets: [10, 10, 10, 50, 10, 10, strict, strict]
  ecn: {min: 150KB, max: 1500KB, probability: 80}
switches:
  - {name: sw1, address: sw1.example, platform: inspur, qos_ports: 1-32}
hosts:
  - name: node1
    address: node1.example
    ports:
      - {interface: ens1, ip: 10.0.0.11/24, switch: sw1, switch_port: 1}
  - name: node2
    address: node2.example
    ports:
      - {interface: ens2, ip: 10.0.0.12/24, switch: sw1, switch_port: 2}
"""


def edited(*pairs, text=SITE):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    return text


def site(*pairs):
    return parse_profile(edited(*pairs))


def complaints(text):
    with pytest.raises(InvalidProfile) as caught:
        parse_profile(text, "site.yaml")
    return str(caught.value).split("\n")
