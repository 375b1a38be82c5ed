"""The TFDS builder behind every data set in tfds_builders/."""

import dataclasses
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds
from etils import epath

from jaxpain import files, progress
from jaxpain.data import dataset, shards
from jaxpain.data.layouts import read_source
from jaxpain.data.source import Clip, Source
from jaxpain.errors import InputError, fault_of, raise_faults
from jaxpain.face.landmarks import align
from jaxpain.face.register import Registration
from jaxpain.threads import parallel_map

SPLIT = "train"  # everyone: folds are cut later, by subject
SYNTHETIC_NOTE = (
    "The data is synthetic: drawn faces, not people. The scores say nothing about pain."
)


def source_stamp(source: Source) -> str:
    """Changes when anything that the build reads does."""
    clips = [(clip.stamp(), clip.scores) for clip in source.clips]
    return files.digest(source.fps, [str(scale) for scale in source.scales], clips)


class FaceVideoBuilder(tfds.core.dataset_builder.FileReaderBuilder, skip_registration=True):  # type: ignore[call-arg]
    """Builds the layout that has the builder's name, from `--manual_dir`.

    TFDS's own writers hold up to a gigabyte of records, or a whole shard, in memory, and then
    need TensorFlow. So the shards are written here, on threads or on Beam.
    """

    VERSION = tfds.core.Version(dataset.VERSION)
    RELEASE_NOTES: ClassVar = {dataset.VERSION: "A record for each frame, a shard for each video."}

    def __init__(self, *, source: Source | None = None, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "file_format": "array_record"})
        self._source = source

    def _info(self) -> tfds.core.DatasetInfo:
        return tfds.core.DatasetInfo(
            builder=self,
            description=self.__doc__,
            features=shards.record_features(),
            disable_shuffling=True,
        )

    def _download_and_prepare(self, dl_manager: Any, download_config: Any = None) -> None:
        source = self._source or read_source(dl_manager.manual_dir)
        if source.layout != self.name:
            raise InputError(f"That is {source.layout} data. Build tfds_builders/{source.layout}.")
        raise_faults(source.faults)
        staging = epath.Path(self.data_dir_root) / self.name / "staging"
        run = partial(_run_all, download_config)

        run(
            "Reading landmarks",
            [partial(_annotate, clip, source.fps, staging) for clip in source.clips],
        )
        mean_shape, crowded = _survey(source, staging)
        register, stamp = Registration(mean_shape), source_stamp(source)
        paths = [staging / stamp / f"{number}.shard" for number in range(len(source.clips))]
        scales = [scale.name for scale in source.scales]
        jobs = [
            partial(_write, clip, source.fps, staging, scales, register, path)
            for clip, path in zip(source.clips, paths, strict=True)
        ]
        run("Registering faces", jobs)

        videos, faceless = self._assemble(source.clips, paths)
        (staging / stamp).rmtree()
        notes = _listing("Left out, because no face was found", faceless)
        notes += _listing("Other people were in view, and the largest face was followed", crowded)
        description = {
            "format": dataset.FORMAT,
            "layout": self.name,
            "stamp": stamp,
            "fps": source.fps,
            "scales": [dataclasses.asdict(scale) for scale in source.scales],
            "mean_shape": mean_shape,
            "own_landmarks": any(clip.has_landmarks for clip in source.clips),
            "synthetic": source.synthetic,
            "partial_pspi": source.partial_pspi,
            "caveats": [SYNTHETIC_NOTE] * source.synthetic + source.notes,
            "notes": notes,
            "videos": videos,
        }
        files.write_json(self.data_path / dataset.DESCRIPTION, description)

    def _assemble(
        self, clips: list[Clip], paths: list[epath.Path]
    ) -> tuple[list[dict[str, Any]], list[str]]:
        """Moves the shards in and joins their indices. Returns the videos, and the faceless."""
        indices = [shards.read_index(path) or {} for path in paths]
        kept = [number for number, index in enumerate(indices) if len(index["frame"])]
        if not kept:
            raise InputError(f"No face was found in {clips[0].name} or any other video.")
        template = self._get_filename_template(split_name=SPLIT)
        videos = []
        for position, number in enumerate(kept):
            target = template.sharded_filepath(shard_index=position, num_shards=len(kept))
            paths[number].replace(target)
            clip, index = clips[number], indices[number]
            videos.append(
                {
                    "subject": clip.subject,
                    "name": clip.name,
                    "scores": clip.scores,
                    "frames": len(index["frame"]),
                    "shard": target.name,
                    "pixels": index.pop("pixels").tobytes().hex(),
                }
            )
        columns = indices[kept[0]]
        joined = {name: np.concatenate([indices[n][name] for n in kept]) for name in columns}
        files.write_arrays(self.data_path / dataset.INDEX, joined)
        split = tfds.core.SplitInfo(
            name=SPLIT,
            shard_lengths=[video["frames"] for video in videos],
            num_bytes=sum((self.data_path / video["shard"]).stat().length for video in videos),
            filename_template=template,
        )
        self.info.set_splits(tfds.core.SplitDict([split]))
        return videos, [
            clip.name for clip, i in zip(clips, indices, strict=True) if not i["frame"].size
        ]


def _annotate(clip: Clip, fps: float, staging: epath.Path) -> None:
    shards.annotate(clip, fps, staging)


def _write(clip: Clip, fps: float, staging: epath.Path, *rest: Any) -> None:
    shards.write_shard(clip, shards.annotate(clip, fps, staging)[0], *rest)


def _survey(source: Source, staging: epath.Path) -> tuple[np.ndarray, list[str]]:
    """The mean of all eye-aligned shapes, and the clips with other people in view."""
    total, count, crowded = np.zeros(()), 0, []
    for clip in source.clips:
        known, saw_others = shards.annotate(clip, source.fps, staging)
        total = total + align(known.landmarks.astype(float)).sum(axis=0)
        count += len(known.frame)
        crowded += [clip.name] * saw_others
    if not count:
        raise InputError(
            f"No face was found in {source.clips[0].name} or any other video. "
            "Check that the faces are upright, lit and turned to the camera."
        )
    return total / count, crowded


def _run_all(download_config: Any, what: str, jobs: Sequence[Callable[[], None]]) -> None:
    """Runs the jobs on Beam if TFDS was given a runner or options for it, else on all cores."""
    if download_config and (download_config.beam_runner or download_config.beam_options):
        import apache_beam as beam

        with beam.Pipeline(download_config.beam_runner, download_config.beam_options) as pipeline:
            _ = pipeline | beam.Create(jobs) | beam.Map(lambda job: job())
        return
    faults = progress.bar(what, parallel_map(fault_of, jobs, ahead=len(jobs)), len(jobs))
    raise_faults([fault for fault in faults if fault])


def _listing(what: str, names: list[str]) -> list[str]:
    more = f" and {len(names) - 10} more" if len(names) > 10 else ""
    return [f"{what}: {', '.join(names[:10])}{more}."] if names else []
