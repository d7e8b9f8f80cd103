"""Profiles as people type and save them."""

import re

import pytest

from roce_tui.errors import BadInput
from roce_tui.profile.load import anchored, parse_profile, read_profile, validate_profile
from roce_tui.profile.schema import Qos
from roce_tui.profile.suggestions import did_you_mean
from roce_tui.text.port_names import port_number
from tests.profile.samples import EXAMPLES, ROOT, SITE, edited, site


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_examples_validate_and_survive_as_data(path, roce):
    assert roce("validate", path).code == 0
    profile = read_profile(path)
    assert validate_profile(profile.as_data()) == profile


def test_the_documented_profile_validates():
    page = ROOT / "docs/profile.md"
    profile = parse_profile(re.findall(r"(?s)```yaml\n(.*?)```", page.read_text(encoding="utf-8"))[0])
    assert profile.hosts[0].ports[0].switch_port == "1"


def test_notepad_file_with_chinese_names(tmp_path):
    text = SITE.replace("name: node1", "name: 节点一  # 机柜 3").replace(": sw1,", ": 交换机,")
    (tmp_path / "机房.yaml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    profile = read_profile(tmp_path / "机房.yaml")
    assert [device.name for device in profile.devices] == ["节点一", "node2", "交换机"]
    assert profile == parse_profile(text)


@pytest.mark.parametrize(
    "pairs",
    [
        ("platform: inspur", "Platform: INSPUR", "hosts:", "HOSTS:", "strict, strict", "Strict, STRICT"),
        ("switch_port: 1", "Switch-Port: 1", "qos_ports", "QoS ports"),
        ("inspur", "ｉｎｓｐｕｒ", "name: site", "name:\u00a0site", "  pfc", "\u3000\u3000pfc"),
        ("150KB", "150 kb", "1500KB", "1.5MB", "probability: 80", "probability: 80%"),
        ("[3]", "3", "[10, 10, 10, 50, 10, 10, strict, strict]", "10%，10%，10%，50%，10%，10%，strict，strict"),
        ("vlan: 100", "vlan: 0100", "version: 1", 'version: "1.0"', "11/24", "11/255.255.255.0"),
        ("mtu: 9000", "mtu: 9000, gateway: ", "switches:", "test:\nswitches:"),
        ("{interface: ens1,", "&port {interface: ens1,", "12/24, switch: sw1", "12/24, <<: *port"),
    ],
)
def test_other_spellings_mean_the_same(pairs):
    assert site(*pairs).as_data() == site().as_data()


@pytest.mark.parametrize("word", ["on", "No", "1:1", "010", "1e3", "2024-01-02"])
def test_yaml_lookalikes_stay_text(word):
    assert site("name: node1", f"name: {word}").hosts[0].name == word


@pytest.mark.parametrize(("word", "meant"), [("on", True), ("ON", True), ("Yes", True), ("off", False), ("no", False)])
def test_switches_of_yes_and_no(word, meant):
    assert site("mtu: 9000", f"tagged: {word}").networks[0].tagged is meant


@pytest.mark.parametrize(
    ("text", "number"), [("Eth1/1", 1), ("1:1", 1), ("1/7", 7), ("ethernet 1/17", 17), ("Ethernet9", 9), ("010", 10)]
)
def test_switch_port_keeps_its_text_and_has_a_number(text, number):
    port = site("switch_port: 1", f"switch_port: {text}").hosts[0].ports[0]
    assert (port.switch_port, port_number(port.switch_port)) == (text, number)


@pytest.mark.parametrize("key", Qos.model_fields)
def test_each_qos_setting_can_be_kept(key):
    profile = parse_profile(re.sub(r"(?s)qos:.*?switches:", f"qos: {{{key}: Keep}}\nswitches:", SITE, count=1))
    assert getattr(profile.qos, key) == "keep"
    assert profile.as_data()["qos"] == {key: "keep"}


def test_sections_and_other_settings_can_be_kept():
    profile = site(
        *("login:", "driver: keep\nlink_mode: KEEP\ncongestion: keep\npersist: keep\nlogin:"),
        *("vlan: 100", "vlan: keep, tagged: keep, gateway: keep, gateway_on: sw1, qos: keep", "9000", "keep"),
        *("1-32", "keep, buffers: keep", "10.0.0.11/24", "keep", "pfc:", "cnp: {dscp: keep, priority: keep}\n  pfc:"),
    )
    network, switch = profile.networks[0], profile.switches[0]
    kept = [profile.driver.install, profile.link_mode.type, profile.congestion.algorithm, profile.persist]
    kept += [network.vlan, network.mtu, switch.buffers, profile.qos.cnp, *profile.qos_of(network).model_dump().values()]
    assert set(kept) == {"keep"}
    assert (network.gateway, network.gateway_on, network.tagged, switch.qos_ports) == (None, None, False, [])
    assert profile.address_of(profile.hosts[0].ports[0]) is None
    assert validate_profile(profile.as_data()) == profile


def test_an_override_changes_only_what_it_states_even_after_a_round_trip():
    profile = site("probability: 80", "probability: 20", "mtu: 9000", "qos: {ecn: {max: 2MB}}")
    profile = validate_profile(profile.as_data())
    assert dict(profile.qos_of(profile.networks[0]).ecn) == {"min": 150_000, "max": 2_000_000, "probability": 20}


def test_files_are_relative_to_the_profile(tmp_path):
    profile = site("user: ops}", "key_file: keys/id, known_hosts: ~/hosts}\ndriver: {files: [a.deb, /b.deb]}")
    profile = anchored(profile, tmp_path)
    assert (profile.login.key_file, profile.login.known_hosts) == (f"{tmp_path}/keys/id", f"{tmp_path}/home/hosts")
    assert profile.driver.files == [f"{tmp_path}/a.deb", "/b.deb"]


def test_an_unknown_home_folder_is_explained(tmp_path):
    with pytest.raises(BadInput, match="home folder"):
        anchored(parse_profile(edited("user: ops", "key_file: ~no-such-user/id")), tmp_path)


def test_a_slip_is_matched_among_thousands_of_names():
    names = [f"leaf{number:04}" for number in range(4096)]
    assert [did_you_mean(word, names) for word in ("leef2077", "LEAF2077x")] == ["did you mean leaf2077?"] * 2
