"""Hashes by which a model knows its training recordings again, without knowing their names."""

import functools
from collections.abc import Iterable
from pathlib import Path

from jaxpain.config import Data
from jaxpain.data import dataset
from jaxpain.data.dataset import Dataset
from jaxpain.data.readers.layouts import read_source
from jaxpain.data.source import Clip, Recording
from jaxpain.data.store import require_source
from jaxpain.errors import InputError, first_few
from jaxpain.face import decode
from jaxpain.runtime import files

SAMPLE_BYTES = 2**20


def recording_hash(recording: Recording) -> str:
    """Names the content, whatever the file is called. It reads the start, middle and end."""
    if not recording.path.is_dir():
        return _file_hash(recording.path)
    # Frames are ordered by size, which renaming or renumbering them does not change.
    pictures = [path for path in recording.path.iterdir() if decode.is_image(path)]
    sizes = sorted((path.stat().st_size, path) for path in pictures)
    largest = sorted(_file_hash(path) for size, path in sizes if size == sizes[-1][0])
    return files.digest([size for size, _ in sizes], largest)


def _file_hash(path: Path) -> str:
    size, parts = path.stat().st_size, []
    with path.open("rb") as file:
        for start in sorted({0, size // 2, max(size - SAMPLE_BYTES, 0)}):
            file.seek(start)
            parts.append(file.read(SAMPLE_BYTES))
    return files.digest(size, *parts)


def clips_of(config: Data, data: Dataset) -> list[Clip] | None:
    """The clip of each of the data set's videos, or None if only the built data is at hand."""
    path = require_source(config)
    if path.is_dir() and (path / dataset.DESCRIPTION).exists():
        return None
    clips = {(clip.subject, clip.name): clip for clip in read_source(path, data.fps).clips}
    keys = [(video.subject, video.name) for video in data.videos]
    return [clips[key] for key in keys] if clips.keys() >= set(keys) else None


def hashes(clips: Iterable[Clip]) -> list[str]:
    segments = (one for clip in clips for one in (clip.segment, clip.reference) if one)
    return sorted({*map(recording_hash, {segment.recording for segment in segments})})


def require_unseen(clips: list[Clip], trained: Iterable[str], source: files.PathLike) -> None:
    known, hash_of = set(trained), functools.cache(recording_hash)
    if seen := [clip.name for clip in clips if hash_of(clip.segment.recording) in known]:
        raise InputError(
            f"The model was trained on the recordings of {len(seen)} of the {len(clips)} videos "
            f"in {source}: {first_few(seen)}. Their scores would flatter it. Take them out, or "
            "read the training run's own report, which holds each person out."
        )
