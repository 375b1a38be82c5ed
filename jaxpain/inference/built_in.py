"""The model that needs no training, and so has no folder."""

from jaxpain.face import head
from jaxpain.face.calibrate import NO_CORRECTION
from jaxpain.face.landmarks import fixed_mean_shape
from jaxpain.inference.storage import Card, Saved
from jaxpain.methods import grimace
from jaxpain.runtime import downloads

NAME = "grimace"


def open_model() -> Saved:
    downloads.fetch(head.WEIGHTS)  # now, so that no input is blamed if it is missing
    card = Card(
        method=NAME,
        fps=grimace.FPS,
        mean_shape=fixed_mean_shape(),
        shortest_clip=grimace.SUSTAINED,
        longest_clip=grimace.STREAM_MEMORY,
        widths={},
        reference_widths={},
        synthetic=False,
        partial_pspi=False,
        notes=[grimace.NOTE],
    )
    return Saved(grimace.Grimace(), card, lambda: NO_CORRECTION)
