import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import binary_erosion, gaussian_filter
from skimage.transform import PiecewiseAffineTransform, warp

from jaxpain.data.synthetic import shape
from jaxpain.face.landmarks import align, to_complex, to_points
from jaxpain.face.register import Registration
from jaxpain.face.resample import Resampler
from jaxpain.runtime.threads import parallel_map


def test_matches_scikit_image():
    rng = np.random.default_rng(0)
    image = gaussian_filter(rng.random((240, 320, 3)), (2, 2, 0))
    image = (255 * (image - image.min()) / np.ptp(image)).astype(np.uint8) | 1
    points = to_points(to_complex(shape(0.8)) * 70 * np.exp(0.2j) + 170 + 80j)
    register = Registration(align(shape(0.1)))
    transform = PiecewiseAffineTransform.from_estimate(register.template, points)
    theirs = warp(image, transform, output_shape=(224, 224), order=1, preserve_range=True)
    ours, inside = register(image, points), theirs.any(axis=-1)
    assert np.abs(ours - theirs)[binary_erosion(inside)].max() <= 1
    assert (ours.any(axis=-1) != inside).sum() < 10


def test_threads_that_start_together_warp_alike():
    image = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    points, mean_shape = shape(0) * 10 + [30, 15], align(shape(0.1))
    alone = Registration(mean_shape)(image, points)
    for _ in range(25):
        register = functools.partial(Registration(mean_shape), image)
        for face in parallel_map(register, [points] * 4, workers=4):
            np.testing.assert_array_equal(face, alone)


@given(st.floats(-3, 3), st.floats(0.1, 500), st.floats(-1000, 1000))
def test_alignment_removes_pose(angle, size, shift):
    moved = to_points(to_complex(shape(0.3)) * size * np.exp(1j * angle) + shift)
    np.testing.assert_allclose(align(moved), align(shape(0.3)), atol=1e-8)


def resample(times, fps):
    return np.repeat(np.arange(len(times)), [*map(Resampler(fps).repeats, times)])


@pytest.mark.parametrize(
    ("rate", "expected"),
    [(20, [0, 1, 2, 3]), (60, [0, 3, 6, 9]), (10, [0, 1, 1, 2]), (19.98, [0, 1, 2, 3])],
)
def test_resampling_to_twenty_a_second(rate, expected):
    assert resample(np.arange(30) / rate, 20)[:4].tolist() == expected


def test_a_long_pause_is_not_filled():
    assert len(resample(np.array([0, 1e6]), 20)) == 21
