"""Turns what `roce-tui share` wrote into replies for the readers, or into a whole site. See docs/sharing.md."""

import re
from types import SimpleNamespace

from roce_tui.checks.audit import audit
from roce_tui.engine.engine import Engine
from roce_tui.model.command import Reply
from roce_tui.profile.load import parse_profile
from roce_tui.profile.schema import Host
from roce_tui.steps.catalog import SAFE_ORDER
from roce_tui.switches.registry import PLATFORMS
from roce_tui.transport.host_session import HostSession
from roce_tui.transport.operator import Operator


class Shared:
    def __init__(self, text):
        _, *parts = re.split(r"(?m)^===== (.*) =====\n", text)
        self.parts = dict(zip(parts[::2], parts[1::2], strict=True))
        self.replies = {}  # device and command, to its last output
        self.missing = []
        pattern = r"(?m)^roce-tui@(\S+)\$ (?:\S+[#>] )?(.*(?:\n> .*)*)\n((?:(?!roce-tui@).*\n)*)"
        for device, command, output in re.findall(pattern, self.parts["commands and replies"]):
            self.replies[device, command.replace("\n> ", "\n")] = output

    def ask(self, device, statuses=None):
        """A transcript has no status for a read: it is 1 after `tool: complaint`, unless `statuses` has the command."""

        def ask(command):
            if (device, str(command)) not in self.replies:
                self.missing.append((device, str(command)))
                return Reply(command, -1, "")
            said, complaint = self.replies[device, str(command)], rf"(?m)^{re.escape(command.argv[0])}: .*\n"
            errors = "".join(re.findall(complaint, said))
            status = (statuses or {}).get(str(command), int(bool(errors)))
            return Reply(command, status, re.sub(complaint, "", said), errors.strip())

        return ask

    def check(self, statuses=None):
        """What `roce-tui check` finds. No device is contacted."""
        engine = Engine(parse_profile(self.parts["profile"]), Operator(), "check")

        def session(name):
            if not isinstance(device := engine.profile.device(name), Host):
                engine.sessions.platforms[name] = PLATFORMS[device.platform]
            return _Recorded(name, self.ask(name, statuses))

        engine.sessions._open, engine._numeric = session, str
        plan = engine.plan(SAFE_ORDER)
        assert not engine.sessions.errors, (engine.sessions.errors, self.missing)
        plan.findings = list(dict.fromkeys([*audit(engine.site), *plan.findings]))
        return plan


class _Recorded(HostSession):
    alive, simulated, target, identity = True, False, None, ""
    login = SimpleNamespace(locked_memory="unlimited", client_address=None, server_address=None)

    def __init__(self, name, ask):
        self.name, self._ask = name, ask

    def read(self, commands):
        return list(map(self._ask, commands))
