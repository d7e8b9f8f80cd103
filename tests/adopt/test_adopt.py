from pathlib import Path

import pytest
import yaml

from roce_tui.cli.main import main
from roce_tui.profile.load import parse_profile, validate_profile
from roce_tui.profile.save import profile_text
from roce_tui.simulator.lab import example_site, infiniband_site, standard_site
from tests.engine.support import edit, site, state

ODD_QOS = {
    "dscp": 34,
    "priority": 4,
    "ets": [5, 5, 10, 10, 60, 10, "strict", "strict"],
    "ecn": {"min": 200_000, "max": 900_000, "probability": 35},
}


def forget(lab):
    """Leaves a profile that says where the devices and cables are, and is wrong about the rest."""

    def change(data):
        data.pop("qos", None), data.pop("congestion", None)
        data["networks"] = [{"name": n["name"], "subnet": f"172.16.{at}.0/24"} for at, n in enumerate(data["networks"])]
        for port in (port for host in data["hosts"] for port in host["ports"]):
            port["ip"] = "keep"

    edit(lab, change)


def meaning(profile):
    networks = [
        (n.subnet, n.vlan, n.tagged, n.mtu, n.gateway, n.gateway_on, profile.congestion_of(n).dcqcn.tuning)
        for n in profile.networks
    ]
    policies = [profile.qos_of(network) for network in profile.networks]
    qos = [(q.trust, q.dscp, q.priority, q.lossless, q.shares, q.pause, q.cnp.model_dump()) for q in policies]
    return networks, qos, [profile.address_of(port) for host in profile.hosts for port in host.ports]


@pytest.fixture
def adopt(roce):
    def run(lab):
        """The result, after checking it against `plan`, and the profile."""
        before = state(lab)
        result = roce("adopt", lab.path)
        assert state(lab) == before
        assert "profile" in result.data, result.stderr
        (path := lab.path.with_name("adopted.yaml")).write_text(result.data["profile"])
        assert roce("plan", path).data["changes"] == result.data["changes"]
        return result, parse_profile(result.data["profile"])

    return run


def kept(result):
    return {entry["setting"] for entry in result.data["kept"]}


def odd(result):
    return {(entry["device"], entry["setting"]): entry["value"] for entry in result.data["disagreements"]}


@pytest.mark.parametrize("platform", ["inspur", "nxos", "eos", "cumulus", "sonic"])
def test_a_site_is_found_again_on_every_platform(make_lab, roce, adopt, platform):
    data = standard_site(2, platform).as_data()
    data["qos"] = ODD_QOS | ({"priority": 3} if platform == "cumulus" else {})
    data["networks"][0] |= {"vlan": 42, "mtu": 4200}
    lab = make_lab(validate_profile(data))
    assert roce("apply", lab.path, "--yes", "--allow", "all").code == 0
    wanted = lab.profile
    forget(lab)
    result, profile = adopt(lab)
    assert (result.code, result.data["changes"], result.data["kept"]) == (0, [], [])
    assert meaning(profile) == meaning(wanted)
    assert (profile.qos.ecn, profile.persist) == (wanted.qos.ecn, True)


def rails():
    data = example_site("two-rails").as_data()
    data["networks"][1]["qos"] = {"dscp": 28}
    return validate_profile(data)


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (rails, {}),
        (lambda: example_site("dcqcn"), {}),
        (lambda: example_site("ztr"), {}),
        (lambda: standard_site(2, "nxos"), {"stack": "inbox"}),
        (lambda: standard_site(2, "eos", "cx3pro"), {"nic": "cx3pro"}),
        (lambda: example_site("soft-roce"), {"stack": "inbox"}),
    ],
    ids=["rails", "dcqcn", "ztr", "inbox", "pcp", "soft"],
)
def test_other_kinds_of_site_are_found_again(commissioned, adopt, make, options):
    lab = commissioned(make(), **options)
    wanted = lab.profile
    forget(lab)
    result, profile = adopt(lab)
    assert (result.code, result.data["changes"]) == (0, [])
    assert kept(result) == ({"qos.ecn"} if wanted.qos.ecn == "keep" else set())
    assert meaning(profile) == meaning(wanted)


def test_a_true_profile_comes_back_as_it_is_and_alone_on_standard_output(commissioned, capsys):
    lab = commissioned(site())
    lab.path.write_text(text := f"# Hall 2\n{profile_text(lab.profile)}")
    assert main(["adopt", str(lab.path)]) == 0
    printed = capsys.readouterr()
    assert (printed.out, "The plan of this profile is empty." in printed.err) == (text, True)


def test_the_majority_is_adopted_and_the_odd_host_is_listed(commissioned, adopt):
    lab = commissioned(standard_site(3, "nxos"))
    lab.break_with(["pfc-off"])
    result, profile = adopt(lab)
    assert (result.code, profile.qos.lossless, odd(result)["node2", "qos.pfc"]) == (1, [3], [])
    assert {change["device"] for change in result.data["changes"]} == {"node2"}
    assert "devices-disagree" in result.findings


def test_an_odd_switch_port_is_listed(commissioned, adopt):
    lab = commissioned(standard_site(3, "eos"))
    lab.break_with(["switch-pfc-off"])
    result, profile = adopt(lab)
    assert (result.code, profile.qos.lossless, ("sw1", "pfc") in odd(result)) == (1, [3], True)


@pytest.mark.parametrize("setting", ["cm-tos", "trust", "link"])
def test_a_host_that_the_plan_would_change_is_listed(commissioned, adopt, setting):
    lab = commissioned(site(3, persist=False))
    host = lab.fabric.hosts["node2"]
    if setting == "cm-tos":
        host.ports[0].state.cm_tos = 0
    elif setting == "trust":
        host.ports[0].state.dscp[48] = 0
    else:
        host.netdevs["ens1np0"].up = False
    assert set(odd(adopt(lab)[0])) == {("node2", setting)}


def test_one_curve_in_two_notations_is_no_tie(commissioned, adopt):
    lab = commissioned(standard_site(2, "eos"))
    lab.break_with(["ecn-off"])
    result, _ = adopt(lab)
    assert (result.code, kept(result), {device for device, _ in odd(result)}) == (1, set(), {"sw1"})


def test_switch_ports_that_differ_are_listed_where_no_value_is_adopted(commissioned, adopt):
    lab = commissioned(standard_site(3, "eos"))
    for number in (1, 2):
        lab.fabric.switches["sw1"].inject_fault("no-pfc", number)
    result, _ = adopt(lab)
    assert (result.code, "qos.pfc" in kept(result)) == (1, True)
    assert {entry["port"] for entry in result.data["disagreements"]} == {"Ethernet1/1", "Ethernet2/1"}


def test_what_no_host_could_show_is_not_adopted(commissioned, adopt):
    lab = commissioned(standard_site(2, "eos"))
    for host in lab.fabric.hosts.values():
        host.missing_tools |= {"mlnx_qos", "dcb"}
    result, profile = adopt(lab)
    assert {"qos.trust", "qos.pfc", "qos.dcbx"} <= kept(result)
    assert (profile.qos.lossless, result.data["changes"]) == ("keep", [])


def test_a_speed_that_is_no_longer_checked_is_named(commissioned, adopt):
    lab = commissioned(standard_site(2, "eos"))
    edit(lab, lambda data: data["hosts"][0]["ports"][0].update(speed=100))
    result, profile = adopt(lab)
    assert (profile.hosts[0].ports[0].speed, kept(result)) == ("keep", {"speed"})


def test_a_tie_is_kept_and_both_sides_are_listed(commissioned, adopt):
    lab = commissioned(standard_site(2, "nxos"))
    lab.fabric.hosts["node2"].netdevs["ens1np0"].mtu = 4200
    result, profile = adopt(lab)
    assert (result.code, profile.networks[0].mtu, "mtu" in kept(result)) == (1, "keep", True)
    assert (odd(result)["node1", "mtu"], odd(result)["node2", "mtu"]) == (9000, 4200)


def test_a_site_made_without_persistence_has_its_parameters_stated(commissioned, adopt):
    data = standard_site(2, "sonic").as_data() | {"persist": False, "congestion": {"dcqcn": {"rpg_ai_rate": 77}}}
    lab = commissioned(validate_profile(data))
    forget(lab)
    edit(lab, persist=True)
    result, profile = adopt(lab)
    assert (result.code, result.data["changes"], kept(result)) == (0, [], {"persist"})
    assert (profile.persist, profile.congestion.dcqcn.tuning["rpg_ai_rate"]) == ("keep", 77)


@pytest.mark.parametrize("platform", ["inspur", "nxos", "eos", "cumulus", "sonic"])
def test_factory_settings_are_not_taken_for_a_lossless_network(make_lab, adopt, platform):
    result, profile = adopt(make_lab(standard_site(2, platform)))
    assert {"ip", "qos.dscp", "qos.priority", "persist"} <= kept(result)
    assert profile.qos.lossless in ("keep", [])
    # No profile can leave a port down.
    assert {change["setting"] for change in result.data["changes"]} <= {"link", "enabled", "interface", "admin status"}
    assert result.code == bool(result.data["changes"])


def test_a_port_with_no_address_is_kept_and_listed(commissioned, adopt):
    lab = commissioned(site(3, persist=False))
    lab.fabric.hosts["node3"].netdevs["ens1np0"].addresses.clear()
    result, _ = adopt(lab)
    assert yaml.safe_load(result.data["profile"])["hosts"][2]["ports"][0]["ip"] == "keep"
    assert (result.code, result.data["changes"], odd(result)) == (1, [], {("node3", "ip"): None})


def test_nothing_is_adopted_while_a_device_cannot_be_reached(lab, roce):
    lab.servers["node2"].close()
    result = roce("adopt", lab.path)
    assert (result.code, "profile" in result.data, "node2 could not be read" in result.errors) == (3, False, True)
    assert "profile" in roce("adopt", lab.path, "--limit", "node1,sw1").data


def test_infiniband_is_refused(make_lab, roce):
    result = roce("adopt", make_lab(infiniband_site(2)).path)
    assert (result.code, "InfiniBand cannot be adopted" in result.errors) == (2, True)


def test_what_a_switch_lacks_beyond_its_cabled_ports_is_taken_out(commissioned, adopt):
    lab = commissioned(site(switch={"qos_ports": "1-4"}))
    edit(lab, lambda data: data["switches"][0].update(qos_ports="1-8", extra=[{"command": "lldp run"}]))
    result, profile = adopt(lab)
    assert (result.code, result.data["changes"]) == (0, [])
    assert (profile.switches[0].qos_ports, profile.switches[0].extra) == ([1, 2, 3, 4], [])


RANGES = """\
version: 1
name: hall
persist: false
networks:
  - {name: rail1, vlan: 101, subnet: 10.1.0.0/24}  # the left port
switches:
  - {name: leaf, address: leaf, platform: nxos}
layouts:
  - name: usual
    ports:
      - {interface: ens1np0, ip: auto, switch: leaf, switch_port: "Eth1/[1-4]"}
hosts:
  - {name: "gpu[1-4]", address: "{name}", layout: usual}
"""


def addresses(profile):
    return [str(profile.address_of(port)) for host in profile.hosts for port in host.ports]


@pytest.mark.parametrize("subnet", ["10.1.0.0/24", "172.16.0.0/20"])
def test_allocated_addresses_stay_as_the_hosts_have_them(commissioned, adopt, subnet):
    lab = commissioned(parse_profile(RANGES))
    held = addresses(lab.profile)
    held[1] = "10.1.0.77/24"
    lab.fabric.hosts["gpu2"].netdevs["ens1np0"].addresses[:] = [held[1]]
    # A range has no room for each server's port on loopback, so that goes into the test's own ssh configuration.
    (config := Path.home() / ".ssh/config").parent.mkdir()
    config.write_text(
        "".join(f"Host {d.name}\nHostName {d.address}\nPort {d.login.port}\n" for d in lab.profile.devices)
    )
    lab.path.write_text(
        RANGES.replace("10.1.0.0/24", subnet) + yaml.safe_dump({"login": lab.profile.as_data()["login"]})
    )
    result, profile = adopt(lab)
    assert (result.code, result.data["changes"], addresses(profile)) == (0, [], held)
