from roce_tui.model.command import Command, Pattern
from roce_tui.model.sharing import shared


def test_equal_values_become_one():
    first = shared({"pfc": [3]})
    assert shared({"pfc": [3]}) is first


def test_values_that_only_compare_equal_stay_apart():
    shared({"on": 1})
    assert shared({"on": True})["on"] is True
    shared([Command(("ls", "/sys/*"))])
    assert str(shared([Command(("ls", Pattern("/sys/*")))])[0]) == "ls /sys/*"
