"""Tells the papers' archives from stand-ins, which published figures must not stand beside."""

from jaxpain.data.dataset import Dataset

# Subjects, videos, and the least and most frames: a few are black or lack landmarks.
REAL_ARCHIVES = {"unbc_mcmaster": (25, 200, 48_300, 48_398), "disfa": (27, 27, 130_000, 130_900)}
STAND_IN = "By its counts this is not the archive of the paper, so no published figure is shown."


def is_real_archive(data: Dataset) -> bool:
    subjects, videos, least, most = REAL_ARCHIVES.get(data.layout, (0, 0, 0, 0))
    counts = len(set(data.subjects)), len(data.videos)
    return counts == (subjects, videos) and least <= len(data.frame) <= most and not data.synthetic
