"""Describing a site in the wizard: from a cabling sheet, from another profile, and briefly."""

import re
import shutil
from types import SimpleNamespace

import pytest

from roce_tui.profile.load import parse_profile, read_profile, validate_profile
from roce_tui.screens.app import Wizard
from roce_tui.screens.wizard_state import WizardState
from roce_tui.simulator.lab import standard_site
from tests.profile.samples import ROOT
from tests.profile.test_importing import workbook
from tests.screens.driving import driving

LOGIN = {"login_user": "ops", "login_key_file": "lab/lab_key", "login_known_hosts": "lab/lab_known_hosts"}
OLD_SITE = """
version: 1
name: old
login: {user: ops, key_file: lab/lab_key, known_hosts: lab/lab_known_hosts}
networks: [{name: roce, subnet: 10.5.0.0/24, vlan: 55, mtu: 4200, gateway: 10.5.0.1, gateway_on: sw1}]
qos: {dscp: 24}
test: {duration: 1s, min_percent: 85}
switches: [{name: sw1, address: old-switch.example, platform: inspur, threshold_unit: bytes, save_command: write}]
hosts: [{name: old1, address: old1.example, ports: [{interface: eth7, ip: 10.5.0.11, switch: sw1, switch_port: 30}]}]
"""


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def at(lab, name):
    return f"127.0.0.1:{lab.servers[name].port}"


def cables(lab):
    heading = ["主机名", "管理IP", "网卡", "业务IP", "交换机", "交换机IP", "交换机端口", "VLAN", "交换机平台"]
    return [heading] + [
        [name, at(lab, name), "ens1np0", f"10.7.0.{20 + number}/24", "sw1", at(lab, "sw1"), number, 70, "Inspur"]
        for number, name in enumerate(lab.fabric.hosts, 1)
    ]


def write_csv(path, rows):
    text = "\r\n".join(";".join(map(str, row)) for row in [["布线表"], [], *rows])
    path.write_text(text, encoding="utf-8-sig")


def ports_in(path):
    return [(port.interface, port.ip, port.switch_port) for host in read_profile(path).hosts for port in host.ports]


async def begin_import(wizard):
    await wizard.press("enter", "enter")
    await wizard.fill(name="hall", **LOGIN)
    await wizard.choose("Import a cabling sheet")


async def test_a_sheet_is_mended_read_again_and_dialled_only_once_accepted(make_lab, tmp_path):
    lab = make_lab(hosts=9)
    rows = cables(lab)
    write_csv(sheet := tmp_path / "布线.csv", [*rows[:2], [*rows[2][:6], "1月2日", *rows[2][7:]], *rows[3:]])
    async with driving(Wizard()) as wizard:
        await begin_import(wizard)
        await wizard.press("enter")
        assert "row 5, column G (交换机端口): 1月2日 is a date" in wizard.words
        write_csv(sheet, rows)
        await wizard.press("right", "enter")
        assert re.search(r"Use these 9 hosts, with 9 ports\? Hosts: node\[1-9\] .*10.7.0.0/24", wizard.words)
        assert not wizard.app.steps.state.engine
        await wizard.press("y")
        assert re.search(r"✓ Hosts node\[1-9\] 9 hosts, 9 ports", wizard.words)
        await wizard.choose("9 hosts")
        await wizard.fill(name="7")
        assert "ens1np0 10.7.0.27/24 to sw1 port 7" in wizard.words
        await wizard.press("ctrl+s", "enter")
    assert ports_in(tmp_path / "hall.yaml") == [("ens1np0", f"10.7.0.{20 + n}/24", str(n)) for n in range(1, 10)]
    assert read_profile(tmp_path / "hall.yaml").networks[0].vlan == 70


async def test_a_workbook_asks_which_sheet_and_a_declined_import_changes_nothing(lab, tmp_path):
    workbook(tmp_path / "cables.xlsx", cables(lab)[:2], cables(lab))
    async with driving(Wizard()) as wizard:
        await begin_import(wizard)
        await wizard.fill(path="~nobody-here/cables.xlsx")
        assert "there is no such file" in wizard.words
        await wizard.fill(path=f"'{tmp_path}/cables.xlsx'")
        assert "Which sheet has the cables?" in wizard.words
        await wizard.press("right", "ctrl+s")
        assert "Use these 2 hosts" in wizard.words
        await wizard.press("enter")
        assert wizard.app.steps.state.data["hosts"] == []


async def begin_reuse(wizard):
    await wizard.press("down", "down", "enter", "enter")
    await wizard.fill(name="new", **{"networks[0]_subnet": "10.6.0.0/24"})
    assert re.search(r"gateway 10.5.0.1 ✗ .*10.6.0.0/24", wizard.words)
    await wizard.fill(**{"networks[0]_gateway": "10.6.0.1"})
    assert ".example" not in str(wizard.app.steps.state.data)


def assert_is_like(old_text, path):
    old, new = parse_profile(old_text), read_profile(path)
    assert (new.qos, new.test) == (old.qos, old.test)
    (before,), (after,) = old.switches, new.switches
    assert (after.platform, after.save_command, after.address) == (before.platform, before.save_command, "127.0.0.1")
    network = new.networks[0]
    assert (network.vlan, network.mtu, str(network.gateway), network.gateway_on) == (55, 4200, "10.6.0.1", "sw1")
    assert path.with_name("old.yaml").read_text() == old_text


async def test_a_new_site_from_a_profile_asks_for_its_devices(lab, tmp_path):
    (tmp_path / "old.yaml").write_text(OLD_SITE)
    async with driving(Wizard()) as wizard:
        await begin_reuse(wizard)
        await wizard.press("enter")
        await wizard.fill(address=at(lab, "sw1"))
        for name in lab.fabric.hosts:
            await wizard.press("enter")
            await wizard.fill(address=at(lab, name))
            await wizard.press("ctrl+s")
        await wizard.press("ctrl+s", "enter")
    assert_is_like(OLD_SITE, tmp_path / "new.yaml")
    assert ports_in(tmp_path / "new.yaml") == [("ens1np0", "10.6.0.11", "1"), ("ens1np0", "10.6.0.12", "2")]


async def test_a_new_site_from_a_profile_takes_a_sheet_and_finds_its_cables(make_lab, tmp_path):
    data = standard_site(2, "eos").as_data()
    for host, cage in zip(data["hosts"], (5, 9), strict=True):
        host["ports"][0]["switch_port"] = cage
    lab = make_lab(validate_profile(data))
    (tmp_path / "old.yaml").write_text(old := re.sub("platform: [^}]+", "platform: eos", OLD_SITE))
    rows = [[name, at(lab, name), "ens1np0", "sw1", at(lab, "sw1")] for name in lab.fabric.hosts]
    write_csv(tmp_path / "cables.csv", [["Host", "Address", "NIC", "Switch", "Switch IP"], *rows])
    async with driving(Wizard()) as wizard:
        await begin_reuse(wizard)
        await wizard.choose("Import a cabling sheet")
        await wizard.press("enter", "y", "enter")
        assert "Put these into the profile?" in wizard.words
        await wizard.press("y", "ctrl+s", "enter")
    assert_is_like(old, tmp_path / "new.yaml")
    expected = [("ens1np0", "10.6.0.11", "Ethernet5/1"), ("ens1np0", "10.6.0.12", "Ethernet9/1")]
    assert ports_in(tmp_path / "new.yaml") == expected


@pytest.mark.skipif(not shutil.which("ssh"), reason="the names are resolved by OpenSSH")
async def test_a_range_of_hosts_gets_the_ports_of_the_first(make_lab, tmp_path):
    lab = make_lab(hosts=3)
    (tmp_path / "home/.ssh").mkdir()
    aliases = (f"Host {name}\n HostName 127.0.0.1\n Port {lab.servers[name].port}\n" for name in lab.fabric.hosts)
    (tmp_path / "home/.ssh/config").write_text("".join(aliases))
    async with driving(Wizard()) as wizard:
        await wizard.press("enter", "enter")
        await wizard.fill(name="hall", **LOGIN)
        await wizard.choose("Add a host")
        assert "gpu[01-16]" in wizard.words
        await wizard.fill(name="node[1-3]", address="{name}")
        await wizard.press("ctrl+s")
        assert "Give 2 more hosts the ports of node1" in wizard.words
        await wizard.press("enter", "ctrl+s", "enter")
    assert ports_in(tmp_path / "hall.yaml") == [("ens1np0", f"10.0.0.{n}", None) for n in (11, 12, 13)]


@pytest.mark.parametrize("name", ["site.yaml", "copy.yaml"])
def test_a_brief_profile_stays_brief_under_any_name(tmp_path, name):
    text = (ROOT / "profiles/cluster-256.yaml").read_text(encoding="utf-8").replace("001-256", "001-012")
    (path := tmp_path / "site.yaml").write_text(text, encoding="utf-8")
    state = WizardState(SimpleNamespace(), read_profile(path), path, None)
    state.data["qos"] = {"dscp": "24"}
    state.save(tmp_path / name)
    saved = (tmp_path / name).read_text(encoding="utf-8")
    assert "gpu[001-012]" in saved and "# gpu001 gets" in saved and "gpu007" not in saved
    assert read_profile(tmp_path / name).qos.dscp == 24


async def test_a_file_that_is_no_profile_is_explained_in_the_form(tmp_path):
    (tmp_path / "site.yaml").write_text("version: 1\n" + "".join(f"key{n}: 1\n" for n in range(40)))
    async with driving(Wizard()) as wizard:
        await wizard.press("down", "enter", "enter")
        assert "`roce-tui validate` lists the rest" in wizard.words
        await wizard.fill(path="cables.xlsx")
        assert "this is a cabling sheet" in wizard.words
