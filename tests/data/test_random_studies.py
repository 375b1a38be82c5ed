"""A random study in a random form is read back as it was. Only a known doubt may refuse it."""

import csv

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxpain.data.readers.layouts import read_source

VIDEOS = ["a.mp4", "Visit 2.mp4", "é,b;c.mp4", "d.mp4"]
PEOPLE = ["007", "7", "Zoë", "Søren Ås", "O'Neil, J", "p;1", 'the "2nd"']
HEADINGS = {
    "video": ["video", "File name", "PATH", "video_file"],
    "subject": ["subject", "Participant ID", "patient", "ID"],
    "start": ["start", "Onset (s)", "start_ms", "Begin time"],
    "end": ["end", "OFFSET", "Stop [ms]", "endTime"],
    "score": ["VAS", "vas (cm)", "VAS 0-10", "VAS score"],
    "notes": ["notes", "Site"],
}
ROWS = st.lists(
    st.tuples(
        st.integers(0, len(VIDEOS) - 1),
        st.integers(0, 40_000),
        st.none() | st.integers(0, 20),
        st.text('ab é,;"\n', max_size=6),
    ),
    min_size=1,
    max_size=6,
    unique_by=lambda row: row[:2],
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "v").mkdir()
    for name in VIDEOS:
        (folder / "v" / name).write_text(name, "utf-8")
    return folder


@settings(max_examples=150)
@given(rows=ROWS, people=st.permutations(PEOPLE), data=st.data())
def test_a_study_in_any_form(folder, rows, people, data):
    def pick(*choices):
        return data.draw(st.sampled_from(choices))

    headings = {column: pick(*names) for column, names in HEADINGS.items()}
    separator, mark = pick(",", ";", "\t", "xlsx"), pick(".", ",")

    def number(value):
        return value if separator == "xlsx" else f"{value:.10g}".replace(".", mark)

    def time(column, tenths):
        if "ms" in headings[column]:
            return number(100 * tenths)
        return pick(number(tenths / 10), f"{tenths // 600}:{tenths % 600 / 10:04.1f}")

    order = data.draw(st.permutations(list(HEADINGS)))
    lines = [*pick([], [["A study of pain"], []]), [headings[column] for column in order]]
    expected = []
    for video, start, halves, note in rows:
        name, score = f"v/{VIDEOS[video]}", {} if halves is None else {"VAS": halves / 2}
        cells = {
            "video": pick(name, name.upper(), f"./{name}", f"C:/lab/{name}".replace("/", "\\")),
            "subject": people[video] + pick("", " ", "\xa0"),
            "start": time("start", start),
            "end": time("end", start + 15),
            "score": number(score["VAS"]) if score else pick("", "NA", "n/a"),
            "notes": note,
        }
        lines += [[cells[column] for column in order], *pick([], [[]])]
        expected.append((people[video], name, start / 10, (start + 15) / 10, score, note.strip()))

    path = folder / ("study.xlsx" if separator == "xlsx" else "study.csv")
    if separator == "xlsx":
        book = openpyxl.Workbook()
        for line in lines:
            book.active.append(line)
        book.save(path)
    else:
        with path.open(
            "w", encoding=pick("utf-8", "utf-8-sig", "utf-16", "cp1252"), newline=""
        ) as file:
            style = {"quoting": pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL), "delimiter": separator}
            csv.writer(file, lineterminator=pick("\n", "\r\n"), **style).writerows(lines)

    source = read_source(path, 25)
    if source.faults:  # a note with a line break and a row's worth of separators
        assert all("opens a quote" in fault for fault in source.faults)
        assert any("\n" in note and note.count(separator) >= 5 for *_, note in rows)
        return
    found = [
        (c.subject, c.file, c.segment.start, c.segment.end, c.scores, *c.columns.values())
        for c in source.clips
    ]
    assert sorted(found, key=lambda row: row[:3]) == sorted(expected, key=lambda row: row[:3])
