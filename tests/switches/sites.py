"""Sites of other shapes than the standard one."""

from roce_tui.profile.load import validate_profile
from roce_tui.simulator.lab import standard_site

AGREED = ("--yes", "--allow", "switch-wide")


def changed(hosts, platform, change):
    data = standard_site(hosts, platform).as_data()
    change(data)
    return validate_profile(data)


def two_switches(platform="eos", second="nxos", routed=False):
    """node3 is on sw2. Routed, it is also in a network of its own."""

    def change(data):
        data["switches"].append({"name": "sw2", "address": "sw2.example", "platform": second})
        data["links"] = [{"switch": "sw1", "port": 31, "to": "sw2", "to_port": 32, "routed": routed}]
        data["hosts"][2]["ports"][0]["switch"] = "sw2"
        if routed:
            second_network(data, "sw2")

    return changed(3, platform, change)


def second_network(data, switch="sw1"):
    far = {"name": "far", "vlan": 101, "subnet": "10.0.1.0/24", "gateway": "10.0.1.1", "gateway_on": switch}
    data["networks"].append(far)
    for host in data["hosts"]:
        host["ports"][0]["network"] = "roce"
    data["hosts"][-1]["ports"][0] |= {"network": "far", "ip": "10.0.1.13/24"}
