"""Finds the built data set for a config, building it on first use or when its source changed."""

from functools import partial

from etils import epath

from jaxpain.config import Data
from jaxpain.data import build, dataset, synthetic
from jaxpain.data.dataset import Dataset
from jaxpain.data.readers.layouts import LAYOUTS, read_source
from jaxpain.data.source import Source
from jaxpain.errors import InputError, raise_faults, require_choice
from jaxpain.runtime import files, locks
from jaxpain.runtime.progress import log


def require_source(config: Data) -> epath.Path:
    """Where the data is: the source, or without one what `tfds build` wrote."""
    require_choice("data.layout", config.layout, LAYOUTS)
    how_to_get = LAYOUTS[config.layout].HOW_TO_GET
    if config.source == synthetic.NAME:
        return files.as_path(synthetic.archive())
    if not config.source:
        built = config.folder() / config.layout / dataset.TFDS_VERSION
        if not built.exists():
            raise InputError(f"No data was given. {how_to_get} Then add --config.data.source=PATH.")
        return built
    if not files.absolute(config.source).exists():
        raise InputError(f"{config.source} does not exist. Correct data.source. {how_to_get}")
    return files.absolute(config.source)


def holds_tables(config: Data) -> bool:
    """Whether the data is face tables, found without building it."""
    path = require_source(config)
    return bool(Dataset(path).measures) if _is_built(path) else read_source(path).has_tables


def _is_built(path: epath.Path) -> bool:
    return path.is_dir() and (path / dataset.DESCRIPTION).exists()


def open_dataset(config: Data) -> Dataset:
    path = require_source(config)
    if not _is_built(path):
        source = read_source(path, config.fps)
        for line in source.reading():
            log.info(line)
        raise_faults(source.faults)
        return _build(source, config.folder(), config.beam)
    data = Dataset(path)
    if config.fps not in (None, data.fps):
        raise InputError(
            f"{path} was built at {data.fps:g} frames a second. For {config.fps:g}, give the "
            "archive itself with --config.data.source=PATH."
        )
    return data


def _build(source: Source, root: epath.Path, beam: tuple[str, ...]) -> Dataset:
    plan, family = build.Build(source), root / source.layout
    folder = family / plan.stamp
    for built in (folder, family / dataset.TFDS_VERSION):
        if (built / dataset.DESCRIPTION).exists() and (data := Dataset(built)).stamp == plan.stamp:
            return data
    run: build.Runner = build.on_threads
    if beam:
        from apache_beam.options.pipeline_options import PipelineOptions

        run = partial(build.on_beam, None, PipelineOptions([f"--{option}" for option in beam]))
    with locks.exclusive(family, wait=True):
        if not (folder / dataset.DESCRIPTION).exists():  # another process may just have built it
            log.info(f"Building {len(source.clips)} videos into {folder}")
            files.remove_partial(family)
            plan.write(folder, family / dataset.CACHE, run)
    return Dataset(folder)
