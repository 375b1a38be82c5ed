"""Test a saved model on other labelled data."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING

from jaxpain.commands import terminal

if TYPE_CHECKING:
    from jaxpain.evaluation.runs import Run
    from jaxpain.runtime.files import PathLike


def add_flags(command: ArgumentParser) -> None:
    add = command.add_argument
    add("model", metavar="MODEL", help="a finished run, its model folder, or grimace")
    add("source", metavar="SOURCE", help="a manifest, or an archive's folder")
    add("--out", metavar="DIR", required=True)
    about = "manifest columns to break the errors down by, as in sex,site"
    add("--groups", "--config.eval.groups", metavar="COLUMNS", default="", help=about)
    about = "the least score that counts as pain (default: 4 of 10)"
    add("--cut", "--config.eval.cut", metavar="SCORE", type=float, help=about)


def evaluate(
    model: PathLike,
    source: PathLike,
    out: PathLike,
    groups: str | Sequence[str] = (),
    cut: float | None = None,
) -> Run:
    """Tests a saved model on a study that it was not trained on, and draws the report.

    Args:
      model: the folder of a finished run, its `model/` folder on its own, or "grimace".
      source: a manifest, or an archive's folder.
      out: the folder for the results. Videos that were already scored into it are not scored again.
      groups: columns of the manifest to break the errors and refusals down by.
      cut: the least score on the leading scale that counts as pain. By default it is 4 of 10.

    Returns:
      The evaluation, with its `metrics`, its `predictions` and the videos that it `refused`.

    Raises:
      InputError: if the model was trained on one of the recordings, or shares no scale with them.

    Example:
      >>> found = jaxpain.evaluate("runs/study", "second.csv", "runs/second")  # doctest: +SKIP
      >>> found.metrics["VAS"]["icc_agreement"]  # doctest: +SKIP
      0.61
    """
    from jaxpain.evaluation.external import evaluate_model
    from jaxpain.report import run_report

    finished = evaluate_model(
        model, source, out, [groups] if isinstance(groups, str) else groups, cut
    )
    run_report.write_report(finished)
    return finished


def run(args: Namespace) -> None:
    terminal.tune_process()
    terminal.print_run(evaluate(args.model, args.source, args.out, args.groups, args.cut))
