"""Reads part A of the BioVid Heat Pain database."""

from pathlib import Path

from jaxpain.data.readers.folders import child
from jaxpain.data.readers.tables import read_table
from jaxpain.data.source import Clip, Recording, Segment, Source, usual_frame_rate
from jaxpain.scales import Scale

HOW_TO_GET = (
    "Request BioVid part A from its authors at the University of Magdeburg, and unpack it into "
    "one folder, with starting_point/samples.csv and video."
)
HEAT = Scale("HEAT", 0, 4)
NOTE = "BioVid's HEAT is the stimulus level, from 0 (BL1) to 4 (PA4). It is not a pain rating."


def _part_a(path: Path) -> Path:
    return child(path, "PartA") or path


def _samples(path: Path) -> Path | None:
    return child(child(_part_a(path), "starting_point"), "samples.csv")


def recognises(path: Path) -> bool:
    return _samples(path) is not None


def read(root: Path, fps: float | None) -> Source:
    table = read_table(_samples(root) or root, ["subject_name", "class_id", "sample_name"])
    folder = child(_part_a(root), "video") or _part_a(root) / "video"
    clips = []
    for row in table.rows:
        subject, name, level = row["subject_name"], row["sample_name"], row["class_id"]
        video = folder / subject / f"{name}.mp4"
        if level not in ("0", "1", "2", "3", "4"):
            table.faults.append(
                f"{row.place}: class_id is {level!r}, not 0 to 4. Restore the file."
            )
        elif not video.is_file():
            table.faults.append(f"{row.place}: {video} is missing. Restore it or delete the row.")
        else:
            segment = Segment(Recording.of(video))
            clips.append(Clip(subject, name, {HEAT.name: float(level)}, segment))
    fps = fps or usual_frame_rate(clip.segment.recording.path for clip in clips)
    return Source("biovid", fps, [HEAT], clips, table.faults, [NOTE])
