import openpyxl
import pytest

from jaxpain.data.readers.layouts import read_source
from tests.support import noise_video


@pytest.fixture
def study(tmp_path):
    """Reads a CSV file of the given text, beside the videos v/a.mp4, v/b.mp4 and v/c.mp4."""
    for seed, name in enumerate("abc"):
        noise_video(tmp_path / "v" / f"{name}.mp4", seed=seed)

    def read(text, encoding="utf-8"):
        (tmp_path / "study.csv").write_bytes(text.encode(encoding))
        return read_source(tmp_path / "study.csv")

    return read


@pytest.fixture
def workbook(study, tmp_path):
    """The same for a sheet of the given rows, after `edit` has changed it."""

    def read(rows, edit=lambda sheet: None):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        edit(book.active)
        book.save(tmp_path / "study.xlsx")
        return read_source(tmp_path / "study.xlsx")

    return read
