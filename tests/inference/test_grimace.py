"""`grimace` on real faces."""

import subprocess
import sys

import cv2
import numpy as np
import pandas as pd
import pytest

import jaxpain
from jaxpain.face import decode
from jaxpain.methods.grimace_readings import MOVEMENTS, POSE


@pytest.fixture
def london(shared):
    return sorted((shared / "faces" / "london").glob("*_neutral.jpg"))


def frowning(image, points):
    """The photograph with its brows drawn down and together, and its lower lids up."""
    eyes, grid = (
        np.linalg.norm(points[45] - points[36]),
        np.dstack(np.indices(image.shape[:2])[::-1]),
    )
    source = grid.astype(float)
    pulls = [(21, (0.04, 0.07)), (22, (-0.04, 0.07)), (19, (0, 0.05)), (24, (0, 0.05))]
    pulls += [(point, (0, -0.015)) for point in (40, 41, 46, 47)]
    for point, pull in pulls:
        away = np.linalg.norm(grid - points[point] - eyes * np.array(pull), axis=-1)
        source -= np.exp(-((away / (0.13 * eyes)) ** 2))[..., None] * eyes * np.array(pull)
    return cv2.remap(image, source.astype(np.float32), None, cv2.INTER_LINEAR)


def test_lowered_brows_score_and_smiles_do_not(grimace, london, tmp_path):
    frowns, smiles = [], []
    for calm in london[:8]:
        rest, itself = grimace.rest(calm), grimace.predict(calm, calm)
        assert (itself.scores, itself.status) == ({"grimace": 0}, "ok; measured from the reference")
        image = frowning(cv2.imread(str(calm)), itself.landmarks[0].astype(float))
        cv2.imwrite(str(tmp_path / "frown.png"), image)
        frowns.append(grimace.predict(tmp_path / "frown.png", rest).frames)
        smiles.append(grimace.predict(str(calm).replace("neutral", "smiling"), rest).frames)
    frown, smile = (pd.concat(tables).median(numeric_only=True) for tables in (frowns, smiles))
    assert min(frown.brow_lowering, frown.grimace, smile.smile) > 2
    assert max(frown.smile, smile.grimace) < 1


@pytest.mark.parametrize("degrees", [-25, 90, 160])
def test_a_tilted_head_changes_only_the_roll(grimace, london, tmp_path, degrees):
    turn = cv2.getRotationMatrix2D((200, 200), -degrees, 1)
    tilted = cv2.warpAffine(cv2.imread(str(london[0])), turn, (400, 400))
    cv2.imwrite(str(tmp_path / "tilted.png"), tilted)
    before, after = (
        grimace.predict(path, london[0]).frames for path in (london[0], tmp_path / "tilted.png")
    )
    assert after.grimace[0] < 1
    np.testing.assert_allclose((after[[*POSE]] - before[[*POSE]]).iloc[0], (0, 0, degrees), atol=4)


def test_the_command_needs_no_jax_and_sums_the_recording_up(grimace, clips, tmp_path):
    code = (
        "import sys; from jaxpain.commands.cli import main; status = main(sys.argv[1:]); "
        "sys.exit(status or str({'jax', 'matplotlib', 'scipy'} & set(sys.modules) or '') or 0)"
    )
    inputs = [clips / "face_leaves.mov", clips / "no_face.mp4"]
    command = [sys.executable, "-c", code, "predict", "grimace", *inputs, "--out", tmp_path]
    subprocess.run(command, check=True)
    scored, refused = pd.read_csv(tmp_path / "scores.csv").itertuples()
    (path,) = tmp_path.glob("face_leaves*.frames.csv")
    frames = pd.read_csv(path)
    assert {*MOVEMENTS, *POSE} < set(frames)
    assert scored.status.startswith("ok; measured from its")
    assert (scored.score, scored.mean) == pytest.approx(
        frames.grimace.agg(["max", "mean"]), abs=1e-3
    )
    assert (scored.seconds_grimacing, scored.episodes) == (0, 0)
    assert frames.smile.max() > 3
    assert np.isnan([refused.score, refused.mean, refused.episodes]).all()


def test_a_stream_says_what_it_measures_from(grimace, london):
    image = decode.read_image(london[0])
    shape = grimace.predict(london[0]).landmarks[0].astype(float)
    stream = grimace.stream()
    values = [stream.push(face) for face in [image] * 10 + [frowning(image, shape)] * 8]
    assert values[9]["grimace"] < 0.5 < 2 < values[-1]["grimace"]
    assert stream.status == "ok; measured from its own calm frames"


def test_missing_weights_are_named_with_the_way_to_get_them(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXPAIN_HOME", str(tmp_path))
    with pytest.raises(jaxpain.InputError, match="jaxpain weights face_landmarker --from"):
        jaxpain.load("grimace")
