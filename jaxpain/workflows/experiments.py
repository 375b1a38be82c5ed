"""Runs the named experiments of a paper in one folder, on data that is opened once."""

from collections.abc import Mapping, Sequence

from etils import epath

from jaxpain.config import Config
from jaxpain.config_files import load_config
from jaxpain.data.dataset import Dataset
from jaxpain.data.store import open_dataset
from jaxpain.evaluation.runs import Run
from jaxpain.progress import log
from jaxpain.workflows.train import check_inputs, train

# Subjects, videos, and the least and most frames: a few are black or lack landmarks.
REAL_ARCHIVES = {"unbc_mcmaster": (25, 200, 48_300, 48_398), "disfa": (27, 27, 130_000, 130_900)}
STAND_IN = "By its counts this is not the archive of the paper, so no published figure is shown."


def experiment(name: str, overrides: Sequence[str]) -> Config:
    """A shipped config that fits no final model, unless an override asks for one."""
    return load_config(name, ["--config.eval.refit=False", *overrides])


def run_all(configs: Mapping[str, Config], folder: epath.Path) -> tuple[dict[str, Run], Dataset]:
    for config in configs.values():
        check_inputs(config)
    data, runs = open_dataset(next(iter(configs.values())).data), {}
    for number, (name, config) in enumerate(configs.items(), 1):
        log.info(f"Experiment {number} of {len(configs)}: {name}")
        runs[name] = train(config, folder / "runs" / name, data)
    return runs, data


def is_real_archive(data: Dataset) -> bool:
    subjects, videos, least, most = REAL_ARCHIVES.get(data.layout, (0, 0, 0, 0))
    counts = len(set(data.subjects)), len(data.videos)
    return counts == (subjects, videos) and least <= len(data.frame) <= most and not data.synthetic
