import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxpain import InputError
from jaxpain.data.check import check
from jaxpain.data.readers import face_tables, manifest
from jaxpain.face.landmarks import FROM_68
from jaxpain.methods.pooled_tables import TableEncoder
from tests.face_tables import face, openface, person, py_feat, write
from tests.support import noise_video

RNG = np.random.default_rng(0)
UNITS, POINTS = face(RNG, person(RNG), 8, frames=6)


def read(tmp_path, table, fps=None):
    return list(face_tables.read_frames(write(tmp_path / "a.csv", table), None, fps))


def verdicts(frames):
    return [frame.measured.verdict for frame in frames]


@pytest.mark.parametrize(
    ("layout", "tool", "unit", "top", "rate"),
    [(openface, "OpenFace", "AU04_r", 1, 30), (py_feat, "py-feat", "AU04", 5, 10)],
)
def test_each_tools_frames_times_and_values(tmp_path, layout, tool, unit, top, rate):
    frames = read(tmp_path, layout(UNITS, POINTS), fps=10)
    measured = [frame.measured for frame in frames]
    assert (measured[0].measures.tool, [frame.index for frame in frames]) == (tool, [*range(6)])
    np.testing.assert_allclose([frame.time for frame in frames], np.arange(6) / rate, atol=1e-3)
    place = measured[0].measures.columns.index(unit)
    np.testing.assert_allclose([m.values[place] * top for m in measured], UNITS[:, 2], atol=3e-3)
    np.testing.assert_allclose([m.landmarks for m in measured], POINTS[:, FROM_68], atol=1e-3)


@pytest.mark.parametrize("step", [0, 0.001])
def test_timestamps_that_say_nothing_give_way_to_fps(tmp_path, step):
    table = openface(UNITS, POINTS).assign(timestamp=step * np.arange(6))
    assert read(tmp_path, table, fps=10)[-1].time == 0.5


def test_rows_that_failed_are_left_out(tmp_path):
    table = openface(UNITS, POINTS)
    table.loc[1, "success"], table.loc[2, "confidence"], table.loc[3, "AU04_r"] = 0, 0.5, np.nan
    assert verdicts(read(tmp_path, table.drop(index=4))) == [
        "used",
        "no face found",
        "low confidence",
        "values missing",
        "no face found",
        "used",
    ]


def test_a_row_stands_for_the_frames_that_its_tool_skipped(tmp_path):
    frames = read(tmp_path, py_feat(UNITS, POINTS).assign(frame=[0, 2, 4, 6, 10, 12]))
    assert verdicts(frames) == ["used"] * 8 + ["no face found"] * 2 + ["used"] * 3


def test_the_largest_of_several_faces_is_followed(tmp_path):
    ours, other = openface(UNITS, POINTS), openface(0 * UNITS, POINTS / 2 + 400)
    both = pd.concat([other[:3], ours, other[3:]])
    for found, alone in zip(read(tmp_path, both), read(tmp_path, ours), strict=True):
        np.testing.assert_array_equal(found.measured.values, alone.measured.values)
        assert found.measured.saw_others
    with pytest.raises(InputError, match="no points to tell them apart"):
        read(tmp_path, both.filter(regex="frame|AU"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"AU04_r": -99}, "action unit"),
        ({"AU04_r": "high"}, "not a number"),
        ({"timestamp": [0, 1, 2, 1, 4, 5]}, "do not rise"),
        ({"x_68": 1}, "over 68 points"),
        ({"x_0": "1e999"}, "a number above"),
        ({"frame": [1, 2, 3, 4, 5, 10**9]}, "Split it"),
        ({"input": [*"aaabbb"]}, "2 inputs"),
    ],
)
def test_faults(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, openface(UNITS, POINTS).assign(**change))


def test_a_face_table_is_told_from_a_manifest(tmp_path):
    named = write(tmp_path / "a.csv", openface(UNITS, POINTS).assign(file="a.mp4"))
    coded = write(tmp_path / "b.csv", pd.DataFrame({"file": ["a.mp4"], "AU4": [2]}))
    assert (manifest.is_manifest(named), manifest.is_manifest(coded)) == (False, True)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (",feat.csv,,", "is from py-feat, not from OpenFace"),
        (",units.csv,,", "units.csv has no values under x_0"),
        ("a.mp4,,,", "for every row, or for none"),
        (",feat.csv,0.1,", "no timestamps"),
        (",units.csv,,a.mp4", "cannot be compared"),
    ],
)
def test_check_names_a_row_that_is_unlike_the_rest(tmp_path, row, message):
    noise_video(tmp_path / "a.mp4", 2)
    for name, table in {
        "a": openface(UNITS, POINTS),
        "b": openface(UNITS, POINTS + 1),
        "feat": py_feat(UNITS, POINTS),
        "units": openface(UNITS, POINTS).filter(regex="frame|AU"),
    }.items():
        write(tmp_path / f"{name}.csv", table)
    header = "subject,VAS,video,landmarks,start,reference\n"
    (tmp_path / "study.csv").write_text(f"{header}a,1,,a.csv,,\nb,2,,b.csv,,\nc,3,{row}\n")
    (fault,) = check(tmp_path / "study.csv").faults
    assert message in fault


@given(st.floats(0.2, 5), st.floats(-3, 3), st.floats(-500, 500), st.integers(3, 60))
def test_features_ignore_where_the_head_is_whatever_points_there_are(size, angle, shift, count):
    columns = [f"{axis}_{point}" for point in range(60 - count, 60) for axis in "xy"]
    encode = TableEncoder.of(face_tables.Measures.of("OpenFace", columns))
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    points = POINTS[:, 60 - count : 60]
    moved, still = (encode(one.reshape(6, -1)) for one in (size * points @ turn + shift, points))
    np.testing.assert_allclose(moved, still, atol=1e-3)
