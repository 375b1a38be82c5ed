"""Finds the built data set for a config, building it on first use or when its source changed."""

import contextlib
import importlib
import io
import logging
from pathlib import Path
from typing import Any

from etils import epath

from jaxpain import files, locks
from jaxpain.config import Data
from jaxpain.data import dataset, synthetic
from jaxpain.data.dataset import Dataset
from jaxpain.data.layouts import LAYOUTS, read_source
from jaxpain.data.source import Source
from jaxpain.errors import InputError, raise_faults, require_choice
from jaxpain.progress import log


def require_source(config: Data) -> epath.Path:
    """Where the data is: the source, or without one what `tfds build` wrote."""
    require_choice("data.layout", config.layout, LAYOUTS)
    how_to_get = LAYOUTS[config.layout].HOW_TO_GET
    if config.source == synthetic.NAME:
        return epath.Path(synthetic.archive())
    if not config.source:
        built = config.folder() / config.layout / dataset.VERSION
        if not built.exists():
            raise InputError(f"No data was given. {how_to_get} Then add --config.data.source=PATH.")
        return built
    if not files.absolute(config.source).exists():
        raise InputError(f"{config.source} does not exist. Correct data.source. {how_to_get}")
    return files.absolute(config.source)


def open_dataset(config: Data) -> Dataset:
    path = require_source(config)
    if not (path.is_dir() and (path / dataset.DESCRIPTION).exists()):
        source = read_source(path, config.fps)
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
    import tensorflow_datasets as tfds

    from jaxpain.data.builder import source_stamp

    stamp, family = source_stamp(source), root / source.layout
    for folder in (family / stamp / dataset.VERSION, family / dataset.VERSION):
        if (folder / dataset.DESCRIPTION).exists() and (data := Dataset(folder)).stamp == stamp:
            return data
    with locks.exclusive(family, wait=True):
        log.info(f"Building {len(source.clips)} videos into {family / stamp}")
        if (family / stamp).exists():
            for abandoned in (family / stamp).glob("incomplete*"):
                abandoned.rmtree()
        logging.getLogger("absl").addFilter(_is_news)
        builder = builder_class(source.layout)(
            source=source, data_dir=root, config=tfds.core.BuilderConfig(name=stamp)
        )
        download = tfds.download.DownloadConfig(try_download_gcs=False)
        if beam:
            from apache_beam.options.pipeline_options import PipelineOptions

            download.beam_options = PipelineOptions([f"--{option}" for option in beam])
        with contextlib.redirect_stdout(io.StringIO()):  # TFDS prints what was just logged
            builder.download_and_prepare(download_config=download)
    return Dataset(builder.data_path)


def _is_news(record: logging.LogRecord) -> bool:
    """TFDS warns of every config that its builder does not list, and ours are named by stamp."""
    return not str(record.msg).startswith("Using custom data configuration")


def builder_class(layout: str) -> Any:
    """The class that `tfds build` would load. TFDS imports its package, so that must be real."""
    folder = files.shipped("tfds_builders")
    package = (
        "jaxpain.tfds_builders" if folder.parent == Path(files.__file__).parent else folder.name
    )
    return importlib.import_module(f"{package}.{layout}.{layout}_dataset_builder").Builder
