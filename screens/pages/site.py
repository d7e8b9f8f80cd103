"""The Site step: devices are entered in forms, and their ports are picked from what they report."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from itertools import islice
from textwrap import shorten

from rich.console import RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option

from roce_tui.checks.cabling import SeenAt
from roce_tui.engine import find_cables
from roce_tui.engine.engine import Engine
from roce_tui.errors import RoceError
from roce_tui.profile.schema import Profile
from roce_tui.profile.yaml_source import Location
from roce_tui.screens.dialogs import correct_switch
from roce_tui.screens.dialogs.basic import QuestionDialog, plain
from roce_tui.screens.forms import draft, from_template, profile_forms
from roce_tui.screens.forms.draft import Data
from roce_tui.screens.forms.form import Field, Form, Values
from roce_tui.screens.forms.profile_forms import Edit
from roce_tui.screens.forms.sheet_import import SheetImport
from roce_tui.screens.pages.page import Offer, Page
from roce_tui.screens.rendering import hanging, sign
from roce_tui.screens.wizard_state import WizardState
from roce_tui.site.site import SitePort
from roce_tui.text.hostlist import fold_names
from roce_tui.text.phrases import counted

GO_ON: Location = ("go on",)
FIND: Location = ("find",)
IMPORT: Location = ("import",)
ALIKE: Location = ("alike",)
NO_SWITCH: Location = ("no switch",)
FIRST_SWITCH: Location = ("switches", 0)
MAX_LISTED = 8  # of hosts, and of switches. More are folded into one row, whose location is the section's
MAX_CABLES_LISTED = 64
_ON_ETHERNET = "Name the hosts and the switch. roce-tui logs in, lists each host's ports, and proposes addresses."
_ON_INFINIBAND = "Name each host that runs OpenSM, and those that are to send test traffic. The rest is discovered."
_ACCESS = {"read-only": "(read-only)", "none": "(no login)"}


class SitePage(Page):
    BINDINGS = [Binding("delete,x", "remove", "Remove", key_display="x", id="site.remove")]

    def __init__(self, state: WizardState, connected: Callable[[], None]) -> None:
        super().__init__(state, "site", "Site", _ON_ETHERNET)
        self._connected = connected
        self.base: Profile | None = None  # the profile that this site is modelled on
        self._rows: list[Location] = []
        self._problems: dict[Location, str] = {}
        self._unfolded: dict[str, list[str]] = {}  # by section, the names that were asked for
        self._cables_unknown = False
        self._without_switch = False  # as the engineer has answered
        self._offered: set[Location] = set()  # forms that the engineer has seen, so that Enter leads to the next

    def compose(self) -> ComposeResult:
        yield Static(self.purpose, classes="purpose")
        yield OptionList(compact=True, classes="menu")

    def enter(self, try_again: bool = False) -> None:
        self._connect(try_again)
        self.query_one(OptionList).focus()

    def _connect(self, try_again: bool = False, then: Callable[[], None] = lambda: None) -> None:
        def connect(engine: Engine) -> None:
            engine.survey(())
            engine.operator.progress("Logging in to the switch")
            engine.fleet.each([switch.name for switch in engine.profile.switches], engine.fleet.session)

        def done(failure: RoceError | None) -> None:
            self.failure = failure
            self._show()
            self._connected()
            then()

        if self.state.data["hosts"]:
            self.state.run(connect, done, done, try_again=try_again)
        self._show()

    def _show(self, chosen: Location | None = None) -> None:
        self.purpose = _ON_INFINIBAND if draft.is_infiniband(self.state.data) else _ON_ETHERNET
        self.query_one(".purpose", Static).update(self.purpose)
        self._problems = self._find_problems()
        entries = list(self._entries())
        self._rows = [location for location, _ in entries]
        options = self.query_one(OptionList).set_options(Option(text) for _, text in entries)
        options.highlighted = self._rows.index(chosen if chosen and chosen in self._rows else self._likely_next())
        self._describe_choice()

    def _find_problems(self) -> dict[Location, str]:
        engine, data = self.state.engine, self.state.data
        if not engine or self.state.worker.busy:
            return {}
        found: dict[Location, str] = {}
        for section in ("switches", "hosts"):
            for index, device in enumerate(data.get(section, [])):
                if error := engine.fleet.errors.get(device["name"]):
                    found[section, index] = error.message
        for index, host in enumerate(data["hosts"]):
            ports = engine.site.ports_of(host["name"])[: len(host.get("ports", []))]
            found |= {("hosts", index, "ports", at): port.problem for at, port in enumerate(ports) if port.problem}
        return found

    def _listed(self, section: str) -> list[tuple[int, Data]]:
        """Of many devices, those that were asked for and the first few that need attention."""
        devices = list(enumerate(self.state.data.get(section, [])))
        if len(devices) <= MAX_LISTED:
            return devices
        odd = {int(location[1]) for location in self._problems if location[0] == section}
        bare = draft.bare_hosts(self.state.data) if section == "hosts" else []
        # While ports are being chosen, the host that the others will copy stays in view.
        wanted = {*sorted(odd)[:MAX_LISTED], *bare[:1], *(index - 1 for index in bare[:1])}
        return [(at, each) for at, each in devices if at in wanted or each["name"] in self._unfolded.get(section, ())]

    def _model_host(self) -> Data | None:
        """The host whose ports can be given to all that have none."""
        hosts, bare = self.state.data["hosts"], draft.bare_hosts(self.state.data)
        return hosts[bare[0] - 1] if bare[1:] and bare[0] else None

    def _entries(self) -> Iterator[tuple[Location, RenderableType]]:
        data, problems, engine = self.state.data, self._problems, self.state.engine

        def entry(location: Location, kind: str, text: str, reached: bool = False) -> tuple[Location, RenderableType]:
            state = "error" if location in problems else "met" if reached else "read"
            lines = [plain(text), *([plain(problems[location], "bold")] if location in problems else [])]
            return location, hanging(Text.assemble(sign(state), f" {kind:8}"), *lines)

        def adding(location: Location, what: str) -> tuple[Location, RenderableType]:
            return location, Text(f"+ {what}", "italic")

        def reached(device: Data) -> bool:
            return bool(engine and (session := engine.fleet.opened.get(device["name"])) and session.alive)

        def folded(section: str) -> Iterator[tuple[Location, RenderableType]]:
            if len(devices := data.get(section, [])) > MAX_LISTED:
                odd = {location[1] for location in problems if location[0] == section}
                ports = sum(len(device.get("ports", [])) for device in devices)
                counts = [f"{len(devices)} {section}", *[counted(ports, "port")] * bool(ports)]
                counts += [f"{len(odd)} with a problem"] * bool(odd)
                names = shorten(fold_names(device["name"] for device in devices), 60, placeholder=" …")
                state = "error" if odd else "met" if all(map(reached, devices)) else "read"
                mark = Text.assemble(sign(state), f" {section.title():8}")
                yield (section,), hanging(mark, plain(f"{names}  {', '.join(counts)}"))

        user = draft.text_at(data, "login.user")
        yield entry(
            (),
            "Site",
            (data.get("name") or "(name and login)")
            + f", as {user}" * bool(user)
            + ", InfiniBand" * draft.is_infiniband(data),
        )
        yield from folded("switches")
        for index, switch in self._listed("switches"):
            seen = engine.fleet.platforms.get(switch["name"]) if engine else None
            words = (
                switch["name"],
                switch.get("console") or switch.get("address"),
                seen.title if seen else switch.get("platform"),
                _ACCESS.get(str(switch.get("access"))),
            )
            yield entry(("switches", index), "Switch", "  ".join(filter(None, words)), reached(switch))
        for index, link in enumerate(data.get("links", [])):
            yield entry(("links", index), "Link", "{switch} port {port}  to {to} port {to_port}".format(**link))
        for index, network in enumerate(data.get("networks", [])):
            vlan = f"  VLAN {network['vlan']}" if "vlan" in network else ""
            text = f"{network['name']}  {network['subnet']}{vlan}  MTU {network.get('mtu', 9000)}"
            yield entry(("networks", index), "Network", text)
        yield from folded("hosts")
        for index, host in self._listed("hosts"):
            yield entry(("hosts", index), "Host", f"{host['name']}  {host['address']}", reached(host))
            if draft.is_infiniband(data):  # each is tested on its first port with a link, unless the profile says
                continue
            for at, port in enumerate(host.get("ports", [])):
                cable = f"  to {port['switch']} port {port['switch_port']}" if "switch" in port else ""
                text = f"  {port.get('interface') or port['pci']}  {port['ip']}{cable}"
                yield entry(("hosts", index, "ports", at), "", text, reached(host))
            yield ("hosts", index, "ports", len(host.get("ports", []))), Text(f"{'':13}+ port", "italic")
        if model := self._model_host():
            yield (
                ALIKE,
                plain(f"+ Give {len(draft.bare_hosts(data))} more hosts the ports of {model['name']}", "italic"),
            )
        yield adding(("hosts", len(data["hosts"])), "Add a host")
        yield adding(IMPORT, "Import a cabling sheet")
        if draft.is_infiniband(data):
            yield GO_ON, Text("→ Go on", "bold")
            return
        yield adding(("switches", len(data.get("switches", []))), "Add a switch")
        if not data.get("switches"):
            mark = "✓" if self._without_switch else "–"
            yield NO_SWITCH, Text(f"{mark} No switch: the hosts are cabled to each other", "italic")
        if data.get("switches", [])[1:]:
            yield adding(("links", len(data.get("links", []))), "Add a link between switches")
        yield adding(("networks", len(data["networks"])), "Add a network")
        if data.get("switches") and not draft.what_is_missing(data):
            yield FIND, Text("? Find the cables", "italic")
        yield GO_ON, Text("→ Go on", "bold")

    def _likely_next(self) -> Location:
        data = self.state.data
        likely: list[Location] = [()] * (not data.get("name"))
        on_ethernet = not draft.is_infiniband(data)
        if on_ethernet and not data["hosts"]:
            first: list[Location] = [FIRST_SWITCH, *([] if self.base else [("networks", 0)])]
            likely += [location for location in first if location not in self._offered]
        likely += self._problems
        likely += [ALIKE] * bool(self._model_host())
        likely += [("hosts", index, "ports", 0) for index in draft.bare_hosts(data)]
        likely += [("hosts", len(data["hosts"]))] * (len(data["hosts"]) < 2)
        likely += [FIND] * bool((self.base or self._cables_unknown) and FIND not in self._offered)
        return next((location for location in likely if location in self._rows), GO_ON)

    @property
    def _chosen(self) -> Location:
        return self._rows[self.query_one(OptionList).highlighted or 0]

    def _exists(self, location: Location) -> bool:
        return not location or int(location[-1]) < len(draft.at(self.state.data, location[:-1]) or [])

    def _describe_choice(self) -> None:
        location, missing = self._chosen, draft.what_is_missing(self.state.data)
        problems = self._problems or self.failure
        if location == FIND:
            offer = Offer("Ask the switches where each port is", self._find_cables)
        elif location == IMPORT:
            offer = Offer("Read a CSV or xlsx file", SheetImport(self, self.state, self.base, self._use).ask)
        elif location == NO_SWITCH:
            offer = Offer("Go on without a switch", self._do_without_switch)
        elif location == ALIKE:
            offer = Offer("Copy the ports, each with a free address", self._copy_ports)
        elif location in (("hosts",), ("switches",)):
            offer = Offer("Look one up by name", lambda: self._look_up(str(location[0])))
        elif way_on := self._way_past_login(location):
            offer = way_on
        elif location != GO_ON:
            offer = Offer("Edit" if self._exists(location) else "Add", lambda: self._open(location))
        else:
            offer = Offer(missing, self._show) if missing else self.next_offer
        if location in (FIRST_SWITCH, NO_SWITCH) and missing and not self.state.data.get("switches"):
            missing = "Add a switch, or choose No switch."
        elif location == ("networks", 0) and missing:
            missing = "Check the network."
        headline = str(self.failure or ("Edit the entry marked ✗, or press r to try again" if problems else missing))
        self.announce("failed" if problems else "planned" if missing else "verified", headline, offer)

    def _way_past_login(self, location: Location) -> Offer | None:
        if location[:1] != ("switches",) or location not in self._problems or not self.state.engine:
            return None
        error = self.state.engine.fleet.errors.get(draft.at(self.state.data, location)["name"])
        return correct_switch.offer(self, (), filter(None, [error]))

    def on_option_list_option_highlighted(self) -> None:
        self._describe_choice()

    def on_option_list_option_selected(self) -> None:
        self._describe_choice()
        if self.offer and not self.state.worker.busy:
            self.offer.action()

    def _open(self, location: Location) -> None:
        data, is_new = self.state.data, not self._exists(location)
        self._offered.add(location)
        if not location:
            edit = Edit(data, "Site", (), profile_forms.SITE)
        elif len(location) == 4:
            name = data["hosts"][location[1]]["name"]
            facts = self.state.engine.site.hosts.get(name) if self.state.engine else None
            edit = profile_forms.port_edit(data, int(location[1]), int(location[3]), facts)
        elif location[0] == "links":
            edit = profile_forms.link_edit(data, int(location[1]))
        elif location[0] == "networks":
            edit = profile_forms.network_edit(data, int(location[1]))
        else:
            stem = "node" if location[0] == "hosts" else "sw"
            name = from_template.next_switch(data, self.base) if self.base and stem == "sw" else None
            edit = profile_forms.device_edit(data, location, name or draft.free_name(data, stem) if is_new else None)

        def edited() -> None:
            if self.base and is_new:
                from_template.inherit(self.state.data, data, self.base)
            self._connect(True, lambda: self._pick_port(location))

        self.edit(edit, edited)

    def _do_without_switch(self) -> None:
        """An untagged VLAN exists only on a switch."""
        self._without_switch = True
        self._offered.add(FIRST_SWITCH)
        self.state.data = deepcopy(self.state.data)
        for network in self.state.data["networks"]:
            if draft.text_at(network, "tagged").lower() != "true":
                network.pop("vlan", None)
        self._show()

    def _use(self, data: Data) -> None:
        self.state.data = data
        if not all("switch" in port for port in draft.ports(data)):
            self._cables_unknown = True
            self._offered.discard(FIND)
        self._connect(True)

    def _copy_ports(self) -> None:
        data = draft.with_ports_of(self.state.data, self._model_host() or {})
        if all(port["ip"] for port in draft.ports(data)):
            self._use(data)
        else:
            self.notify("A subnet is too small for this many hosts. Edit its network first.", severity="warning")

    def _look_up(self, section: str) -> None:
        devices = self.state.data[section]

        def matching(values: Values) -> list[int]:
            text, names = values["name"].casefold(), [device["name"].casefold() for device in devices]
            found = [at for at, name in enumerate(names) if text in name or text == devices[at].get("address")]
            return [names.index(text)] if text in names else found[:MAX_LISTED]

        def take(values: Values | None) -> None:
            if values is not None:
                self._unfolded[section] = [devices[index]["name"] for index in matching(values)]
                self._show((section, matching(values)[0]))

        fields = [Field("name", "Name", "a part of it, or the address")]
        self.app.push_screen(
            Form(f"Look up {section}", fields, {}, lambda values: {} if matching(values) else {"name": "none matches"}),
            take,
        )

    def _pick_port(self, edited: Location) -> None:
        """A host that has just answered for the first time is asked about at once."""
        wanted = (*edited, "ports", 0)
        if edited[:1] == ("hosts",) and self._likely_next() == wanted and self.app.screen is self.screen:
            self._open(wanted)

    def _find_cables(self) -> None:
        def show(found: dict[SitePort, SeenAt | None]) -> None:
            def take(answer: str | None) -> None:
                if answer == "Yes":
                    self.state.data = find_cables.with_cabling(self.state.data, found)
                self._show()

            # Of many ports, those that are where the profile has them would bury the others.
            shown = {port: place for port, place in found.items() if not place or find_cables.differs(port, place)}
            shown = found if len(found) <= MAX_CABLES_LISTED else shown
            lines = [find_cables.describe(port, place) for port, place in islice(shown.items(), MAX_CABLES_LISTED)]
            lines += [f"… and {len(shown) - len(lines)} more"] * (len(shown) > len(lines))
            lines += [f"{len(found) - len(shown)} ports are where the profile has them."] * (len(found) > len(shown))
            body = "\n".join(lines)
            if any(find_cables.differs(port, place) for port, place in found.items()):
                self.app.push_screen(QuestionDialog("Put these into the profile?", body), take)
            else:
                self.app.push_screen(QuestionDialog("Nothing to change in the profile", body, ["Close"]), take)

        self._offered.add(FIND)
        self.state.run(find_cables.discover, show, lambda error: self.notify(str(error), markup=False), try_again=True)

    def action_remove(self) -> None:
        location = self._chosen
        if len(location) < 2 or not self._exists(location) or self.state.worker.busy:
            return
        data = deepcopy(self.state.data)
        removed = draft.at(data, location[:-1]).pop(location[-1])
        if location[0] == "networks":
            if not data["networks"] or any(port.get("network") == removed["name"] for port in draft.ports(data)):
                self.notify("This network is still needed. Move or remove its ports first.", severity="warning")
                return
        elif len(location) == 2:
            draft.follow_edit(data, str(location[0]), removed, {})

        def take(answer: str | None) -> None:
            if answer == "Yes":
                self.state.data = data
                self._connect()

        name = removed.get("name") or removed.get("interface") or removed.get("pci") or "this link"
        self.app.push_screen(
            QuestionDialog(f"Remove {name} from the profile?", "The device itself is not changed."), take
        )
