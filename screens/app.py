"""The wizard. The engine is imported where it is first needed, after the first screen is up."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.widgets import OptionList, Static

from roce_tui.errors import RoceError
from roce_tui.i18n import _
from roce_tui.screens.base import EngineApp
from roce_tui.screens.dialogs.basic import QuestionDialog, plain
from roce_tui.screens.forms.form import Field, Form, Values, newest_file, typed_path
from roce_tui.screens.start import StartScreen
from roce_tui.storage.data_dir import stored_in

if TYPE_CHECKING:
    from roce_tui.profile.schema import Profile
    from roce_tui.runs.journal import Journal
    from roce_tui.screens.steps_screen import StepsScreen
    from roce_tui.screens.wizard_state import WizardState
    from roce_tui.simulator.lab import Lab

DEMO_SECONDS = 6
MAX_RUNS_LISTED = 30
MAX_PROBLEMS_LISTED = 3
_SAVE, _DISCARD, _STAY = _("Save"), _("Discard"), _("Stay")


def _read(path: Path) -> Profile:
    from roce_tui.profile.load import read_profile

    return read_profile(path)


class Wizard(EngineApp):
    TITLE = "roce-tui"

    def __init__(self, path: Path | None = None, demo: bool = False) -> None:
        super().__init__()
        self.steps: StepsScreen | None = None
        self.lab: Lab | None = None
        self._path, self._demo = path, demo
        self._profile = _read(path) if path else None
        self._cleanup = ExitStack()
        self._quitting = False

    def compose(self) -> ComposeResult:
        yield Static(_("roce-tui  starting…"), id="top")

    def on_mount(self) -> None:
        if self._demo:
            self.call_after_refresh(self._practise, self._profile)
        elif self._profile:
            self.call_after_refresh(self._begin, self._profile, self._path)
        else:
            self.push_screen(start := StartScreen())
            start.call_after_refresh(self._look_for_unfinished, start)

    def _look_for_unfinished(self, start: StartScreen) -> None:
        def look() -> Journal | None:
            from roce_tui.runs.history import History

            return History().unfinished()

        def tell(journal: Journal | None) -> None:
            if journal and start.is_current:
                start.warn(plain(_("! The last run on {site} did not finish.", site=journal.site)))

        self.worker.submit(look, tell, lambda _error: None)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if isinstance(self.screen, StartScreen):
            actions: dict[str, Callable[[], None]] = {
                "new": self._begin,
                "open": lambda: self._ask_for_profile(_("Open a profile"), self._begin),
                "reuse": lambda: self._ask_for_profile(_("New site from a profile"), self._reuse),
                "resume": self._resume,
                "paste": self._paste,
                "practise": self._practise,
            }
            actions[event.option.id or ""]()

    def _paste(self) -> None:
        from roce_tui.screens.paste import PasteScreen

        self.push_screen(PasteScreen())

    def _begin(self, profile: Profile | None = None, path: Path | None = None, journal: Journal | None = None) -> None:
        from roce_tui.screens.wizard_state import WizardState

        self._show_steps(WizardState(self.worker, profile, path, journal))

    def _show_steps(self, state: WizardState, base: Profile | None = None) -> None:
        from roce_tui.screens.pages.site import SitePage
        from roce_tui.screens.steps_screen import StepsScreen

        self.steps = StepsScreen(state)
        assert isinstance(self.steps.page, SitePage)
        self.steps.page.base = base
        self._cleanup.callback(state.close)
        self.push_screen(self.steps)

    def _ask_for_profile(self, title: str, then: Callable[[Profile, Path], None]) -> None:
        def check(values: Values) -> dict[str, str]:
            if (path := typed_path(values["path"])).suffix.lower() in (".csv", ".xlsx"):
                return {"path": _("this is a cabling sheet; choose New site, and import it there")}
            try:
                _read(path)
            except RoceError as error:
                lines = str(error).splitlines() if values["path"] else [_("give the name of the profile's YAML file")]
                if len(lines) > MAX_PROBLEMS_LISTED:
                    lines[MAX_PROBLEMS_LISTED:] = [_("`roce-tui validate` lists the rest")]
                return {"path": "\n".join(lines)}
            return {}

        def take(values: Values) -> None:
            path = typed_path(values["path"])
            then(_read(path), path)

        Form(title, [Field("path", _("File"))], {"path": newest_file("*.y*ml")}, check).open(self, take)

    def _reuse(self, original: Profile, path: Path) -> None:
        from roce_tui.profile.load import anchored
        from roce_tui.screens.forms import from_template
        from roce_tui.screens.wizard_state import WizardState

        base = anchored(original, path.parent, keep_home=True)

        def take(values: Values) -> None:
            state = WizardState(self.worker, None, None, None)  # with no path, so that Save asks for a new one
            state.data = from_template.new_site(base, values)
            self._show_steps(state, base)

        from_template.form(base).open(self, take)

    def _resume(self) -> None:
        from roce_tui.runs.history import History
        from roce_tui.runs.journal import Journal

        runs = [run for run in reversed(History().runs) if run.changes_in_effect and not run.running]
        choices = {run.id: f"{run.id}  {run.site}  {run.state}" for run in runs[:MAX_RUNS_LISTED]}

        def take(values: Values) -> None:
            try:
                journal = Journal.load(values["run"])
            except RoceError as error:  # it was pruned or damaged since it was listed
                self.notify(str(error), severity="error", markup=False)
            else:
                self._begin(journal.profile(), None, journal)

        if choices:
            Form(_("Resume or undo a run"), [Field("run", _("Run"), choices=choices)], {}).open(self, take)
        else:
            self.notify(_("No run has changes in effect."))

    def _practise(self, original: Profile | None = None) -> None:
        from roce_tui.simulator.lab import Lab, example_site

        folder = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="roce-tui-demo-")))
        self._cleanup.enter_context(stored_in(folder))
        self.lab = self._cleanup.enter_context(Lab(original or example_site(), folder, seconds=DEMO_SECONDS))
        self.worker.consents_given = True
        self._begin(self.lab.profile, self.lab.path)

    async def action_quit(self) -> None:
        steps = self.steps
        if not steps:
            self.exit(0)
        elif self._quitting and steps.state.changing:
            self._leave(steps)
        elif steps.state.changing:
            self._quitting = True
            steps.state.stop()
            self.worker.stopping = _("Stopping after the running commands; q again quits at once")
            self.worker.submit(lambda: None, lambda _result: self.call_next(self.action_quit), lambda _error: None)
        elif steps.state.unsaved and not self.lab:
            self._quitting = False
            question = QuestionDialog(_("The profile is not saved."), "", [_SAVE, _DISCARD, _STAY])
            question.open(
                self, {_SAVE: lambda: steps.action_save(then_quit=True), _DISCARD: lambda: self._leave(steps)}
            )
        elif (missing := steps.state.incomplete) and not self.lab:
            question = QuestionDialog(_("What you entered cannot be saved yet."), missing, [_STAY, _DISCARD])
            question.open(self, {_DISCARD: lambda: self._leave(steps)})
        else:
            self._leave(steps)

    def _leave(self, steps: StepsScreen) -> None:
        journal = steps.state.journal
        cut_short = steps.state.changing
        if journal and not self.lab:  # here each is one line, which can be copied or clicked
            report = journal.file("report.html")
            lines: list[str] = [_("The report: {url}", url=report.absolute().as_uri())] if report.exists() else []
            if journal.in_effect:
                if cut_short or journal.unfinished:
                    lines.append(_("This run did not finish. Start roce-tui again to resume it."))
                lines.append(_("To undo this run: roce-tui rollback {run}", run=journal.id))
            self.farewell = "\n".join(lines)
        self.exit(1 if cut_short or any(page.status == "failed" for page in steps.pages) else 0)

    def stop_work(self) -> None:
        if self.steps:
            self.steps.state.stop()

    def release(self) -> None:
        self._cleanup.close()
