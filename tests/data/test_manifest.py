import re
import shutil

import numpy as np
import openpyxl
import pytest

from jaxpain import InputError
from jaxpain.data.check import check
from jaxpain.data.readers import frame_files
from jaxpain.data.readers.layouts import read_source
from jaxpain.data.synthetic import shape
from jaxpain.face.landmarks import FROM_68
from jaxpain.scales import Scale

CLEAN = "video,subject,VAS,OPI\nv/a.mp4,007,2.5,1\nv/b.mp4,7,,3\n"
EXPECTED = [("007", "v/a.mp4", {"VAS": 2.5, "OPI": 1}), ("7", "v/b.mp4", {"OPI": 3})]
FACE = shape(0) * 10 + [30, 15]


def listed(source):
    assert source.faults == []
    return [(clip.subject, clip.name, clip.scores) for clip in source.clips]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("2.5", "2,5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("2.5", '"2,5"'),
        CLEAN.replace(",,", ",NA,"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Shoulder study; 2026\n\n" + CLEAN.replace("\nv/b", "\n,,,\n\nv/b"),
        CLEAN.replace("v/", "V\\"),
        CLEAN.replace("v/", "C:\\Users\\lab\\v\\"),
        "opr,Subject ,notes,vas,VIDEO\n3,7,x,,./v/b.mp4\n1,007,,2.5,v/a.mp4",
    ],
)
def test_spellings_of_one_table(study, text):
    assert listed(study(text)) == EXPECTED


def test_xlsx(study, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About"])
    sheet = book.create_sheet()
    for row in (
        ["Study"],
        ["Video", "Subject", "VAS", "OPI"],
        ["v/a.mp4", 7, 2.5, 1],
        ["v/b.mp4", 7, None, 3],
    ):
        sheet.append(row)
    sheet["B3"].number_format = "000"
    book.save(tmp_path / "study.xlsx")
    assert listed(read_source(tmp_path / "study.xlsx")) == EXPECTED


def test_declared_scales_and_times(study):
    source = study("video,subject,VAS (0-100),nrs 0-10,start,end\nv/a.mp4,p,55,3,0.1,0:00.3\n")
    assert source.scales == [Scale("VAS", 0, 100), Scale("NRS", 0, 10)]
    assert (source.clips[0].segment.start, source.clips[0].segment.end) == (0.1, 0.3)


def test_check_lists_every_fault_with_its_row(study, tmp_path):
    shutil.copy(tmp_path / "v/a.mp4", tmp_path / "v/copy.mp4")
    (tmp_path / "v/cut.mp4").write_bytes((tmp_path / "v/b.mp4").read_bytes()[:900])
    rows = {
        "v/a.mp4,p,1": None,
        "v/gone.mp4,p,1": "row 3: .*missing",
        "v/b.mp4,p,11": "row 4: 11 is outside",
        "v/copy.mp4,q,1": "row 5: .*two subjects",
        "v/c.mp4,P,high": "row 6: .*not a number",
        "v/c.mp4,p,2,5": "row 7 has more cells",
        "https://example.org/a.mp4,p,1": "row 8: .*address",
        "v/cut.mp4,r,1": "cut.mp4 is truncated",
    }
    study("\n".join(["video,subject,VAS", *rows]))
    faults = "\n".join(check(tmp_path / "study.csv").faults)
    for pattern in [*filter(None, rows.values()), "row 6: subject P is spelled p"]:
        assert re.search(pattern, faults)


@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_our_landmarks_round_trip(tmp_path, case):
    frame_files.write_track(tmp_path / "a.csv", [(0, 0.0, None), (1, 0.05, FACE)])
    text = (tmp_path / "a.csv").read_text()
    (tmp_path / "a.csv").write_text(text.rpartition(",")[0])
    with pytest.raises(InputError, match="row 3 has only some"):
        frame_files.read_landmarks(tmp_path / "a.csv")
    (tmp_path / "a.csv").write_text(case(text))
    known = frame_files.read_landmarks(tmp_path / "a.csv")
    assert list(known) == [1]
    np.testing.assert_allclose(known[1], FACE, atol=0.01)


def test_openface_and_pts(tmp_path):
    points = np.ones((68, 2))
    points[FROM_68] = FACE
    columns = frame_files.coordinate_columns(range(68))
    lines = [["frame", "face_id", "success", *columns, *map(str.upper, columns)]]
    for frame, person, success, face in [
        (1, 0, 1, points),
        (2, 0, 0, points),
        (3, 0, 1, points + 99),
        (3, 1, 1, points),
    ]:
        lines.append([frame, person, success, *face.T.ravel(), *[5] * 136])
    (tmp_path / "a.csv").write_text("\n".join(", ".join(map(str, line)) for line in lines))
    known = frame_files.read_landmarks(tmp_path / "a.csv")
    assert list(known) == [0, 2]
    np.testing.assert_allclose(list(known.values()), [FACE, FACE], atol=1e-4)
    body = "\n".join(f"{x + 1}  {y + 1}" for x, y in points)
    (tmp_path / "a.pts").write_text(f"version: 1\nn_points:  68\n{{\n{body}\n}}")
    np.testing.assert_allclose(frame_files.read_pts(tmp_path / "a.pts"), FACE)


def test_frame_labels(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("Frame;AU4;AU06;AU7;AU9;AU10;AU43\n2;1;2;3;0;1;5\n0;0;0;0;0;0;0\n")
    known = frame_files.read_labels(path, 3)
    np.testing.assert_array_equal(known.pspi, [0, np.nan, 6])
    for rows, message in (("500,1", "belong together"), ("", "no rows")):
        path.write_text(f"frame,PSPI\n{rows}")
        with pytest.raises(InputError, match=message):
            frame_files.read_labels(path, 3)
