"""The order and the times of a folder of numbered frames."""

import itertools
import re
import statistics
from pathlib import Path

from jaxpain.errors import InputError
from jaxpain.face.images import is_image

NUMBER = re.compile(r"\d+")


def timed_images(folder: Path, fps: float) -> list[tuple[float, Path]]:
    """The usual step between numbers lasts 1 / fps, so a lost frame leaves a gap in time."""
    images = _by_number(folder)
    numbers = sorted(images)
    step = statistics.median_low([b - a for a, b in itertools.pairwise(numbers)] or [1])
    return [((number - numbers[0]) / step / fps, images[number]) for number in numbers]


def _by_number(folder: Path) -> dict[int, Path]:
    """Names may hold other numbers, such as a subject's, as long as only one of them changes."""

    def refusal(cause: str) -> InputError:
        return InputError(
            f"{folder} is not one video's frames: {cause}. "
            "Give a video file, or a folder with only images such as frame1.png, frame2.png."
        )

    try:
        paths = [p for p in sorted(folder.iterdir()) if is_image(p) and not p.name.startswith(".")]
    except OSError as error:
        raise refusal(f"it cannot be listed ({error.strerror})") from None
    if not paths:
        raise refusal("it holds no images")
    fields = {path: [int(digits) for digits in NUMBER.findall(path.stem)] for path in paths}
    first, changing = paths[0], set()
    for path, numbers in fields.items():
        if not numbers:
            raise refusal(f"{path.name} has no number")
        changing |= {
            i for i, (a, b) in enumerate(zip(numbers, fields[first], strict=False)) if a != b
        }
        if NUMBER.split(path.stem) != NUMBER.split(first.stem) or len(changing) > 1:
            raise refusal(f"it holds several sequences, as {first.name} and {path.name} show")
    place = max(changing, default=-1)
    images: dict[int, Path] = {}
    for path, numbers in fields.items():
        if (other := images.setdefault(numbers[place], path)) != path:
            raise refusal(f"{other.name} and {path.name} have the same number")
    return images
