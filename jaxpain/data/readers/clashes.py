"""Rows of a manifest that would put one person on both sides of a split, or count a clip twice."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path

from jaxpain.data.readers.finder import folded
from jaxpain.data.readers.folders import children
from jaxpain.data.source import Clip, Segment
from jaxpain.runtime import files

SAMPLE_BYTES = 16384
Listed = tuple[str, Clip]  # with the place of its row


def clashes(listed: list[Listed]) -> Iterator[str]:
    mark = functools.cache(_content_mark)
    owners: dict[str, dict[int | None, Listed]] = {}

    def other_owner(segment: Segment, here: Listed) -> Listed | None:
        """Two people may share a video only if each has a face number of their own."""
        by_face = owners.setdefault(mark(segment.recording.path), {})
        by_face.setdefault(segment.face, here)
        for face, owner in by_face.items():
            may_be_one = face == segment.face or None in (face, segment.face)
            if may_be_one and owner[1].subject != here[1].subject:
                return owner
        return None

    names: dict[str, Listed] = {}
    people: dict[str, Listed] = {}
    for here in listed:
        place, clip = here
        if owner := other_owner(clip.segment, here):
            yield (
                f"{place}: {clip.name} is listed under two subjects, {clip.subject} here and "
                f"{owner[1].subject} in {_row(owner)} ({owner[1].name}). Give it one, or if it "
                "shows two people, give each a number in a column named face."
            )
            continue
        if (first := names.setdefault(clip.name, here)) is not here:
            yield f"{place} lists {clip.name} again, after {_row(first)}. Delete one row."
        first = people.setdefault(_person(clip.subject), here)
        if first[1].subject != clip.subject:
            yield (
                f"{place}: subject {clip.subject} is spelled {first[1].subject} in {_row(first)}. "
                "Spell one person one way, and give two people different names."
            )
    for here in listed:
        place, clip = here
        if clip.reference and (owner := other_owner(clip.reference, here)):
            yield (
                f"{place}: the reference of {clip.subject}, {clip.reference.recording.path.name}, "
                f"belongs to {owner[1].subject} in {_row(owner)}. Give a recording of the same "
                "person."
            )


def _row(listed: Listed) -> str:
    return listed[0].rpartition(", ")[2]


def _person(subject: str) -> str:
    """Equal for spellings of one name. Programs that take 12 for a number write 12.0."""
    return re.sub(r"^(\d+)[.,]0*$", r"\1", folded(subject).removeprefix("'"))


def _content_mark(path: Path) -> str:
    """Equal for copies of a file or of a folder of frames, from sizes and three samples."""
    if path.is_dir():
        sizes = sorted((one.stat().st_size, one) for one in children(path) if one.is_file())
        if not sizes:
            return str(path)
        # By size, so that a copy whose frames were renamed is found too.
        largest = sorted(_content_mark(one) for size, one in sizes if size == sizes[-1][0])
        return files.digest([size for size, _ in sizes], largest)
    size = path.stat().st_size
    if not path.is_file() or size == 0:
        return str(path)
    with path.open("rb") as file:
        samples = []
        for offset in (0, size // 2, max(size - SAMPLE_BYTES, 0)):
            file.seek(offset)
            samples.append(file.read(SAMPLE_BYTES))
    return files.digest(size, *samples)
