import time
from pathlib import Path

from roce_tui.model.command import command
from roce_tui.transport.operator import Operator


class Person(Operator):
    """Types the given secrets in turn, and remembers all that was shown."""

    def __init__(self, *secrets, trusts=False):
        self.secrets = list(secrets)
        self.trusts = trusts
        self.asked = []
        self.questions = []
        self.saw = []

    def secret(self, prompt):
        self.asked.append(prompt)
        return self.secrets.pop(0) if self.secrets else None

    def confirm(self, question):
        self.questions.append(question)
        return self.trusts

    def transcript(self, device, direction, text):
        self.saw.append(text)


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def answers(sessions, name="node1"):
    return sessions.host(name).read([command("echo", "hello")])[0].output == "hello\n"


def altered(profile, switch=None, **login):
    """The profile with these login settings on every device, and these fields on its switch."""
    return profile.model_copy(
        update={
            "login": profile.login.model_copy(update=login),
            "switches": [device.model_copy(update=switch or {}) for device in profile.switches],
        }
    )
