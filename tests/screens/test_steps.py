import gc
import re
import subprocess
import sys
import threading
import weakref

from roce_tui.profile.load import read_profile
from roce_tui.screens.app import Wizard
from roce_tui.screens.start import CHOICES
from roce_tui.screens.watch import Watch
from roce_tui.simulator.lab import example_site
from roce_tui.simulator.model import Refused
from tests.screens.driving import Driver, driving


async def test_a_step_shows_observed_wanted_and_commands_and_sends_nothing_until_enter(lab):
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.skip_to("nic-qos")
        assert re.search(r"→ pfc +off +priority 3 *\n.*\$ mlnx_qos -i ens1np0 -f 0,0,0,1,0,0,0,0", wizard.text)
        assert lab.fabric.hosts["node1"].ports[0].state.pfc == set()
        await wizard.press("enter")
        assert re.search(r"✓ pfc +priority 3", wizard.text)
        await wizard.press("t", "d")
        assert "Transcript: node1" in wizard.text
        assert "node2" not in wizard.text


async def test_what_was_not_shown_is_not_sent(lab):
    port = lab.fabric.hosts["node1"].ports[0]
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.skip_to("nic-qos")
        port.state.dcbx_host = False
        await wizard.press("enter")
        assert "have changed since this was shown" in wizard.words
        assert (port.state.dcbx_host, port.state.pfc) == (False, set())


async def test_a_refused_command_is_shown_as_text_and_can_be_retried(lab):
    def refuse(command):
        if " -f 0,0" in command:
            raise Refused("[bold]no[/bold] \x1b]0;title\x07way")

    host = lab.fabric.hosts["node1"]
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.skip_to("nic-qos")
        host.interfere = refuse
        await wizard.press("enter")
        assert wizard.page.status == "failed"
        assert "[bold]no[/bold] way" in wizard.words
        host.interfere = lambda command: None
        await wizard.press("r", "enter")
        assert (wizard.page.status, host.ports[0].state.pfc) == ("verified", {3})


async def test_a_consent_is_its_own_question_and_enter_declines_it(make_lab):
    lab = make_lab(example_site())
    switch = lab.fabric.switches["sw1"]
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.skip_to("switch-qos")
        await wizard.press("enter")
        assert "(irreversible)" in wizard.text
        await wizard.press("enter")
        assert switch.running_config() == switch.startup
        await wizard.press("enter", "y")
        assert switch.ports[32].pfc == {3}
        assert "Not configured by roce-tui" in wizard.text


async def test_edited_values_are_checked_and_then_planned(lab):
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.skip_to("nic-qos")
        await wizard.press("e")
        await wizard.fill(qos_ets="10 10 10 40 10 10 strict strict")
        assert re.search(r"ETS shares .*\n.*✗ weights total 90", wizard.text)
        await wizard.fill(qos_ets="", qos_pfc="3,4")
        assert "-f 0,0,0,1,1,0,0,0" in wizard.text


async def test_the_switch_cli_has_help_and_keeps_commands(make_lab):
    lab = make_lab(example_site())
    async with driving(Wizard(lab.path)) as wizard:

        async def enter(*lines):
            for line in lines:
                await wizard.type(line)
                await wizard.press("enter")

        await wizard.skip_to("switch-qos")
        await wizard.press("c")
        await enter("configure terminal", "interface ethernet 1-2")
        await wizard.type("switchport ")
        await wizard.press("?")
        assert re.search(r"switchport \? .*access mode", wizard.words)
        await wizard.press("ctrl+u")
        await enter("mtu 9200", "nonsense")
        await wizard.press("ctrl+k", "ctrl+s")
        await enter("exit", "qos buffer-profile egress_dynamic_lossy_profile", "size 5")
        await wizard.press("ctrl+k", "y")
        await enter("end", "write")
        await wizard.press("ctrl+k", "y", "escape", "ctrl+s", "enter")
    (switch,) = read_profile(lab.path).switches
    assert [(e.context, e.command, e.undo) for e in switch.extra] == [
        ("interface ethernet 1-2", "mtu 9200", "no mtu 9200")
    ]
    assert (switch.buffers.egress_lossy, switch.save_command) == (["size 5"], "write")
    assert lab.fabric.switches["sw1"].mtu(2) == 9200


async def test_keys_work_while_a_device_is_slow(lab):
    answer = threading.Event()
    async with driving(Wizard(lab.path)) as wizard:
        lab.fabric.hosts["node2"].interfere = lambda command: answer.wait(60)
        try:
            await wizard.pilot.press("enter")
            await wizard.until(lambda: "Reading" in wizard.text)
            await wizard.pilot.press("?")
            await wizard.until(lambda: "Help: Driver check" in wizard.text)
            await wizard.pilot.press("escape", "s")
            await wizard.until(lambda: wizard.page.key == "link-mode")
            assert wizard.app.worker.busy
        finally:
            answer.set()
        await wizard.settle()
        assert "Ethernet" in wizard.text


async def test_an_unreachable_host_is_named_and_no_step_passes(lab):
    lab.servers["node2"].close()
    async with driving(Wizard(lab.path)) as wizard:
        assert re.search(r"✗ Host node2 127.0.0.1 .{0,20}cannot reach", wizard.words)
        await wizard.press("end", "enter")
        assert (wizard.page.key, wizard.page.status) == ("driver", "failed")


async def test_the_start_screen_leads_to_the_paste_screen_and_back():
    async with driving(Wizard()) as wizard:
        await wizard.press(*["down"] * list(CHOICES).index("paste"), "enter")
        wizard.app.focused.insert("$ cma_roce_mode -d mlx5_0 -p 1\nIB/RoCE v1\n")
        await wizard.press("ctrl+s")
        await wizard.until(lambda: "RoCE v1, whose" in wizard.words)
        await wizard.press("escape")
        assert "New site" in wizard.text


async def test_watch_shows_the_pane_alone(lab):
    async with Watch(read_profile(lab.path), None, None).run_test(size=(80, 24)) as pilot:
        watch = Driver(pilot.app, pilot)
        await watch.until(lambda: "Discards" in watch.text)
        assert "SIMULATED" in watch.text
        assert "sw1 port 2" in watch.text


def test_the_engine_never_imports_textual_and_the_first_screen_needs_no_engine():
    def loaded(code):
        listing = f"import sys; {code}; print(*sys.modules)"
        return set(
            subprocess.run([sys.executable, "-c", listing], capture_output=True, text=True, check=True).stdout.split()
        )

    headless = ["cli.commands", "cli.lab", "cli.recover", "cli.plan", "cli.watch", "engine.reboot_test"]
    assert "textual" not in loaded("import " + ", ".join(f"roce_tui.{name}" for name in headless))
    assert not {"paramiko", "pydantic"} & loaded("import roce_tui.cli.main, roce_tui.screens.app")


async def test_a_stop_holds_for_work_that_still_waits_for_its_turn(lab):
    async with driving(Wizard(lab.path)) as wizard:
        state, turn, stopped = wizard.app.steps.state, threading.Event(), []

        def queue_a_job():
            state.run(lambda engine: engine.sessions.stopping.is_set(), stopped.append, stopped.append, try_again=True)

        state.run(lambda engine: turn.wait(), lambda _: None, stopped.append)
        queue_a_job()
        await wizard.pilot.press("escape")
        queue_a_job()
        turn.set()
        await wizard.settle()
        assert stopped == [True, False]


async def test_a_page_that_is_left_keeps_its_status_and_lets_go_of_its_plan(lab):
    async with driving(Wizard(lab.path)) as wizard:
        await wizard.skip_to("nic-qos")
        await wizard.press("enter")
        page, headline = wizard.page, wizard.page.headline
        plan, contents = weakref.ref(page.plan), weakref.ref(page.browser.contents)
        await wizard.press("enter")
        gc.collect()
        assert (plan(), contents()) == (None, None)
        assert (page.status, page.headline) == ("verified", headline)
        await wizard.press("b")
        assert re.search(r"✓ pfc +priority 3", wizard.text)


async def test_the_help_opens_again_and_fits_a_window_that_was_resized_meanwhile(lab):
    async with driving(Wizard(lab.path)) as wizard:
        for width, size in ((120, "-wide"), (80, "-narrow")):
            await wizard.pilot.resize_terminal(width, 30)
            await wizard.press("?", "?")
            await wizard.until(lambda size=size: "Help: " in wizard.text and wizard.app.screen.has_class(size))
            await wizard.press("enter")
            assert wizard.app.screen is wizard.app.steps
