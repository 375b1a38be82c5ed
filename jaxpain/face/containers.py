"""Tells whether a video file is shorter than its container says it is."""

from pathlib import Path
from typing import BinaryIO

ISO_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free")
ISO_BOXES = (*ISO_FIRST_BOXES, b"moof")
MATROSKA = b"\x1a\x45\xdf\xa3"
MAX_BOXES = 100_000
# A transport stream's packet sizes, each with the distance from its sync byte to its end:
# plain, behind a camcorder's four-byte clock, and followed by error correction.
TRANSPORT_PACKETS = {188: 188, 192: 188, 204: 204}
SYNC_BYTE = 0x47


def is_truncated(path: Path) -> bool:
    """Decoders end quietly on such a file, and frame counts in headers cannot be trusted."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(12)
        if head[4:8] in ISO_FIRST_BOXES:
            return _iso_is_short(file, size)
        if head.startswith(MATROSKA):
            return _matroska_is_short(file, size)
        declared = int.from_bytes(head[4:8], "little")
        return head.startswith(b"RIFF") and size < declared + 8 < 2**32  # all ones: unknown


def ends_inside_packet(path: Path) -> bool:
    """A transport stream states no length, but its packets have one size and start alike."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 4 * max(TRANSPORT_PACKETS), 0))
        tail = file.read()
    return not any(
        set(tail[-sync::-size]) == {SYNC_BYTE} for size, sync in TRANSPORT_PACKETS.items()
    )


def _iso_is_short(file: BinaryIO, size: int) -> bool:
    """MP4 and MOV are a row of boxes, each led by its length. `moov` is the index."""
    position, indexed = 0, False
    for _ in range(MAX_BOXES):
        file.seek(position)
        box = file.read(16)
        length = int.from_bytes(box[:4])
        if length == 1:
            length = int.from_bytes(box[8:16])
        indexed |= box[4:8] == b"moov"
        if length < 8:
            break
        position += length
        if position > size:
            return box[4:8] in ISO_BOXES or not indexed  # phones append trailers of their own
    return not indexed


def _matroska_is_short(file: BinaryIO, size: int) -> bool:
    """The file is a header and a segment, each a four-byte name and a variable-width length."""
    position = 0
    for _ in ("header", "segment"):
        file.seek(position + 4)
        field = file.read(8)
        if len(field) < 8:
            return True
        width = min(9 - field[0].bit_length(), 8)
        unknown = (1 << 7 * width) - 1  # live recorders leave the length open
        length = int.from_bytes(field[:width]) & unknown
        if length == unknown:
            return False
        position += 4 + width + length
    return position > size
