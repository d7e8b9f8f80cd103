"""Draws the pictures of the README and the docs: python -m tests.screenshots FOLDER"""

import asyncio
import re
import sys
import tempfile
from pathlib import Path

import resvg_py

from roce_tui.screens.app import Wizard
from roce_tui.screens.widgets.live_pane import Chart
from roce_tui.simulator.lab import Lab, standard_site
from roce_tui.storage.data_dir import stored_in
from tests.screens.driving import driving


def photograph(app, path):
    svg = re.sub(r"@font-face\s*{.*?}", "", app.export_screenshot(), flags=re.DOTALL)
    svg = svg.replace("Fira Code", "DejaVu Sans Mono").replace("arial", "DejaVu Sans")
    Path(path).write_bytes(bytes(resvg_py.svg_to_bytes(svg_string=svg)))


async def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    async with driving(Wizard(demo=True), size=(100, 30)) as wizard:
        await wizard.enter_until("nic-qos")
        photograph(wizard.app, folder / "step.png")
        await wizard.enter_until("traffic")
        await wizard.pilot.press("enter")
        await wizard.until(lambda: len(wizard.page.query_one(Chart).rates) >= 5)
        await wizard.pilot.pause()
        photograph(wizard.app, folder / "live.png")
    await large_site(folder / "large.png")


async def large_site(path):
    with tempfile.TemporaryDirectory() as home, stored_in(Path(home)), Lab(standard_site(64), Path(home)) as lab:
        lab.servers["node41"].close()
        lab.fabric.hosts["node17"].ports[0].state.pfc = {4}
        async with driving(Wizard(lab.path), size=(100, 33)) as wizard:
            await wizard.open("nic-qos")
            photograph(wizard.app, path)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
