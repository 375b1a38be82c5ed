import numpy as np
from etils import epath

from jaxpain.data.feature_cache import Extractor, FeatureCache
from jaxpain.data.loader import MOST_LENGTHS, padded_lengths


def test_only_what_is_missing_or_damaged_is_computed(data, tmp_path):
    counts, root, rows = [], epath.Path(tmp_path), np.arange(len(data.frame))

    def means(faces):
        counts.append(len(faces))
        return faces.mean(axis=(1, 2))

    extractor = Extractor("means", "1", "crop", means)
    expected = FeatureCache(data, extractor, root)[rows]
    np.testing.assert_array_equal(expected, data.faces(rows, "crop").mean(axis=(1, 2)))
    min(tmp_path.rglob("*.safetensors")).write_bytes(b"damaged")
    counts.clear()
    some = rows[::-2]
    np.testing.assert_array_equal(FeatureCache(data, extractor, root, some)[some], expected[some])
    assert len(counts) == 1


def test_unbc_lengths_need_a_handful_of_shapes():
    lengths = np.arange(48, 684)
    padded = padded_lengths(lengths, 16)
    assert len(padded) <= MOST_LENGTHS
    assert (padded[np.searchsorted(padded, lengths)] / lengths).mean() < 1.3
