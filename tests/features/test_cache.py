import numpy as np
import pytest
from etils import epath

from jaxpain.data.loader import padded_lengths
from jaxpain.features.cache import Extractor, FeatureCache


def test_only_what_is_missing_or_damaged_is_computed(data, tmp_path, monkeypatch):
    counts, root, rows = [], epath.Path(tmp_path), np.arange(len(data.frame))

    def means(faces):
        counts.append(len(faces))
        return faces.mean(axis=(1, 2))

    extractor = Extractor("means", "1", "crop", lambda faces, landmarks: faces, means, at_once=40)
    expected = FeatureCache(data, extractor, root)[rows]
    np.testing.assert_array_equal(expected, data.faces(rows, "crop").mean(axis=(1, 2)))
    assert set(counts[:-1]) == {40}  # short videos share batches
    min(tmp_path.rglob("*.safetensors")).write_bytes(b"damaged")
    counts.clear()
    some = rows[::-2]
    np.testing.assert_array_equal(FeatureCache(data, extractor, root, some)[some], expected[some])
    assert len(counts) == 1
    monkeypatch.setattr("jaxpain.features.cache.code_version", lambda *parts: "newer")
    counts.clear()
    FeatureCache(data, extractor, root)
    assert sum(counts) == len(rows)


@pytest.mark.parametrize(("multiple", "shapes", "most_work"), [(16, 6, 1.3), (8, 24, 1.09)])
def test_more_shapes_pad_unbcs_lengths_less(multiple, shapes, most_work):
    lengths = np.arange(48, 684)
    padded = padded_lengths(lengths, multiple, shapes)
    assert len(padded) <= shapes
    assert (padded[np.searchsorted(padded, lengths)] / lengths).mean() < most_work
