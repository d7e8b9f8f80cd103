import shutil
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

import pytest

from roce_tui.engine.sessions import Sessions
from roce_tui.profile.load import validate_profile
from roce_tui.simulator.terminal import Terminal
from roce_tui.storage.data_dir import data_home
from tests.transport.openssh import Sshd, make_key, require
from tests.transport.support import Person


@pytest.fixture(autouse=True)
def virtual_clock():
    """None: these tests are about real programs, and about replies that come late or in pieces."""


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def open_sessions(stack):
    return lambda profile, person=None: stack.enter_context(closing(Sessions(profile, person or Person())))


@pytest.fixture
def key(tmp_path):
    require(shutil.which("ssh-keygen"), "needs OpenSSH's client")
    return make_key(tmp_path / "id")


@pytest.fixture
def known_hosts():
    """The product's own store of approved keys."""
    data_home().mkdir(parents=True, exist_ok=True)
    return data_home() / "known_hosts"


@pytest.fixture
def dot_ssh():
    (Path.home() / ".ssh").mkdir()
    return Path.home() / ".ssh"


@pytest.fixture
def make_sshd(stack, tmp_path, key, known_hosts):
    numbers = count()

    def make(*settings, known=True, **options):
        sshd = stack.enter_context(closing(Sshd(tmp_path / f"sshd{next(numbers)}", key, settings, **options)))
        if known:
            with known_hosts.open("a") as file:
                file.write(sshd.known_as())
        return sshd

    return make


@pytest.fixture
def sshd(make_sshd):
    return make_sshd()


@pytest.fixture
def reach(open_sessions, key):
    """Sessions to hosts and a switch that are all at one address."""

    def make(server=None, person=None, address="127.0.0.1", **login):
        login = ({"user": "root", "port": server.port, "key_file": key} if server else {}) | login
        port = {"interface": "ens1np0", "ip": "10.0.0.11/24"}
        profile = validate_profile(
            {
                "version": 1,
                "name": "site",
                "login": {name: str(value) for name, value in login.items() if value is not None},
                "networks": [{"name": "roce", "subnet": "10.0.0.0/24"}],
                "hosts": [{"name": "node1", "address": address, "ports": [port]}],
                "switches": [{"name": "sw1", "address": "unused.example", "platform": "inspur"}],
            }
        )
        hosts = [profile.hosts[0].model_copy(update={"name": f"node{n}"}) for n in (1, 2, 3)]
        switches = [profile.switches[0].model_copy(update={"address": address})]
        return open_sessions(profile.model_copy(update={"hosts": hosts, "switches": switches}), person)

    return make


@pytest.fixture
def manners(lab):
    return lab.manners["sw1"]


@pytest.fixture
def device(lab):
    return lab.fabric.switches["sw1"]


@pytest.fixture
def connect(lab, manners, device, open_sessions):
    """`wire` turns each of the switch's writes into the pieces that are sent."""

    def connect(wire=lambda data: [data], person=None):
        def serve(channel, _):
            Terminal(lab.fabric, device, manners, channel.recv, lambda d: list(map(channel.sendall, wire(d)))).serve()

        lab.servers["sw1"].serve = serve
        return open_sessions(lab.profile, person).switch("sw1")

    return connect
