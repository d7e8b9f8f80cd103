"""The report for scripts. Keys and codes are the same in every language."""

import json
from collections.abc import Iterator
from dataclasses import asdict

from roce_tui.engine import less_access
from roce_tui.report.handover import Handover
from roce_tui.report.words import Words

FORMAT = 1
_PROOF = ("reached", "required", "missing", "tested", "untested", "congestion_control")
_LONG = ("findings", "traffic", "traces", "loops")


def to_json(handover: Handover, words: Words) -> Iterator[str]:
    """In pieces, since a large site's is over a hundred megabytes."""
    profile, standing = handover.profile, handover.standing_test
    test = handover.test.model_dump(mode="json", exclude=set(_LONG)) if handover.test else {}
    stated = profile.as_data()
    data = {
        "format": FORMAT,
        "run": handover.run,
        "site": profile.name,
        "started": handover.started,
        "command": handover.command,
        "other_commands": [{"command": line, "devices": names} for line, names in handover.other_commands.items()],
        "outcome": handover.outcome,
        "simulated": handover.simulated,
        "lang": words.lang,
        "passed": handover.state == "passed",
        "state": handover.state,
        "headline": words.headline(handover),
        # A verdict that no longer stands is left out altogether, so that no script can take it for the present one.
        "verdict": standing and standing.verdict,
        "proof": standing and {key: test[key] for key in _PROOF},
        "open_points": list(map(asdict, handover.open_points)),
        "tested": test.get("at"),
        "later_runs": handover.later_runs,
        "unreadable_runs": handover.unreadable_runs,
        "steps_left": handover.steps_left,
        "devices": [{"name": d.name, "reached": d.name not in handover.unreached} for d in profile.devices],
        "switch_access": less_access.by_switch(profile),
        "networks": stated.get("networks", []),
        "infiniband": stated.get("infiniband"),
        "fabric": test.get("fabric"),
        "heat_map": test.get("heat_map"),
        "qos": profile.qos.model_dump(mode="json"),
        "ports": [{"device": host["name"], **port} for host in stated["hosts"] for port in host.get("ports", [])],
        "equipment": handover.equipment,
        "changes": handover.changes,
        **{key: getattr(handover.test, key, []) for key in _LONG},
        "findings": handover.findings,
    }
    encoder = json.JSONEncoder(indent=1, ensure_ascii=False, default=lambda model: model.model_dump(mode="json"))
    yield from encoder.iterencode(data)
    yield "\n"
