"""InfiniBand's traffic classes, to read and to edit."""

from copy import deepcopy

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from roce_tui.i18n import _
from roce_tui.infiniband.schema import InfiniBand
from roce_tui.screens.dialogs.basic import plain
from roce_tui.screens.forms import draft
from roce_tui.screens.forms.draft import Data
from roce_tui.screens.forms.edit import Edit
from roce_tui.screens.forms.form import Field, Form, Values

_OPTIONS = [
    Field("infiniband.lanes", _("Lanes on a link"), _("as they are; or 1, 2, 4, 8, 15")),
    Field(
        "infiniband.narrow_ports",
        _("With too few lanes"),
        choices={"": _("refuse"), "fold": _("let classes share one")},
    ),
    Field("infiniband.high_limit", _("High limit"), _("16 packets before a low one; 255 is no limit")),
]
_EXAMPLE = _("none; or: name, service level, share or `high`")


def classes_view(wanted: InfiniBand | None) -> list[RenderableType]:
    """What the tables are for, since few can read them."""
    if not wanted or not wanted.classes:
        return []
    table = Table.grid(padding=(0, 2))
    for each in wanted.classes:
        share = f"{wanted.shares(each.priority)[each.sl]:.0f}%"
        if each.priority != "high":
            served = _("{share} of a busy link", share=share)
        elif share == "100%":
            served = _("served first")
        else:
            served = _("served first, with {share}", share=share)
        table.add_row(plain(each.name, "bold"), f"SL {each.sl}", served)
    return [table, Text(_("SL2VL lists each SL's lane; high and low are lane:weight."), "dim")]


def _line(entry: Data) -> str:
    words = [entry.get("name"), entry.get("sl"), entry.get("share")]
    if entry.get("priority") == "high":
        words.append("high")
    return ", ".join(str(word) for word in words if word not in (None, ""))


def _entry(line: str) -> Data:
    name, *rest = (word.strip() for word in line.replace("，", ",").split(","))
    numbers = [word for word in rest if word and word.lower() not in ("high", "low")]
    entry = {"name": name}
    if numbers:
        entry["sl"] = numbers[0]
    if len(numbers) > 1:
        entry["share"] = ",".join(numbers[1:])  # a surplus number is then refused, and not lost
    if "high" in map(str.lower, rest):
        entry["priority"] = "high"
    return entry


class ClassesEdit(Edit):
    """A line for each class, since their shares must be changed together."""

    def __init__(self, data: Data) -> None:
        lines = (
            []
            if data["infiniband"].get("tables")
            else [Field(str(n), _("Class {number}", number=n + 1), _EXAMPLE) for n in range(8)]
        )
        super().__init__(data, _("Traffic classes"), (), [*lines, *_OPTIONS])

    def form(self) -> Form:
        self.proposed = {str(n): _line(entry) for n, entry in enumerate(self.data["infiniband"].get("classes", []))}
        return super().form()

    def _edited(self, values: Values) -> Data:
        data = deepcopy(self.data)
        for field in _OPTIONS:
            draft.put(data["infiniband"], field.key.partition(".")[2], values[field.key])
        classes = [_entry(text) for key, text in values.items() if key.isdecimal() and text]
        draft.put(data["infiniband"], "classes", classes or None)
        return data
