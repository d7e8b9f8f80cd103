"""The forms in which people paste."""

import pytest

from roce_tui.errors import BadInput
from tests.diagnose.samples import GID_ROWS, HEALTHY, diagnosis, faults, qos

PROMPTS = {
    "$ ": "log",
    "# ": "log",
    "": "log",
    "sudo ": "log",
    "% ": "log",
    "❯ ": "log",
    "➜  ~ ": "log",
    "bash-5.1$ ": "log",
    "On the server: ": "log",
    "ops@node1:~$ sudo -E /usr/bin/": "node1",
    "[root@node1 ~]# ": "node1",
    "(venv) ops@node1:/opt/a b$ ": "node1",
    "ops@node1 ~ % ": "node1",
    "node1:~ # ": "node1",
    "node1# ": "node1",
    "[10:42:07] ops@node1:~$ ": "node1",
    "\x1b]0;ops@node1: ~\x07\x1b[01;32mops@node1\x1b[00m:\x1b[01;34m~\x1b[00m$ ": "node1",
    "┌──(ops㉿node1)-[~]\n└─$ ": "node1",
    "ops@laptop:~$ ssh -p 22 root@node1 ": "node1",
}
FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "spaces": lambda text: text.expandtabs(),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "quoted": lambda text: "".join(f"> {line}\n" for line in text.splitlines()),
    "fenced": lambda text: "I ran\n```console\n" + text.replace("\n", "\n```\nand got\n```\n", 1) + "```\nWhy?",
    "double-spaced": lambda text: text.replace("\n", "\n\n"),
    "coloured by grep": lambda text: text.replace("trust", "\x1b[01;31m\x1b[Ktrust\x1b[m\x1b[K"),
    "typographic dash": lambda text: text.replace(" -i", " –i"),
    "continued": lambda text: text.replace(" -i", " \\\n  -i"),
}


def places(text):
    return [(finding.id, finding.device, finding.port) for finding in diagnosis(text).findings]


@pytest.mark.parametrize(("prompt", "host"), PROMPTS.items())
def test_prompts(prompt, host):
    assert places(f"{prompt}mlnx_qos -i eth2\n{qos('pcp')}") == [("trust-pcp-untagged", host, "eth2")]


@pytest.mark.parametrize("form", FORMS)
def test_forms(form):
    text = FORMS[form](f"$ mlnx_qos -i eth2\n{qos('pcp', ())}")
    assert places(text) == [("trust-pcp-untagged", "log", "eth2"), ("pfc-off", "log", "eth2")]


def test_output_without_its_command_takes_no_other_commands_port():
    assert places(f"$ ethtool -i eth9\ndriver: igb\n{qos('pcp')}") == [("trust-pcp-untagged", "log", None)]


def test_pdsh_lines_go_to_their_hosts():
    rows = zip(qos().splitlines(), qos(pfc=()).splitlines(), strict=True)
    text = "$ pdsh -w n[1-2] mlnx_qos -i eth2\n" + "".join(f"n1: {one}\nn2: {two}\n" for one, two in rows)
    assert places(text) == [("pfc-off", "n2", "eth2")]


@pytest.mark.parametrize("between", ["", "and the other:\n", "root@a:~# mlnx_qos -i eth2\n"])
@pytest.mark.parametrize("masks", [[(2, 3), (3,)], [(3,), (2, 3)]])
def test_differing_outputs_are_two_observations(between, masks):
    found = faults(f"root@a:~# mlnx_qos -i eth2\n{qos(pfc=masks[0])}{between}{qos(pfc=masks[1])}")
    assert list(found) == ["pfc-mismatch"]
    assert "mlnx_qos -i eth2 -f 0,0,0,1,0,0,0,0" in found["pfc-mismatch"].fix


def test_a_change_clears_a_fault_only_when_it_is_read_back():
    before, change = f"$ mlnx_qos -i eth2\n{qos(pfc=())}", "$ mlnx_qos -i eth2 -f 0,0,0,1,0,0,0,0\n"
    assert not faults(before + change + qos())
    assert "pfc-off" in faults(before + change + "Netlink error: Operation not permitted (1)\n")
    assert "pfc-off" in faults(before + change.replace("$", "root@other:~#") + qos())
    assert "pfc-off" in faults(before + change.replace("eth2", "eth3") + qos())


def test_healthy_output_gives_no_fault_wherever_it_is_cut():
    for end in range(HEALTHY.index("DCBX") + 30, len(HEALTHY) + 1, 3):
        if not HEALTHY[:end].endswith(("--tclass=1", "--tclass=10")):  # these could have been typed
            assert not faults(HEALTHY[:end]), HEALTHY[:end][-80:]
    assert not diagnosis(HEALTHY).findings


def test_what_a_filter_hides_is_asked_for():
    text = f"$ mlnx_qos -i eth2 | grep trust\nPriority trust state: dscp\n$ show_gids | grep v1\n{GID_ROWS[0]}"
    found = diagnosis(text)
    assert not found.findings
    assert {"mlnx_qos -i eth2", "show_gids"} <= {step.command for step in found.next_commands}
    assert [step.command for step in diagnosis(HEALTHY).next_commands] == ["cma_roce_tos -d mlx5_0"]


def test_a_post_number_is_not_a_value():
    assert not faults(f"{qos()}$ cma_roce_tos -d mlx5_0\nprints nothing for me.\n2\nHello,\n")


@pytest.mark.parametrize(
    "text", ["", "ib_send_bw is slow, and mlnx_qos fails\n", "$ ls\na b\n", "$ mlnx_qos -i eth2\n"]
)
def test_nothing_recognisable(text):
    with pytest.raises(BadInput, match="nothing in the text"):
        diagnosis(text)


def test_a_strange_name_never_reaches_a_fix():
    assert "-i INTERFACE" in faults(f"$ mlnx_qos -i $(nic)\n{qos('pcp')}")["trust-pcp-untagged"].fix
