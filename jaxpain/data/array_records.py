"""Reads faces from ArrayRecord shards, which `tfds build` writes and format 1 always did."""

import os
from collections.abc import Iterator
from typing import Any

from etils import epath

from jaxpain.errors import InputError

RECORDS_AT_ONCE = 32


def read_faces(shard: epath.Path, numbers: list[int], view: str) -> Iterator[bytes]:
    try:
        from array_record.python.array_record_module import ArrayRecordReader
    except ImportError:
        raise InputError(
            f"{shard.parent} is stored as ArrayRecord, which needs `pip install array-record`. "
            "Windows lacks that package, so there give the archive or manifest as data.source."
        ) from None
    reader = ArrayRecordReader(os.fspath(shard), "readahead_buffer_size:0")
    for first in range(0, len(numbers), RECORDS_AT_ONCE):
        for example in reader.read(numbers[first : first + RECORDS_AT_ONCE]):
            features = dict(map(_fields, _fields(*_fields(example))))
            yield _fields(*_fields(features[view.encode()]))[0]
    reader.close()


def _fields(message: bytes) -> list[Any]:
    """The values in a protocol buffer. A `tf.train.Example` nests names and lists in these."""
    from google.protobuf import empty_pb2, unknown_fields

    return [f.data for f in unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(message))]
