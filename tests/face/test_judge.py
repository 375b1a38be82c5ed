from collections import Counter

import cv2
import numpy as np
import pytest
import skimage.data

from jaxpain.face import decode, judge
from jaxpain.face.crop import crop
from jaxpain.face.landmarks import fixed_mean_shape
from jaxpain.face.networks import MESH_TO_66
from jaxpain.face.preprocess import Preprocessor
from jaxpain.face.register import Registration
from jaxpain.face.track import Tracker


@pytest.fixture(scope="module")
def london(shared, face_models):
    return [decode.read_image(path) for path in sorted(shared.glob("faces/london/*.jpg"))]


def verdicts(images, **options):
    preprocess = Preprocessor(20, Registration(fixed_mean_shape()), (), **options)
    frames = (decode.Frame(n, n / 20, np.ascontiguousarray(i)) for n, i in enumerate(images))
    return [preprocess(frame).verdict for frame in frames]


def dimmed(image, level, noise):
    return (
        (level * image + np.random.default_rng(0).normal(0, noise, image.shape))
        .clip(0, 255)
        .astype(np.uint8)
    )


def test_nobody_is_refused_for_dim_light_and_everyone_for_noise(london):
    for image in london[::2]:
        assert verdicts([dimmed(image, 0.4, 2)]) == [judge.USED]
    for image in london[::8]:
        assert verdicts([dimmed(image, 0.02, 3)])[0] in ("face too dark", judge.NO_FACE)


@pytest.mark.parametrize("part", [slice(48, 60), slice(36, 48)], ids=["mouth", "eyes"])
@pytest.mark.parametrize("paint", ["flat", "photograph"])
def test_covers(london, part, paint):
    for image in london[::18]:
        points = Tracker()(image, 0).mesh[MESH_TO_66][part]
        (left, top), (right, bottom) = np.int32([points.min(0) - 14, points.max(0) + 14])
        cover, covered = skimage.data.stereo_motorcycle()[0][200:, 300:], image.copy()
        size = np.s_[: bottom - top, : right - left]
        covered[top:bottom, left:right] = cover[size] if paint == "photograph" else (40, 60, 90)
        first, hidden, last = verdicts([image, covered, image])
        assert (first, last) == (judge.USED, judge.USED)
        assert hidden in ("face covered", judge.NO_FACE)


def test_a_real_hand_costs_only_its_own_frames(clips):
    found = np.array(
        verdicts(frame.pixels for frame in decode.read_frames(clips / "expressive.mp4"))
    )
    assert (found[60:225] == "face covered").mean() > 0.9
    assert (found[:55] == judge.USED).all()
    assert (found[232:] == judge.USED).all()


def test_a_cut_to_someone_else_and_back(london):
    for one, smiling, other in zip(london[::12], london[1::12], london[6::12], strict=False):
        found = verdicts([one] * 2 + [other] * 8 + [one, 0 * one] + [0 * one] * 6 + [smiling])
        assert found[2:10] == [judge.STRANGER] * 8
        assert (found[10], found[-1]) == (judge.USED, judge.USED)


@pytest.mark.parametrize("degrees", [45, 90, 135, 180, 250])
def test_a_face_at_any_roll(london, degrees):
    turn = cv2.getRotationMatrix2D((200, 200), degrees, 1)
    for image in london[::36]:
        turned = cv2.warpAffine(image, turn, (400, 400), borderMode=cv2.BORDER_REPLICATE)
        upright, found = (Tracker()(one, 0).mesh[MESH_TO_66] for one in (image, turned))
        assert np.abs(cv2.transform(upright[None], turn)[0] - found).mean() < 1.5
        assert verdicts([turned]) == [judge.USED]
        if degrees % 90 == 0:
            assert np.abs(crop(turned, found).astype(int) - crop(image, upright)).mean() < 8


@pytest.mark.parametrize("corner", [(0, 0), (900, 1700), (1760, 3440)])
def test_a_small_face_anywhere_in_4k(london, corner):
    frame = np.full((2160, 3840, 3), 120, np.uint8)
    frame[corner[0] :, corner[1] :][:200, :200] = cv2.resize(london[0], (200, 200))
    assert verdicts([frame]) == [judge.USED]


def test_choosing_among_faces(london):
    group = np.hstack([london[0], cv2.resize(london[2][40:360, 40:360], (400, 400)), london[4]])
    chosen = [Tracker(face)(group, 0) for face in (1, 2, 3, None, 4)]
    assert [fit and fit.mesh[:, 0].mean() // 400 for fit in chosen] == [0, 1, 2, 1, None]


def test_too_little_left_gives_no_score_and_the_share_is_told():
    assert judge.refusal(Counter({judge.USED: 31, "face covered": 29})) == "face covered"
    leaves = Counter({judge.USED: 72, judge.NO_FACE: 97})
    assert judge.refusal(leaves) is None
    assert judge.shares(leaves) == ["42% of 169 frames usable (no face found: 97)"]
