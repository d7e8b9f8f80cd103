from roce_tui.storage.data_dir import data_home

AGREED = ("--yes", "--allow", "all")


def found(result, kind="blockers"):
    return [(each["id"], each["device"]) for each in result.data["preflight"][kind]]


def only(result, id, kind="blockers"):
    (one,) = [each for each in result.data["preflight"][kind] if each["id"] == id]
    return one


def candidate(result):
    (one,) = result.data["preflight"]["candidates"]
    return one["state"]


def stored_runs():
    return list(data_home().glob("runs/*"))
