"""A face as bytes, without loss."""

from compression import zstd

import cv2
import numpy as np

from jaxpain.face.crop import SIDE, Face

FAST_AND_CHECKED: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}


def pack(face: Face) -> bytes:
    """Each row less the one above, in Zstandard: smaller than PNG, and three times as fast."""
    steps = face.copy()
    steps[1:] -= face[:-1]
    return zstd.compress(steps.tobytes(), options=FAST_AND_CHECKED)


def unpack(content: bytes) -> Face:
    reader = zstd.ZstdDecompressor()
    try:
        steps = reader.decompress(content, max_length=SIDE * SIDE * 3 + 1)
    except zstd.ZstdError as error:
        raise ValueError(error) from None
    if not reader.eof:  # the checksum comes last, after every pixel
        raise ValueError("not a whole picture")
    return np.frombuffer(steps, np.uint8).reshape(SIDE, SIDE, 3).cumsum(axis=0, dtype=np.uint8)


def to_png(face: Face) -> bytes:
    return cv2.imencode(".png", cv2.cvtColor(face, cv2.COLOR_RGB2BGR))[1].tobytes()


def from_png(png: bytes) -> Face:
    face = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR_RGB) if png else None
    if face is None:
        raise ValueError("not a whole PNG picture")
    return face
