"""Each kind of table that people keep is read rightly, or refused with its cause."""

import datetime
import re
import shutil
import zipfile

import pytest

from jaxpain import InputError
from jaxpain.commands import cli
from jaxpain.data.build import Build
from jaxpain.data.check import check
from jaxpain.data.readers import finder
from jaxpain.data.readers.layouts import read_source

HEADER = ["video", "subject", "VAS"]
CASES_READ = [
    *("clean.csv", "windows_excel.csv", "unicode_text.txt", "other_names.csv", "units.csv"),
    *("age_first.csv", "hidden_sheet.xlsx", "merged_subjects.xlsx", "percent.xlsx"),
]
CASES_REFUSED = {
    "subject_as_number.csv": "12.0 is spelled 12",
    "open_quote.csv": "opens a quote",
    "two_studies.xlsx": "each of the sheets",
    "formula_without_value.xlsx": "is a formula",
    "times_read_as_hours.xlsx": "0:01 for a minute",
    "end_past_the_video.csv": "no segment from 1 to 45",
    "namesake.csv": "are two files",
}


def clips(source):
    assert source.faults == []
    return source.clips


def fault(source):
    (only,) = source.faults
    return only


@pytest.mark.parametrize("name", CASES_READ)
def test_reference_tables_that_are_read(shared, tmp_path, name):
    out = tmp_path / "read.csv"
    assert cli.main(["check", str(shared / "cases/tables" / name), f"--out={out}"]) == 0
    header, *rows = out.read_text("utf-8").splitlines()
    assert header == "video,subject,start,end," + ("PAIN" if "age" in name else "VAS")
    assert [row.removeprefix("videos/") for row in rows] == [
        "b.mp4,12,0,1,3",
        "b.mp4,12,1,2,8",
        "a.mp4,Zoë,0,1,0",
        "a.mp4,Zoë,1,2,6.5",
    ]


@pytest.mark.parametrize("name", CASES_REFUSED)
def test_reference_tables_that_are_refused(shared, capsys, name):
    assert cli.main(["check", str(shared / "cases/tables" / name)]) == 2
    assert CASES_REFUSED[name] in "".join(capsys.readouterr())


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("name", ["Zoë", "Søren", "Peña", "Åsa", "O\u2019Né"])
def test_encodings(study, encoding, name):
    assert clips(study(f"video,subject,VAS\r\nv/a.mp4,{name},1\r\n", encoding))[0].subject == name


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("Filename,Participant ID,Onset,Offset,VAS", "1.5,90"),
        ("file,patient,start (s),stop,VAS (cm)", "1.5,90"),
        ("VideoFile,ID,StartTime_ms,EndTime_ms,vas_score", "1500,90000"),
        ("clip,subj_no,Begin [min],End (mm:ss),Pain VAS", "0.025,1:30"),
        ("path,person,from,duration in seconds,VAS", "1.5,88.5"),
    ],
)
def test_usual_names_and_units(study, header, times):
    (clip,) = clips(study(f"{header}\nv/a.mp4,p,{times},4"))
    assert (clip.subject, clip.name, clip.scores) == ("p", "v/a.mp4@1.5-90", {"VAS": 4})


def test_the_surest_name_wins_and_the_rest_is_kept_as_text(study):
    source = study("ID,video,Patient,VAS,Start date,#pain 0-10\n1,v/a.mp4,p,4,2026-01-02,=1")
    (clip,) = clips(source)
    assert clip.subject == "p"
    assert clip.columns == {"ID": "1", "Start date": "2026-01-02", "#pain 0-10": "=1"}
    assert (source.columns["Patient"], source.columns["ID"]) == ("subject", "text only")


def test_the_order_of_scales(study):
    header = "Age (18-65),BMI 15-40,Mood (-5 to 5),Calm 1-5,Leg pain (0-10),NRS,VAS (mm)"
    source = study(f"video,subject,{header}\nv/a.mp4,p,40,20,-2,1,2,3,55")
    assert list(map(str, source.scales)) == [
        "VAS 0-100",
        "NRS 0-10",
        "LEG PAIN 0-10",
        "MOOD -5-5",
        "CALM 1-5",
    ]
    assert list(clips(source)[0].scores.values()) == [55, 3, 2, -2, 1]


@pytest.mark.parametrize(
    ("columns", "cells", "message"),
    [
        ("start frame", "10", "seems to give each segment's start"),
        ("Stimulus offset (h)", "1", "seems to give each segment's end"),
        ("start,onset", "0,1", "two columns for start"),
        ("Pain", "severe", "range is not known"),
        ("calm_1_5", "3", "range is not known"),
        ("part", "0:10-0:20", "Split it"),
        ("VAS after", "3", "range is not known"),
        ("VAS,vas (0-100)", "3,30", "two columns for the scale VAS"),
        ("start (ms)", '"1,500"', "may be 1500"),
        ("start", "1:75", "not a number"),
        ("VAS", "-99", "empty the cell. Otherwise correct it.$"),
        ("VAS", "999", "empty the cell. Otherwise correct it.$"),
        ("VAS", "65", "give the range"),
        ("fps", "0", "fps is 0"),
        ("face", "1.5", "from the left"),
    ],
)
def test_times_and_scores_are_never_ignored(study, columns, cells, message):
    assert re.search(message, fault(study(f"video,subject,{columns}\nv/a.mp4,p,{cells}")))


@pytest.mark.parametrize(
    "notes", [('"it hurts', "", ""), ('"it', '"again', ""), ('"it', '5"', ""), ("", "", '"end')]
)
def test_an_open_quote(study, notes):
    rows = [f"v/{name}.mp4,p,{note},1" for name, note in zip("abc", notes, strict=True)]
    assert "opens a quote" in fault(study("\n".join(["video,subject,notes,VAS", *rows])))


def test_a_line_break_within_quotes(study):
    source = study('video,subject,VAS,notes\nv/a.mp4,p,1,"one,\n""two"""\nv/b.mp4,p,2,')
    assert [clip.columns["notes"] for clip in clips(source)] == ['one,\n"two"', ""]


@pytest.mark.parametrize("twin", ["1\u200b2", "\ufeff12", "12\xa0", "12\u202c"])
def test_invisible_characters_do_not_make_a_second_person(study, twin):
    source = study(f"video,subject,VAS\nv/a.mp4,12,1\nv/b.mp4,{twin},2")
    assert [clip.subject for clip in clips(source)] == ["12", "12"]


@pytest.mark.parametrize("twin", ["12.0", '"12,00"', "\uff11\uff12"])
def test_a_subject_as_a_number(study, twin):
    assert "is spelled 12" in fault(study(f"video,subject,VAS\nv/a.mp4,12,1\nv/b.mp4,{twin},2"))


def test_sheets(workbook):
    def second(state):
        def edit(sheet):
            copy = sheet.parent.copy_worksheet(sheet)
            sheet["C2"], sheet.sheet_state, sheet.parent.active = 9, state, copy

        return workbook([HEADER, ["v/a.mp4", "p", 1]], edit)

    assert clips(second("hidden"))[0].scores == {"VAS": 1}
    with pytest.raises(InputError, match="each of the sheets"):
        second("visible")


def test_merged_cells_and_percentages(workbook):
    def edit(sheet):
        sheet.merge_cells("B2:B3")
        sheet["C2"].number_format, sheet["C3"].number_format = "0%", '0"%"'

    source = workbook(
        [["video", "subject", "VAS 0-100"], ["v/a.mp4", 12.0, 0.65], ["v/b.mp4", None, 7]], edit
    )
    assert [(c.subject, c.scores["VAS"]) for c in clips(source)] == [("12", 65), ("12", 7)]


def test_formulas(workbook, tmp_path):
    rows = [[*HEADER, "notes"], ["v/a.mp4", "p", "=3+3", "=A2"]]
    assert "row 2: vas is a formula" in fault(workbook(rows))

    def with_result(result):
        cell = b"3+3</f><v>%d</v>" % result
        with (
            zipfile.ZipFile(tmp_path / "study.xlsx") as old,
            zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as new,
        ):
            for name in old.namelist():
                new.writestr(name, re.sub(rb"3\+3</f><v ?(/>|></v>)", cell, old.read(name)))
        return read_source(tmp_path / "saved.xlsx")

    assert clips(with_result(6))[0].scores == {"VAS": 6}
    assert "is a formula" in fault(with_result(0))  # a stand-in, in a file that asks for its sums


def test_excels_times(workbook):
    def read(time, style):
        rows = [[*HEADER, "end"], ["v/a.mp4", "p", 1, time]]
        return workbook(rows, lambda sheet: setattr(sheet["D2"], "number_format", style))

    assert "0:01 for a minute" in fault(read(datetime.time(0, 1), "h:mm"))
    assert clips(read(datetime.time(0, 1, 2, 500_000), "mm:ss.0"))[0].segment.end == 62.5
    assert clips(read(datetime.timedelta(seconds=3661), "[h]:mm:ss"))[0].segment.end == 3661


def test_an_end_past_the_video(study, tmp_path):
    study("video,subject,VAS,end\nv/a.mp4,p,1,45")
    assert "no segment from 0 to 45" in check(tmp_path / "study.csv").faults[0]


def test_namesakes(study, tmp_path):
    text = "video,subject,VAS,end\nD:\\one\\v\\a.mp4,p,1,1\nD:\\two\\v\\a.mp4,p,2,2"
    assert "are two files" in fault(study(text))
    for visit in ("one", "two"):
        shutil.copytree(tmp_path / "v", tmp_path / visit / "v")
    assert [clip.file for clip in clips(study(text))] == ["one/v/a.mp4", "two/v/a.mp4"]


def test_a_folder_is_listed_once_however_many_names_differ_in_case(tmp_path, monkeypatch):
    listed, children = [], finder.children
    monkeypatch.setattr(finder, "children", lambda path: listed.append(path) or children(path))
    search = finder.Finder(tmp_path)
    for number in range(20):
        (tmp_path / f"clip{number}.mp4").touch()
    for number in range(20):
        assert search.find(f"CLIP{number}.MP4", "").samefile(tmp_path / f"clip{number}.mp4")
    assert len(listed) <= 1


def test_faces(study):
    text = "video,subject,VAS,face\nv/a.mp4,p,1,1\nv/a.mp4,q,2,2\nv/b.mp4,q,2,2\nv/c.mp4,q,2,"
    source = study(text)
    assert [(clip.name, clip.segment.face) for clip in clips(source)] == [
        ("v/a.mp4#face1", 1),
        ("v/a.mp4#face2", 2),
        ("v/b.mp4", 2),
        ("v/c.mp4", None),
    ]
    assert Build(source).stamp != Build(study(text + "1")).stamp
    assert "two subjects" in fault(study(text.replace("p,1,1", "p,1,")))  # the largest may be 2


def test_folders_of_frames(study, tmp_path, monkeypatch):
    for name in ("1.png", "2.png"):
        (tmp_path / "f").mkdir(exist_ok=True)
        (tmp_path / "f" / name).write_text(name)
    monkeypatch.setattr("jaxpain.face.decode.read_frames", lambda path, wanted, **stated: stated)
    text = "video,subject,VAS,Frame rate\nf,p,1,12"
    source = study(text)
    assert (source.fps, clips(source)[0].segment.recording.frames(None)) == (12, {"fps": 12})
    stamps = {Build(source).stamp, Build(study(text + ".1")).stamp}
    (tmp_path / "f/2.png").write_text("other")
    assert len(stamps | {Build(study(text)).stamp}) == 3
    shutil.copytree(tmp_path / "f", tmp_path / "copy")
    assert "two subjects" in fault(study(text + "\ncopy,q,1,12"))
    assert clips(study(text + "\nv/a.mp4,q,1,"))[1].segment.recording.frames(None) == {}


@pytest.mark.parametrize("heading", ["reference", "Rest video", "baseline_file"])
def test_a_reference(study, heading):
    (clip,) = clips(study(f"video,subject,VAS,{heading}\nv/a.mp4,p,1,v/b.mp4"))
    assert clip.reference.recording.path.name == "b.mp4"


def test_a_study_without_scores_does_not_pass(study, tmp_path):
    study("video,subject,VAS\nv/a.mp4,p,")
    assert "nothing to train on" in check(tmp_path / "study.csv").faults[0]
