"""The builder behind `tfds build`: our own build, with its faces rewritten as TFDS records."""

import math
import os
import tempfile
from functools import partial
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds
from array_record.python.array_record_module import ArrayRecordWriter
from etils import epath

from jaxpain.data import build, dataset
from jaxpain.data.dataset import Dataset
from jaxpain.data.pictures import to_png
from jaxpain.data.readers.layouts import read_source
from jaxpain.errors import InputError, raise_faults
from jaxpain.face.crop import SIDE
from jaxpain.face.landmarks import POINTS
from jaxpain.face.preprocess import VIEWS
from jaxpain.runtime import files, progress
from jaxpain.scales import ACTION_UNITS

SPLIT = "train"  # everyone: folds are cut later, by subject
FRAME_COLUMNS = ("frame", "time", "landmarks", "pspi", "action_units")


class FaceVideoBuilder(tfds.core.dataset_builder.FileReaderBuilder, skip_registration=True):  # type: ignore[call-arg]
    """Builds the layout that has the builder's name, from `--manual_dir`.

    TFDS's own writers hold up to a gigabyte of records in memory, so the shards are written here.
    """

    VERSION = tfds.core.Version(dataset.TFDS_VERSION)
    RELEASE_NOTES: ClassVar = {
        dataset.TFDS_VERSION: "A record for each frame, a shard for each video."
    }

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "file_format": "array_record"})

    def _info(self) -> tfds.core.DatasetInfo:
        image = {"shape": (SIDE, SIDE, 3), "encoding_format": "png"}
        features: dict[Any, Any] = {
            "subject": tfds.features.Text(),
            "video": tfds.features.Text(),
            "frame": np.int64,
            "time": np.float32,
            **{view: tfds.features.Image(**image) for view in VIEWS},
            "landmarks": tfds.features.Tensor(shape=(POINTS, 2), dtype=np.float32),
            "pspi": np.float32,
            "action_units": tfds.features.Tensor(shape=(len(ACTION_UNITS),), dtype=np.float32),
            "scores": tfds.features.Tensor(shape=(None,), dtype=np.float32),
        }
        return tfds.core.DatasetInfo(
            builder=self,
            description=self.__doc__,
            features=tfds.features.FeaturesDict(features),
            disable_shuffling=True,
        )

    def _download_and_prepare(self, dl_manager: Any, download_config: Any = None) -> None:
        source = read_source(dl_manager.manual_dir)
        if source.layout != self.name:
            raise InputError(f"That is {source.layout} data. Build tfds_builders/{source.layout}.")
        raise_faults(source.faults)
        if source.has_tables:
            raise InputError("Face tables have no pictures to build. Give them as data.source.")
        beam = (download_config.beam_runner, download_config.beam_options)
        run = partial(build.on_beam, *beam) if any(beam) else build.on_threads
        staging = epath.Path(self.data_dir_root) / self.name / "staging"
        build.Build(source).write(self.data_path, staging, run)
        self._rewrite(Dataset(self.data_path))
        staging.rmtree()

    def _rewrite(self, data: Dataset) -> None:
        template = self._get_filename_template(split_name=SPLIT)
        description = files.read_json(data.folder / dataset.DESCRIPTION, "Repeat the command.")
        count, size = len(data.videos), 0
        for number in progress.bar("Writing records", range(count)):
            shard = template.sharded_filepath(shard_index=number, num_shards=count)
            self._write_shard(data, number, shard)
            description["videos"][number]["shard"] = shard.name
            size += shard.stat().length
        for name in {video.shard for video in data.videos}:
            (data.folder / name).unlink()
        files.write_json(data.folder / dataset.DESCRIPTION, description)
        split = tfds.core.SplitInfo(
            name=SPLIT,
            shard_lengths=data.lengths.tolist(),
            num_bytes=size,
            filename_template=template,
        )
        self.info.set_splits(tfds.core.SplitDict([split]))

    def _write_shard(self, data: Dataset, number: int, shard: epath.Path) -> None:
        video, rows = data.videos[number], data.rows(number)
        scores = np.array([video.scores.get(name, math.nan) for name in data.scales], np.float32)
        with tempfile.TemporaryDirectory() as local:  # ArrayRecord writes only local files
            path = epath.Path(local, "shard")
            writer = ArrayRecordWriter(os.fspath(path), "group_size:1,uncompressed")
            for row in rows:
                example = {name: getattr(data, name)[row] for name in FRAME_COLUMNS}
                example |= {"subject": video.subject, "video": video.name, "scores": scores}
                example |= {view: to_png(data.faces(row[None], view)[0]) for view in VIEWS}
                writer.write(self.info.features.serialize_example(example))
            writer.close()
            files.link(path, shard)
