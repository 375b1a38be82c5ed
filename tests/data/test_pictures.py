import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxpain.data import pictures


def face(seed, levels=256):
    return np.random.default_rng(seed).integers(256 - levels, 256, (224, 224, 3), np.uint8)


@given(st.integers(0, 1000), st.integers(1, 256))
def test_packing_loses_nothing(seed, levels):
    np.testing.assert_array_equal(
        pictures.unpack(pictures.pack(face(seed, levels))), face(seed, levels)
    )


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_cut_or_changed_picture_is_refused(share, is_cut):
    content = bytearray(pictures.pack(face(0, 16)))
    place = int(share * len(content))
    content[place] ^= 0xFF
    with pytest.raises(ValueError):
        pictures.unpack(bytes(content[:place] if is_cut else content))


@pytest.mark.parametrize("lost", range(1, 6))
def test_a_picture_without_its_whole_checksum_is_refused(lost):
    with pytest.raises(ValueError):
        pictures.unpack(pictures.pack(face(0, 16))[:-lost])
