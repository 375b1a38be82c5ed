"""Each parser, given a damaged copy of a good file, gives a result or an InputError."""

import contextlib
import os
import tracemalloc
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxpain import InputError
from jaxpain.data.readers import frame_files, unbc
from jaxpain.data.readers.layouts import read_source
from jaxpain.data.synthetic import shape
from jaxpain.face import decode
from jaxpain.models.darknet import _read_floats
from jaxpain.models.torch_weights import read_state_dict
from tests.support import noise_video

EXAMPLES = int(os.environ.get("JAXPAIN_FUZZ_EXAMPLES", "40"))
PIECES = [
    b"\0",
    b'"',
    b",",
    b";",
    b"\n",
    b"\r",
    b"-",
    b"nan",
    b"inf",
    b"1e999",
    b"9" * 30,
    b"\xff\xff\xff\x7f",
    b"..",
    b"/",
]
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 4), st.sampled_from(PIECES) | st.binary(max_size=4)),
    min_size=1,
    max_size=4,
)


PARSERS = {
    "manifest.csv": lambda path: read_source(path, 20),
    "manifest.xlsx": lambda path: read_source(path, 20),
    "labels.csv": lambda path: frame_files.read_labels(path, 3),
    "track.csv": frame_files.read_landmarks,
    "face.pts": frame_files.read_landmarks,
    "facs.txt": unbc._action_units,
    "net.weights": lambda path: _read_floats(path, 4, "DarkNet"),
    "net.pth": read_state_dict,
    "v.mp4": decode.frame_times,
    "v.mkv": decode.frame_times,
}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    rows = [
        ["video", "subject", "VAS", "NRS 0-10", "start", "end"],
        ["v.mp4", "p", "1", "2", "0", "0:01"],
    ]
    (folder / "manifest.csv").write_text("\n".join(map(",".join, rows)))
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(folder / "manifest.xlsx")
    (folder / "labels.csv").write_text("frame,PSPI,AU4\n0,1,1\n1,2,2\n")
    frame_files.write_track(folder / "track.csv", [(0, 0.0, 10 * shape(0))])
    (folder / "face.pts").write_text("version: 1\n{\n" + "1.5 2\n" * 68 + "}")
    (folder / "facs.txt").write_text("6.0e+00 2.0e+00 0 0\n43 0 0 0\n")
    (folder / "net.weights").write_bytes(bytes(32))
    for name in ("v.mp4", "v.mkv"):
        noise_video(folder / name, 2)
    with contextlib.suppress(ImportError):
        import torch

        torch.save({"a": torch.ones(2, 3)}, folder / "net.pth")
    return folder


def mutated(content, edits):
    for place, length, piece in edits:
        at = int(place * len(content))
        content = content[:at] + piece + content[at + length :]
    return content


@pytest.mark.parametrize("name", PARSERS)
@settings(max_examples=EXAMPLES, deadline=10_000)
@given(edits=EDITS)
def test_a_damaged_file(samples, name, edits):
    good, bad = samples / name, samples / f"bad-{name}"
    if not good.exists():
        pytest.skip("PyTorch is not installed")
    PARSERS[name](good)
    if name == "net.pth":  # damage the pickle inside, or the zip's checksum would catch it first
        with zipfile.ZipFile(good) as source, zipfile.ZipFile(bad, "w") as target:
            for entry in source.namelist():
                target.writestr(
                    entry, mutated(source.read(entry), edits if entry.endswith(".pkl") else [])
                )
    else:
        bad.write_bytes(mutated(good.read_bytes(), edits))
    tracemalloc.start()
    try:
        PARSERS[name](bad)
    except InputError as error:
        assert bad.name in str(error)
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 50e6
