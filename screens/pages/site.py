"""The Site step: devices are entered in forms, and their ports are picked from what they report."""

from collections.abc import Callable, Iterator
from copy import deepcopy

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option

from roce_tui.engine import find_cables
from roce_tui.engine.engine import Engine
from roce_tui.errors import RoceError
from roce_tui.i18n import _
from roce_tui.profile.schema import Profile
from roce_tui.profile.yaml_source import Location
from roce_tui.screens.dialogs import correct_switch, found_cables
from roce_tui.screens.dialogs.basic import YES, QuestionDialog
from roce_tui.screens.forms import device_forms, draft, from_template, network_forms, port_form, site_forms
from roce_tui.screens.forms.draft import Data
from roce_tui.screens.forms.edit import Edit
from roce_tui.screens.forms.form import Field, Form, Mistakes, Values
from roce_tui.screens.forms.sheet_import import SheetImport
from roce_tui.screens.pages.page import Offer, Page
from roce_tui.screens.pages.site_rows import ALIKE, FIND, FIRST_SWITCH, GO_ON, IMPORT, MAX_LISTED, NO_SWITCH, SiteRows
from roce_tui.screens.wizard_state import WizardState

_ON_ETHERNET = _("Name the hosts and the switch. roce-tui logs in, lists each host's ports, and proposes addresses.")
_ON_INFINIBAND = _("Name each host that runs OpenSM, and those that are to send test traffic. The rest is discovered.")


class SitePage(Page):
    BINDINGS = [Binding("delete,x", "remove", _("Remove"), key_display="x", id="site.remove")]

    def __init__(self, state: WizardState, connected: Callable[[], None]) -> None:
        super().__init__(state, "site", _("Site"), _ON_ETHERNET)
        self._connected = connected
        self.base: Profile | None = None  # the profile that this site is modelled on
        self._rows: list[Location] = []
        self._problems: dict[Location, str] = {}
        self._looked_up: dict[str, list[str]] = {}  # by section, the names that were asked for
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
            engine.read_site(())
            engine.operator.progress(_("Logging in to the switch"))
            engine.sessions.each([switch.name for switch in engine.profile.switches], engine.sessions.session)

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
        entries = list(
            SiteRows(self.state.data, self.state.engine, self._problems, self._looked_up, self._without_switch)
        )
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
                if error := engine.sessions.errors.get(device["name"]):
                    found[section, index] = error.message
        for index, host in enumerate(data["hosts"]):
            ports = engine.site.ports_of(host["name"])[: len(host.get("ports", []))]
            found |= {("hosts", index, "ports", at): port.problem for at, port in enumerate(ports) if port.problem}
        return found

    def _likely_next(self) -> Location:
        return next((location for location in self._to_do() if location in self._rows), GO_ON)

    def _to_do(self) -> Iterator[Location]:
        """The rows that still need the engineer, the most pressing first."""
        data = self.state.data
        if not data.get("name"):
            yield ()
        if not data["hosts"] and not draft.is_infiniband(data):
            if FIRST_SWITCH not in self._offered:
                yield FIRST_SWITCH
            if not self.base and ("networks", 0) not in self._offered:
                yield "networks", 0
        yield from self._problems
        if draft.model_host(data):
            yield ALIKE
        yield from (("hosts", index, "ports", 0) for index in draft.bare_hosts(data))
        if len(data["hosts"]) < 2:
            yield "hosts", len(data["hosts"])
        if (self.base or self._cables_unknown) and FIND not in self._offered:
            yield FIND

    @property
    def _chosen(self) -> Location:
        return self._rows[self.query_one(OptionList).highlighted or 0]

    def _exists(self, location: Location) -> bool:
        return not location or int(location[-1]) < len(draft.at(self.state.data, location[:-1]) or [])

    def _describe_choice(self) -> None:
        location, missing = self._chosen, draft.what_is_missing(self.state.data)
        offer = self._offer_at(location, missing)
        if self.failure:
            self.announce("failed", str(self.failure), offer)
        elif self._problems:
            self.announce("failed", _("Edit the entry marked ✗, or press r to try again"), offer)
        elif not missing:
            self.announce("verified", "", offer)
        elif location in (FIRST_SWITCH, NO_SWITCH) and not self.state.data.get("switches"):
            self.announce("planned", _("Add a switch, or choose No switch."), offer)
        else:
            self.announce("planned", _("Check the network.") if location == ("networks", 0) else missing, offer)

    def _offer_at(self, location: Location, missing: str) -> Offer:
        if location == GO_ON:
            return Offer(missing, self._show) if missing else self.next_offer
        if location == FIND:
            return Offer(_("Ask the switches where each port is"), self._find_cables)
        if location == IMPORT:
            return Offer(_("Read a CSV or xlsx file"), SheetImport(self, self.state, self.base, self._use).ask)
        if location == NO_SWITCH:
            return Offer(_("Go on without a switch"), self._do_without_switch)
        if location == ALIKE:
            return Offer(_("Copy the ports, each with a free address"), self._copy_ports)
        if location in (("hosts",), ("switches",)):
            return Offer(_("Look one up by name"), lambda: self._look_up(str(location[0])))
        label = _("Edit") if self._exists(location) else _("Add")
        return self._way_past_login(location) or Offer(label, lambda: self._open(location))

    def _way_past_login(self, location: Location) -> Offer | None:
        if location[:1] != ("switches",) or location not in self._problems or not self.state.engine:
            return None
        error = self.state.engine.sessions.errors.get(draft.at(self.state.data, location)["name"])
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
            edit = Edit(data, _("Site"), (), site_forms.SITE)
        elif len(location) == 4:
            name = data["hosts"][location[1]]["name"]
            facts = self.state.engine.site.hosts.get(name) if self.state.engine else None
            edit = port_form.port_edit(data, int(location[1]), int(location[3]), facts)
        elif location[0] == "links":
            edit = network_forms.link_edit(data, int(location[1]))
        elif location[0] == "networks":
            edit = network_forms.network_edit(data, int(location[1]))
        else:
            stem = "node" if location[0] == "hosts" else "sw"
            name = from_template.next_switch(data, self.base) if self.base and stem == "sw" else None
            edit = device_forms.device_edit(data, location, name or draft.free_name(data, stem) if is_new else None)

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
            if not draft.is_true(network, "tagged"):
                network.pop("vlan", None)
        self._show()

    def _use(self, data: Data) -> None:
        self.state.data = data
        if not all("switch" in port for port in draft.ports(data)):
            self._cables_unknown = True
            self._offered.discard(FIND)
        self._connect(True)

    def _copy_ports(self) -> None:
        data = draft.with_ports_of(self.state.data, draft.model_host(self.state.data) or {})
        if all(port["ip"] for port in draft.ports(data)):
            self._use(data)
        else:
            self.notify(_("A subnet is too small for this many hosts. Edit its network first."), severity="warning")

    def _look_up(self, section: str) -> None:
        devices = self.state.data[section]

        def matching(values: Values) -> list[int]:
            text, names = values["name"].casefold(), [device["name"].casefold() for device in devices]
            found = [at for at, name in enumerate(names) if text in name or text == devices[at].get("address")]
            return [names.index(text)] if text in names else found[:MAX_LISTED]

        def check(values: Values) -> Mistakes:
            return {} if matching(values) else {"name": _("none matches")}

        def take(values: Values) -> None:
            self._looked_up[section] = [devices[index]["name"] for index in matching(values)]
            self._show((section, matching(values)[0]))

        title = _("Look up hosts") if section == "hosts" else _("Look up switches")
        Form(title, [Field("name", _("Name"), _("a part of it, or the address"))], {}, check).open(self.app, take)

    def _pick_port(self, edited: Location) -> None:
        """A host that has just answered for the first time is asked about at once."""
        wanted = (*edited, "ports", 0)
        if edited[:1] == ("hosts",) and self._likely_next() == wanted and self.app.screen is self.screen:
            self._open(wanted)

    def _find_cables(self) -> None:
        def show(found: found_cables.Found) -> None:
            def take(answer: str | None) -> None:
                if answer == YES:
                    self.state.data = find_cables.with_cabling(self.state.data, found)
                self._show()

            self.app.push_screen(found_cables.question_about(found), take)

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
                self.notify(_("This network is still needed. Move or remove its ports first."), severity="warning")
                return
        elif len(location) == 2:
            draft.follow_edit(data, str(location[0]), removed, {})

        def remove() -> None:
            self.state.data = data
            self._connect()

        name = removed.get("name") or removed.get("interface") or removed.get("pci") or _("this link")
        question = QuestionDialog(
            _("Remove {name} from the profile?", name=name), _("The device itself is not changed.")
        )
        question.open(self.app, {YES: remove})
