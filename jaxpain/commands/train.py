"""Cross-validate a config, then fit and save a model."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import jaxpain
from jaxpain.commands import terminal

if TYPE_CHECKING:
    from jaxpain.config import Config
    from jaxpain.data.dataset import Dataset
    from jaxpain.evaluation.runs import Run
    from jaxpain.runtime.files import PathLike


def add_flags(command: ArgumentParser) -> None:
    terminal.take_config(command)


def train(config: Config, workdir: PathLike, data: Dataset | None = None) -> Run:
    """Evaluates a method by cross-validation, fits a model on everyone and draws the report.

    Args:
      config: the settings, from `jaxpain.load_config`.
      workdir: the folder for the results. An interrupted run in it is resumed.
      data: the study, if it is already open. By default it is read from `config.data.source`.

    Returns:
      The finished run, with its `metrics` and its held-out `predictions`.

    Example:
      >>> config = jaxpain.load_config("pooled", ["--config.data.source=a.csv"])  # doctest: +SKIP
      >>> jaxpain.train(config, "runs/study").metrics["VAS"]["mae"]  # doctest: +SKIP
      1.3
    """
    from jaxpain.evaluation.experiment import run_experiment
    from jaxpain.report import run_report
    from jaxpain.runtime import hosts

    with hosts.stopping_together():
        finished = run_experiment(config, workdir, data)
        if hosts.is_first():
            run_report.write_report(finished, config.report.photos)
        hosts.barrier()
    return finished


def run(args: Namespace) -> None:
    terminal.tune_process()
    from jaxpain.runtime import hosts

    config = jaxpain.load_config(args.config, args.overrides)
    finished = train(config, args.workdir or Path("runs", Path(args.config).stem))
    if hosts.is_first():
        terminal.print_run(finished)
