"""Writes a video's landmarks as a CSV file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from jaxpain.data.readers.frame_files import TRACK_HEADER, write_track
from jaxpain.errors import InputError
from jaxpain.face import decode
from jaxpain.face.landmarks import Shapes
from jaxpain.face.networks import MESH_TO_66
from jaxpain.face.track import Tracker
from jaxpain.runtime import files, outputs, progress


@dataclass
class Tracked:
    frames: int = 0
    frames_with_face: int = 0
    saw_others: bool = False


def track(
    video: files.PathLike, out: files.PathLike, fps: float | None = None, face: int | None = None
) -> Tracked:
    if Path(video).resolve() == Path(out).resolve():
        raise InputError(f"--out is the video itself, {video}. Give the name of a CSV file.")
    outputs.require_own_table(out, TRACK_HEADER)
    tracker, result = Tracker(face), Tracked()

    def rows() -> Iterator[tuple[int, float, Shapes | None]]:
        for frame, fit in progress.bar(
            "Tracking", tracker.follow(decode.read_frames(Path(video), fps=fps))
        ):
            result.frames += 1
            result.frames_with_face += fit is not None
            yield frame.index, frame.time, None if fit is None else fit.mesh[MESH_TO_66]

    write_track(out, rows())
    result.saw_others = tracker.saw_others
    return result
