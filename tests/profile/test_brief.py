import random

import pytest

from roce_tui.profile.hostlist import ranges
from roce_tui.profile.load import InvalidProfile, parse_profile, read_profile, validate_profile
from roce_tui.profile.save import save_profile
from tests.profile.samples import ROOT

BRIEF = """\
version: 1
name: brief
networks:
  - {name: a, subnet: 10.1.0.0/24, gateway: 10.1.0.1}
  - {name: b, subnet: 10.2.0.0/24}
switches:
  - {name: "leaf[1-3]", address: "192.0.2.[201-203]", platform: nxos}
layouts:
  # as racked
  - name: gpu
    ports:
      - {interface: ens1, network: a, ip: auto, switch: "leaf[1-2]", switch_port: "Eth1/[1-4]"}
      - {interface: ens2, network: b, ip: "10.2.0.[101-200]", switch: leaf3, switch_port: [1-63/2]}
hosts:
  # hall B
  - name: gpu[01-06,08]
    address: 192.0.2.[1-7]
    layout: gpu
"""


def brief(*pairs):
    text = BRIEF
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    return text


def cables(profile):
    return {host.name: [(port.ip, port.switch, port.switch_port) for port in host.ports] for host in profile.hosts}


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("g[08-10]", "g08 g09 g10"),
        ("g[9-10, 1]x", "g9x g10x g1x"),
        ("g[01:02，5]", "g01 g02 g5"),
        ("r[1-2]g[0-4/4]", "r1g0 r1g4 r2g0 r2g4"),
        ("[b]g[1]", "[b]g[1]"),
    ],
)
def test_ranges(text, names):
    assert ranges.expand(text) == names.split()


def test_ports_follow_the_number_of_the_host():
    profile = parse_profile(BRIEF)
    assert [(host.name, host.address) for host in profile.hosts][-2:] == [
        ("gpu06", "192.0.2.6"),
        ("gpu08", "192.0.2.7"),
    ]
    assert profile.device("leaf2").address == "192.0.2.202"
    assert cables(profile)["gpu01"] == [("10.1.0.11", "leaf1", "Eth1/1"), ("10.2.0.101", "leaf3", "1")]
    assert cables(profile)["gpu08"] == [("10.1.0.18", "leaf2", "Eth1/4"), ("10.2.0.108", "leaf3", "15")]


@pytest.mark.parametrize("names", ["gpu[01-08]", "gpu[08,05,01]", "gpu05"])
def test_no_host_moves_when_others_come_go_or_change_places(names):
    before = cables(parse_profile(BRIEF))
    after = cables(parse_profile(brief("gpu[01-06,08]", names, "192.0.2.[1-7]", '"{name}.example"')))
    assert "gpu05" in after
    assert all(after[name] == before[name] for name in after.keys() & before)


def test_first_and_number_say_where_counting_begins():
    text = brief("  - name: gpu\n", "  - name: gpu\n    first: 21\n") + "    number: 21-27\n"
    assert cables(parse_profile(text))["gpu08"] == [("10.1.0.37", "leaf2", "Eth1/3"), ("10.2.0.107", "leaf3", "13")]


def test_the_large_example():
    profile = read_profile(ROOT / "profiles/cluster-256.yaml")
    assert sum(len(host.ports) for host in profile.hosts) == 2048
    assert cables(profile)["gpu256"][0] == ("10.1.1.10", "leaf1", "Eth1/64/4")


STATED = "  - {name: nas, address: nas.example, ports: [{interface: e0, network: a, ip: 10.1.0.13}]}\n"


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (brief('"leaf[1-3]"', "leaf[1-3]"), 7, 'in quotes: "leaf[1-3]"'),
        (brief("192.0.2.[1-7]", "{name}.example"), 17, 'in quotes: "{name}.example"'),
        (brief("[1-7]", "[1-6]"), 17, "6 values for 7 names"),
        (brief("[01-06,08]", "[06-01]"), 16, "counts down"),
        (brief("[01-06,08]", "[01-06"), 16, "not closed"),
        (brief("[01-06,08]", "[1-999999999]"), 16, "more than 4096"),
        (brief("layout: gpu", "layout: gpus"), 18, "did you mean gpu?"),
        (brief("ens2", "ens 2"), 13, "layouts[0].ports[1].interface: 'ens 2' is not"),
        (brief("10.1.0.0/24", "10.1.0.0/28"), 12, "for gpu05, the subnet 10.1.0.0/28 is too small"),
        (brief("10.1.0.1}", "10.1.0.12}"), 12, "for gpu02, `auto` gives 10.1.0.12, as does networks[0].gateway"),
        (BRIEF + STATED, 12, "for gpu03, `auto` gives 10.1.0.13, as does hosts[1].ports[0].ip"),
        (brief("06,08]", "06,09]"), 12, "for gpu09, its number 9 is outside the 1 to 8"),
        (brief("[1-63/2]", "7"), 13, "for gpu02, is a duplicate of layouts[0].ports[1].switch_port (for gpu01)"),
        (BRIEF + "  - {name: head, address: head.example, layout: gpu}", 19, "head has no number"),
        (BRIEF + STATED.replace("10.1.0.13", "10.9.0.1"), 19, "hosts[1].ports[0].ip: 10.9.0.1 is outside"),
    ],
)
def test_a_mistake_is_reported_once_at_the_line_that_was_written(text, line, words):
    with pytest.raises(InvalidProfile) as caught:
        parse_profile(text)
    assert [problem.line for problem in caught.value.problems] == [line]
    assert words in str(caught.value)


def saved(tmp_path, edit, text=BRIEF):
    (path := tmp_path / "site.yaml").write_text(text)
    edit(data := read_profile(path).as_data())
    save_profile(profile := validate_profile(data), path)
    assert read_profile(path) == profile
    return path.read_text()


def test_saving_keeps_the_brief_forms_and_their_comments(tmp_path):
    text = saved(tmp_path, lambda data: data.update(qos={"dscp": 24}))
    assert "# hall B\n- {name: 'gpu[01-06,08]', address: '192.0.2.[1-7]', layout: gpu}\n" in text
    assert "# as racked\n- name: gpu\n" in text
    assert "name: 'leaf[1-3]'" in text


def test_only_an_edited_host_is_written_out(tmp_path):
    text = saved(tmp_path, lambda data: data["hosts"][2]["ports"][0].update(switch_port="Eth1/9"))
    assert "{name: 'gpu[01-02]', address: '192.0.2.[1-2]', layout: gpu}\n- name: gpu03\n" in text
    assert "{name: 'gpu[04-06,08]', address: '192.0.2.[4-7]', layout: gpu}" in text


@pytest.mark.parametrize("seed", range(8))
def test_no_edit_is_lost(tmp_path, seed):
    def edit(data):
        chance = random.Random(seed)
        data["hosts"] = chance.sample(data["hosts"], 5) if seed % 2 else data["hosts"][1:]
        chance.choice(data["hosts"])["login"] = {"user": "other"}
        chance.choice(data["switches"])["qos_ports"] = "1-4"
        if seed > 5:
            data["networks"][0]["subnet"] = "10.0.0.0/15"

    assert "user: other" in saved(tmp_path, edit, BRIEF + "    number: [2-8]\n" * (seed % 3 == 0))
