"""Every planted secret is `zebra`."""

import json
import re

import pytest

from roce_tui.findings.finding import Finding
from roce_tui.model.command import Reply, command, show
from roce_tui.profile.load import validate_profile
from roce_tui.runs.history import History
from roce_tui.simulator.lab import standard_site
from roce_tui.text.redaction import without_secrets

AGREED = ("--yes", "--allow", "all")
IOS_LIKE = [
    "snmp-server host 10.9.9.9 version 2c zebra",
    "snmp-server host 10.9.9.8 vrf MGMT informs version 2c zebra udp-port 162",
    "snmp-server community zebra ro",
    "snmp-server user ops admins v3 auth sha zebra priv aes zebra",
    "snmp-server usm-user ops authentication md5 zebra privacy des zebra",
    "vrrp 1 peer authentication text zebra",
    "standby 1 authentication zebra",
    "authentication zebra",
    "alias backup copy running-config ftp://ops:zebra@10.9.9.9/backup",
    "exec /usr/bin/TerminAttr -ingestgrpcurl=10.9.9.9:9910 -ingestauth=key,zebra -smashexcludes=ale",
    "exec /usr/bin/TerminAttr -cvopt dc1.auth=key,zebra",
    "tacacs-server host 10.9.9.9 key 7 zebra",
    "ip ospf authentication-key 3 zebra",
    "key-octet-string 7 zebra cryptographic-algorithm AES_128_CMAC",
    "sap pmk zebra",
    "username ops sshkey ssh-ed25519 AAAAC3NzaC1lZDI1NTE5zebra",
    "neighbor 10.9.9.9 password 7 zebra",
]
NVUE = [
    "nv set service snmp-server readonly-community zebra access any",
    "nv set service snmp-server readonly-community-v6 zebra access any",
    "nv set service snmp-server trap-destination 10.9.9.9 community-password zebra version 2c",
    "nv set service snmp-server username ops auth-md5 zebra encrypt-aes zebra",
    "nv set system aaa tacacs server 5 secret zebra",
]
YAML = """\
snmp-server:
  readonly-community:
    zebra:
      access:
        any: {}
  username:
    ops:
      auth-sha:
        zebra-1:
          encrypt-aes:
            zebra-2: {}
  enable: on"""
JSON = [
    {"SNMP_COMMUNITY": {"zebra": {"TYPE": "RO"}, "zebra2": {}}, "mtu": 9000},
    {"SNMP_COMMUNITY|zebra": {"value": {"TYPE": "RO"}}, "mtu": 9000},
    {"auth-md5": {"zebra": {"encrypt-des": {"zebra2": {}}}}, "mtu": 9000},
    {"TACPLUS|global": {"passkey": 'ze"zebra'}, "primary_cak": "zebra", "mtu": 9000},
    {"output": 'hostname a\nsnmp-server host b version 2c zebra\nalias x -p token="zebra"', "mtu": 9000},
]


@pytest.mark.parametrize("text", [*IOS_LIKE, *NVUE, YAML, "{'passkey': 'zebra'}", '"ops" password "zebra"'])
def test_a_secret_is_hidden_once_and_for_all(text):
    hidden = without_secrets(text)
    assert "zebra" not in hidden and hidden[:4] == text[:4]
    assert without_secrets(hidden) == hidden


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("data", JSON)
def test_json_loses_its_secrets_and_nothing_else(data, indent):
    hidden = without_secrets(json.dumps(data, indent=indent))
    assert "zebra" not in hidden and json.loads(hidden)["mtu"] == 9000


@pytest.mark.parametrize(
    "text",
    [
        "Eth1/1        rac01 priv net     connected 100       full    100G    QSFP-100G-CR4",
        "Et1/1      key server   connected    100      full   100G   100GBASE-CR4",
        "modprobe: ERROR: could not insert 'mlx5_ib': Key was rejected by service",
        "sudo: a password is required",
    ],
)
def test_a_row_of_a_port_table_and_an_error_message_stay_whole(text):
    assert without_secrets(text) == text


def test_what_follows_a_secret_in_a_table_stays():
    assert without_secrets(YAML).endswith(
        "      access:\n        any: {}\n" + without_secrets(YAML.split("{}\n", 1)[1])
    )
    assert without_secrets(YAML).endswith("  enable: on")
    entry = 'PORT|Ethernet0 {"description": "rac01 priv net", "mtu": "9100"}'
    assert without_secrets(entry) == entry.replace('net"', '<hidden>"')


@pytest.mark.parametrize("sent", [show("show running-config"), command("nv", "config", "show")])
def test_complaints_and_evidence_are_redacted(sent):
    assert Reply(sent, 1, IOS_LIKE[0]).complaint.endswith("version 2c <hidden>")
    assert Finding("config-differs", "warning", "sw1", None, "", (IOS_LIKE[0],)).evidence[0].endswith("2c <hidden>")


def plant(lab, platform):
    switch = lab.fabric.switches["sw1"]
    if platform == "sonic":
        switch.db["PORT|Ethernet0"]["description"] = "bmc ftp://ops:zebra@10.9.9.9"
        switch.db["DEVICE_METADATA|localhost"]["api_key"] = "zebra"
    elif platform == "cumulus":
        execute = switch.execute
        extra = "".join(f"\n{line}" for line in NVUE)
        switch.execute = lambda argv, stdin: (
            execute(argv, stdin).rstrip("\n") + extra if argv[:3] == ["nv", "config", "show"] else execute(argv, stdin)
        )
    else:
        extra = "".join(f"{line}\n" for line in IOS_LIKE)
        lab.manners["sw1"].rewrite = lambda line, output: (
            re.sub(r"(?m)^(?=interface )", extra, output, count=1)
            if re.fullmatch(r"show (running|startup)-config", line)
            else output
        )


@pytest.mark.parametrize("platform", ["inspur", "nxos", "eos", "cumulus", "sonic"])
def test_no_file_or_output_of_a_run_holds_a_switchs_secret(make_lab, roce, tmp_path, platform):
    lab = make_lab(standard_site(2, platform))
    plant(lab, platform)
    results = [
        roce("apply", lab.path, "--steps", "switch-qos,switch-vlan,persist", "-v", *AGREED),
        roce("report"),
        roce("share", "--output", tmp_path / "data" / "shared.txt"),
        roce("rollback", "-v", *AGREED),
    ]
    assert results[0].changes(device="sw1", status="verified")
    assert (results[-1].code, results[-1].findings) == (0, set())
    files = {path.name: path.read_text(errors="replace") for path in (tmp_path / "data").rglob("*") if path.is_file()}
    planted = "ftp://<hidden>@" if platform != "cumulus" else "community-v6 <hidden>"
    assert planted in files["sw1.running-config"] and planted in files["transcript.log"]
    assert [name for name, text in files.items() if "zebra" in text] == []
    assert "zebra" not in repr(results)


def test_a_copy_that_an_earlier_release_redacted_does_not_differ(make_lab, roce):
    lab = make_lab(standard_site(2, "eos"))
    lab.fabric.switches["sw1"].running.put("alias note", "the key is not here")
    plant(lab, "eos")
    roce("apply", lab.path, "--steps", "switch-vlan", *AGREED)
    copy = History().runs[-1].folder / "sw1.running-config"
    lines = copy.read_text().splitlines()
    first = lines.index(without_secrets(IOS_LIKE[0]))
    lines[first : first + len(IOS_LIKE)] = IOS_LIKE
    words = "password|passwd|passphrase|secret|community|key|key-string|psk|auth|priv|md5|sha"
    copy.write_text(re.sub(rf"(?i)\b({words})([ \t=]+)\S.*", r"\1\2<hidden>", "\n".join(lines)))
    assert "zebra" in copy.read_text() and "the key <hidden>" in copy.read_text()
    lab.fabric.switches["sw1"].running.put("ntp server", "10.9.9.9")
    [differs] = [found for found in roce("rollback", *AGREED).data["findings"] if found["id"] == "config-differs"]
    assert differs["evidence"] == ["+ntp server 10.9.9.9"]


def test_a_profile_that_an_earlier_release_took_still_opens():
    data = standard_site(2).as_data()
    data["switches"][0]["extra"] = [{"command": IOS_LIKE[0]}]
    assert validate_profile(data).switches[0].extra[0].command == IOS_LIKE[0]
