"""One clip becomes one ArrayRecord shard with a record for each frame.

Both passes keep their result in a staging folder, so an interrupted build goes on from there.
"""

import hashlib
import math
import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import cv2
import numpy as np
import tensorflow_datasets as tfds
from array_record.python.array_record_module import ArrayRecordWriter
from etils import epath

from jaxpain import files
from jaxpain.data.source import Annotations, Clip
from jaxpain.errors import InputError
from jaxpain.face import quality
from jaxpain.face.crop import SIDE, Face, crop
from jaxpain.face.landmarks import POINTS, is_face
from jaxpain.face.register import Registration
from jaxpain.face.resample import resample
from jaxpain.scales import ACTION_UNITS


def record_features() -> tfds.features.FeaturesDict:
    image = {"shape": (SIDE, SIDE, 3), "encoding_format": "png"}
    return tfds.features.FeaturesDict(
        {
            "subject": tfds.features.Text(),
            "video": tfds.features.Text(),
            "frame": np.int64,
            "time": np.float32,
            "registered": tfds.features.Image(**image),
            "crop": tfds.features.Image(**image),
            "landmarks": tfds.features.Tensor(shape=(POINTS, 2), dtype=np.float32),
            "pspi": np.float32,
            "action_units": tfds.features.Tensor(shape=(len(ACTION_UNITS),), dtype=np.float32),
            "scores": tfds.features.Tensor(shape=(None,), dtype=np.float32),
        }
    )


def annotate(clip: Clip, fps: float, staging: epath.Path) -> tuple[Annotations, bool]:
    """The frames that serve the clock and show a face, and whether other people were in view."""
    path = staging / f"{files.digest(clip.stamp(), fps)}.annotations"
    if (saved := files.read_arrays(path)) is None:
        known = clip.annotate()
        saw_others = not clip.has_landmarks and _track(clip, known)
        known = known.take(resample(known.time, fps))
        saved = {**asdict(known.take(is_face(known.landmarks))), "others": np.array(saw_others)}
        files.write_arrays(path, saved)
    saw_others = bool(saved.pop("others"))
    return Annotations(**saved), saw_others


def _track(clip: Clip, known: Annotations) -> bool:
    from jaxpain.face.networks import MESH_TO_66
    from jaxpain.face.track import Tracker

    tracker = Tracker()
    for row, frame in enumerate(clip.read(known)):
        if (mesh := tracker(frame.pixels, frame.time)) is not None:
            known.landmarks[row] = mesh[MESH_TO_66]
    return tracker.saw_others


def write_shard(
    clip: Clip, known: Annotations, scales: list[str], register: Registration, path: epath.Path
) -> None:
    """Writes the records to `path`, and beside it their index, which marks the shard as whole."""
    if path.exists() and read_index(path) is not None:
        return
    features, pixels = record_features(), hashlib.sha256()
    scores = np.array([clip.scores.get(name, math.nan) for name in scales], np.float32)
    rows, brightness = [], []
    # ArrayRecord writes only local files.
    with files.atomic(path) as scratch, tempfile.TemporaryDirectory() as local:
        target = os.path.join(local, "shard") if files.is_remote(path) else os.fspath(scratch)
        writer = ArrayRecordWriter(target, "group_size:1,uncompressed")
        try:
            for row, views, light in _faces(clip, known, register):
                encoded = {name: _png(face) for name, face in views.items()}
                pixels.update(b"".join(encoded.values()))
                labels: dict[str, Any] = {name: column[row] for name, column in vars(known).items()}
                labels |= {"subject": clip.subject, "video": clip.name, "scores": scores}
                writer.write(features.serialize_example(labels | encoded))
                rows.append(row)
                brightness.append(light)
            writer.close()
        except RuntimeError as error:
            raise OSError(f"{path} cannot be written: {error}") from None
        if files.is_remote(path):
            with open(target, "rb") as shard, scratch.open("wb") as remote:
                shutil.copyfileobj(shard, remote)
    index = asdict(known.take(np.array(rows, int)))
    index["brightness"] = np.array(brightness, np.float32)
    index["pixels"] = np.frombuffer(pixels.digest()[:8], np.uint8)
    files.write_arrays(path.with_suffix(".index"), index)


def read_index(shard: epath.Path) -> files.Arrays | None:
    return files.read_arrays(shard.with_suffix(".index"))


def _faces(
    clip: Clip, known: Annotations, register: Registration
) -> Iterator[tuple[int, dict[str, Face], float]]:
    for frame in clip.read(known):
        if not frame.pixels.any():
            continue  # UNBC has black frames that carry landmarks and labels
        rows = range(*np.searchsorted(known.frame, [frame.index, frame.index + 1]))
        points = known.landmarks[rows[0]]
        centre = points.mean(axis=0)
        if not ((centre >= 0) & (centre <= frame.pixels.shape[1::-1])).all():
            raise InputError(
                f"The landmarks of {clip.name}, frame {frame.index}, lie outside its picture. "
                "Give them in pixels of the upright video, at its own size."
            )
        views = {"registered": register(frame.pixels, points), "crop": crop(frame.pixels, points)}
        for row in rows:
            yield row, views, quality.brightness(frame.pixels, points)


def _png(face: Face) -> bytes:
    return cv2.imencode(".png", cv2.cvtColor(face, cv2.COLOR_RGB2BGR))[1].tobytes()
