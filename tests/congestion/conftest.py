from importlib.resources import files

import pytest

from roce_tui.profile.load import parse_profile, validate_profile


@pytest.fixture
def example():
    def load(name, hosts=3):
        data = parse_profile((files("roce_tui.profiles") / f"{name}.yaml").read_text(encoding="utf-8")).as_data()
        return validate_profile(data | {"hosts": data["hosts"][:hosts]})

    return load
