"""Run every experiment of a paper, and write its tables."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from jaxpain.commands import terminal
from jaxpain.commands.train import train

if TYPE_CHECKING:
    from etils import epath

    from jaxpain.config import Config
    from jaxpain.data.dataset import Dataset
    from jaxpain.evaluation.runs import Run
    from jaxpain.report.page import Page


def add_flags(command: ArgumentParser) -> None:
    terminal.take_overrides(command)
    command.add_argument("paper", choices=("erekat", "barua"))
    command.add_argument("--out", metavar="DIR", required=True)
    command.add_argument("--disfa", metavar="PATH", help="the DISFA archive, for Barua's Table 3")


def run(args: Namespace) -> None:
    terminal.tune_process()
    from jaxpain.runtime import files, outputs

    out = files.absolute(args.out)
    outputs.require_room_for_page(out / f"{args.paper}.html")
    page = (_erekat if args.paper == "erekat" else _barua)(args, out / "runs")
    page.save(out / f"{args.paper}.html")
    terminal.print_page(page, f"{args.out}/{args.paper}.html")


def run_all(configs: Mapping[str, Config], folder: epath.Path) -> tuple[dict[str, Run], "Dataset"]:
    """Runs named experiments on one study, which is opened once."""
    from jaxpain.data.store import open_dataset
    from jaxpain.evaluation.experiment import check_inputs
    from jaxpain.runtime.progress import log

    for config in configs.values():
        check_inputs(config)
    data, runs = open_dataset(next(iter(configs.values())).data), {}
    for number, (name, config) in enumerate(configs.items(), 1):
        log.info(f"Experiment {number} of {len(configs)}: {name}")
        runs[name] = train(config, folder / name, data)
    return runs, data


def _experiment(name: str, overrides: Sequence[str]) -> Config:
    """A shipped config that fits no final model, unless an override asks for one."""
    from jaxpain.commands.configs import read_config

    return read_config(name, ["--config.eval.refit=False", *overrides])


def _erekat(args: Namespace, folder: epath.Path) -> Page:
    from jaxpain.commands.configs import require_used
    from jaxpain.report import erekat

    plan = {name: _experiment(name, args.overrides) for name in erekat.EXPERIMENTS}
    require_used(args.overrides, plan.values())
    return erekat.page(*run_all(plan, folder))


def _barua(args: Namespace, folder: epath.Path) -> Page:
    """`data.source` is UNBC and `--disfa` is DISFA. Either may be left out."""
    from jaxpain.commands.configs import require_used
    from jaxpain.data.store import open_dataset
    from jaxpain.evaluation.experiment import check_inputs
    from jaxpain.report import barua

    given = _experiment("blinds_unbc", args.overrides)
    require_used(args.overrides, [given])
    sources = {"disfa": args.disfa} if args.disfa else {}
    if given.data.source or not args.disfa:
        check_inputs(given)
        name = "disfa" if open_dataset(given.data).layout == "disfa" else "unbc"
        sources = {name: given.data.source, **sources}
    plans = {
        archive: barua.plan(archive, [*args.overrides, f"--config.data.source={path}"], _experiment)
        for archive, path in sources.items()
    }
    for config in (config for plan in plans.values() for config in plan.values()):
        check_inputs(config)
    return barua.page({archive: run_all(plan, folder) for archive, plan in plans.items()})
