"""Photographs as upright RGB."""

import warnings
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pillow_heif

from jaxpain.errors import InputError
from jaxpain.face.crop import Image
from jaxpain.face.limits import MAX_PIXELS, require_file, require_size

IMAGE_SUFFIXES = {
    *(".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".tif", ".tiff", ".webp"),
    *(".heic", ".heif", ".avif", ".pgm", ".ppm"),
}
READ_BY_PILLOW = ("HEIF", "AVIF")  # OpenCV is faster for the rest, and scales 16 bits down

pillow_heif.register_heif_opener()


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.is_dir()


def read_image(path: Path) -> Image:
    """8-bit RGB, turned and mirrored as its tags say. Grey is repeated and alpha is dropped."""
    require_file(path)
    damaged = InputError(f"{path} is damaged, truncated or not an image. Copy it again.")
    try:
        with (
            warnings.catch_warnings(action="ignore", category=PIL.Image.DecompressionBombWarning),
            PIL.Image.open(path) as image,
        ):
            require_size(path, image.width * image.height)
            if image.format in READ_BY_PILLOW:
                return np.array(PIL.ImageOps.exif_transpose(image).convert("RGB"))
    except PIL.Image.DecompressionBombError:
        require_size(path, MAX_PIXELS + 1)
    except InputError:
        raise
    except OSError, SyntaxError, EOFError, ValueError, RuntimeError:
        raise damaged from None
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB)
    if pixels is None:
        raise damaged
    return pixels
