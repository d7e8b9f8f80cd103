"""A switch that runs Linux. It is reached as a host is, but what it prints may hold secrets."""

from roce_tui.errors import DeviceError
from roce_tui.i18n import _
from roce_tui.profile.schema import Login, Switch
from roce_tui.text.redaction import without_secrets
from roce_tui.transport.host_session import LOCAL, HostSession
from roce_tui.transport.operator import Direction, Operator
from roce_tui.transport.ssh import Connector


class LinuxSwitchSession(HostSession):
    def __init__(self, switch: Switch, login: Login, connector: Connector, operator: Operator) -> None:
        if switch.console or login.legacy_ssh or not switch.address or switch.address.lower() == LOCAL:
            raise DeviceError(
                switch.name, _("runs Linux, so it needs an SSH address, with no `console` or `legacy_ssh`")
            )
        super().__init__(switch.name, switch.address, login, connector, _Discreet(operator))
        assert self._transport
        self.identity = self._transport.get_remote_server_key().fingerprint


class _Discreet(Operator):
    def __init__(self, operator: Operator) -> None:
        self._operator = operator

    def transcript(self, device: str, direction: Direction, text: str) -> None:
        self._operator.transcript(device, direction, without_secrets(text))
