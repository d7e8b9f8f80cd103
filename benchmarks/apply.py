"""A whole `apply` on real OpenSSH servers, beside other tools that send the same commands."""

import tempfile
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks import baselines
from benchmarks.product import commission, site
from benchmarks.servers import Servers, serving
from benchmarks.table import Row, at_most, counted, seconds
from benchmarks.usage import Usage


def product_run(servers: Servers) -> tuple[Usage, baselines.Sent]:
    profile = servers.profile()
    with servers.from_factory():
        usage = commission(profile, len(servers.hosts))
    return usage, {host.name: host.calls for host in servers.hosts}


def beside_floor(options: Namespace) -> Iterator[Row]:
    return _compare(options, with_pyinfra=False)


def beside_pyinfra(options: Namespace) -> Iterator[Row]:
    return _compare(options, with_pyinfra=True)


def beside_ansible(options: Namespace) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, serving(site(options.ansible_hosts, 1), Path(folder)) as servers:
        product, floor, sent = _take_turns(servers, options.repeats)
        ansible = baselines.run(baselines.ansible, servers, sent).seconds
    size, bare = _size(sent), median(run.seconds for run in floor)
    yield Row(f"`apply`, {size}", seconds([run.seconds for run in product]))
    yield Row(f"Bare `ssh`, {size}", seconds([run.seconds for run in floor]))
    yield Row(f"ansible-core, {size}", f"{seconds([ansible])}; {ansible / bare:.0f} times bare `ssh`")


def _compare(options: Namespace, with_pyinfra: bool) -> Iterator[Row]:
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(site(options.hosts, options.ports), Path(folder)) as servers,
    ):
        product, floor, sent = _take_turns(servers, options.repeats)
        for label, runs in ((f"`apply`, {_size(sent)}", product), ("Bare `ssh`, the same commands", floor)):
            working = median(run.processor_seconds for run in runs)
            yield Row(label, f"{seconds([run.seconds for run in runs])}; the client's processor time {working:.2f} s")
        ours = median(run.seconds for run in product)
        yield at_most("`apply` over bare `ssh`", ours / median(run.seconds for run in floor), 1.5)
        if with_pyinfra:
            each, whole = (
                [baselines.run(baseline, servers, sent).seconds for _ in range(options.pyinfra_repeats)]
                for baseline in (baselines.pyinfra, baselines.pyinfra_script)
            )
            yield Row("pyinfra, the same commands", seconds(each))
            yield at_most("`apply` over pyinfra", ours / median(each), 0.5)
            yield Row("pyinfra, given the floor's script as one command", seconds(whole))
            yield at_most("`apply` over that", ours / median(whole), 1)


def _take_turns(servers: Servers, repeats: int) -> tuple[list[Usage], list[Usage], baselines.Sent]:
    """So that a change in the machine's load falls on both."""
    product, floor = [], []
    for _ in range(repeats):
        usage, sent = product_run(servers)
        product.append(usage)
        floor.append(baselines.run(baselines.bare_ssh, servers, sent))
    return product, floor, sent


def _size(sent: baselines.Sent) -> str:
    return f"{counted(len(sent), 'host')}, {sum(map(len, sent.values())) / len(sent):.0f} commands each"
