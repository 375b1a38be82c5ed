import shutil

import cv2
import numpy as np
import pytest

from jaxpain import InputError, scales
from jaxpain.config import Data
from jaxpain.data import records
from jaxpain.data.check import check
from jaxpain.data.dataset import Dataset
from jaxpain.data.readers.layouts import read_source
from jaxpain.data.store import open_dataset
from tests.support import noise_video, stand_in


def first(root, pattern):
    return min(root.glob(pattern))


def build(root, **options):
    return open_dataset(Data(source=str(root), **options))


def test_quirks_of_unbc(own_archive):
    root, frames = own_archive, len(list(own_archive.rglob("*.png")))
    second = sorted(root.glob("Frame_Labels/FACS/*/*/*"))[1]
    second.write_text("  4.3000000e+01\t0.0 0 0\r\n6.0e+00 2.0e+00 0 0\r\n50 9 0 0\r\n")
    shutil.rmtree(root / "Frame_Labels/PSPI")
    cv2.imwrite(str(first(root, "Images/*/*/*.png")), np.zeros((160, 200, 3), np.uint8))
    first(root, "Sequence_Labels/SEN/*/*").write_text("1.6000000e+01")
    first(root, "Sequence_Labels/AFF/*/*").unlink()
    (root / "Images").rename(root / "inner")
    (root / "Images").mkdir()
    (root / "inner").rename(root / "Images/Images")
    (root / "Images/Images/.DS_Store").write_bytes(b"\0")
    data = build(root)
    assert (len(data.frame), data.frame[0]) == (frames - 1, 2)
    assert data.pspi[0] == 3
    assert data.action_units[0, scales.ACTION_UNITS.index(43)] == 1
    assert data.videos[0].scores["SEN"] == 16
    assert set(data.videos[0].scores) == {"VAS", "SEN", "OPI"}


def test_tfds_build_writes_what_training_reads(own_archive, tmp_path):
    tfds = pytest.importorskip("tensorflow_datasets")
    from tfds_builders.unbc_mcmaster.unbc_mcmaster_dataset_builder import Builder

    builder = Builder(data_dir=tmp_path / "tfds")
    builder.download_and_prepare(
        download_config=tfds.download.DownloadConfig(manual_dir=own_archive)
    )
    data, ours = open_dataset(Data(dir=str(tmp_path / "tfds"))), build(own_archive)
    assert data.folder == builder.data_path == build(own_archive, dir=str(tmp_path / "tfds")).folder
    assert data.fingerprint == ours.fingerprint
    theirs = tfds.builder_from_directory(data.folder).as_data_source("train")
    assert len(theirs) == len(data.frame)
    assert theirs[9]["video"].decode() == data.videos[data.video_of_row[9]].name
    for view in ("registered", "crop"):
        for built in (data, ours):
            np.testing.assert_array_equal(theirs[9][view], built.faces(np.array([9]), view)[0])


def test_beam_builds_the_same_records(own_archive, tmp_path):
    pytest.importorskip("apache_beam")
    plain = build(own_archive)
    beam = build(own_archive, dir=str(tmp_path / "beam"), beam=("runner=FnApiRunner",))
    for video in plain.videos:
        assert (plain.folder / video.shard).stat().length == (
            beam.folder / video.shard
        ).stat().length
    assert plain.fingerprint == beam.fingerprint


def test_another_version_of_the_code_builds_again(own_archive, monkeypatch):
    before = build(own_archive)
    monkeypatch.setattr("jaxpain.data.build.code_version", lambda *parts: "newer")
    after = build(own_archive)
    assert after.folder != before.folder
    assert after.videos[0].shard != before.videos[0].shard


def test_a_damaged_record_is_named(own_archive):
    data = build(own_archive)
    (data.folder / data.videos[0].shard).write_bytes(b"damaged")
    with pytest.raises(InputError, match="is missing or damaged"):
        data.faces(data.rows(0), "crop")


def test_a_changed_source_is_built_again(own_archive):
    before = build(own_archive)
    assert build(own_archive).folder == before.folder
    first(own_archive, "Frame_Labels/PSPI/*/*/*").write_text("9")
    after = build(own_archive)
    assert (after.pspi[0], Dataset(before.folder).pspi[0]) == (9, before.pspi[0])
    assert after.fingerprint != before.fingerprint


def test_an_interrupted_build_is_not_complete_and_resumes(own_archive, tmp_path, monkeypatch):
    write, seen = records.write_records, []

    def spy(recording, *rest):
        seen.append(recording.path.name)
        if seen.count(seen[-1]) == 1 and recording.path.name == "synthetic03take1x":
            raise OSError("power cut")
        write(recording, *rest)

    monkeypatch.setattr(records, "write_records", spy)
    with pytest.raises(OSError, match="power cut"):
        build(own_archive, dir=str(tmp_path / "data"))
    assert not list((tmp_path / "data").rglob("jaxpain.json"))
    resumed = build(own_archive, dir=str(tmp_path / "data"))
    assert len(seen) == 7
    assert resumed.fingerprint == build(own_archive).fingerprint


DAMAGE = {
    "Images/*/*/*.png": b"\x89PNG broken",
    "AAM_landmarks/*/*/*": b"1 2\n3",
    "Frame_Labels/PSPI/*/*/*": b"99",
    "Frame_Labels/FACS/*/*/*": b"4 two 0 0",
    "Sequence_Labels/VAS/*/*": b"11",
}


@pytest.mark.parametrize("pattern", DAMAGE)
def test_a_damaged_file_is_named(own_archive, pattern):
    path = first(own_archive, pattern)
    path.write_bytes(DAMAGE[pattern])
    with pytest.raises(InputError, match=path.name):
        build(own_archive)


def test_check_names_every_damaged_file(own_archive):
    paths = [sorted(own_archive.glob(pattern))[n] for n, pattern in enumerate(DAMAGE)]
    for path, content in zip(paths, DAMAGE.values(), strict=True):
        path.write_bytes(content)
    faults = check(own_archive).faults
    assert sorted(fault.split()[0] for fault in faults) == sorted(map(str, paths))


def test_disfa_joins_by_number_under_both_naming_schemes(shared, tmp_path):
    root = stand_in(shared, "disfa", tmp_path / "disfa", "--people", 3, "--frames", 8)
    (root / "Landmark_Points/SN003/tmp_frame_lm/l00002_lm.mat").unlink()
    (root / "Landmark_Points/SN001/tmp_frame_lm/SN001_0002_lm.mat").write_bytes(b"bad")
    data = build(root)
    assert [data.frame[data.rows(video)][:3].tolist() for video in range(3)] == [
        [1, 2, 4],
        [1, 2, 3],
        [1, 3, 4],
    ]
    levels = [
        np.loadtxt(root / f"ActionUnit_Labels/SN002/SN002_au{unit}.txt", delimiter=",")
        for unit in (4, 6, 9)
    ]
    assert data.pspi[data.rows(1)].tolist() == sum(levels)[:, 1].tolist()
    assert data.partial_pspi
    assert data.fps == 20


def test_biovid(tmp_path):
    name = "071309_w_21"
    noise_video(tmp_path / f"partA/video/video/{name}/{name}-PA3-001.mp4")
    (tmp_path / "partA/starting_point").mkdir()
    (tmp_path / "partA/starting_point/samples.csv").write_text(
        "subject_id\tsubject_name\tclass_id\tclass_name\tsample_id\tsample_name\n"
        f"1\t{name}\t3\tPA3\t1\t{name}-PA3-001\n1\t{name}\t0\tBL1\t2\t{name}-BL1-081\n"
    )
    source = read_source(tmp_path)
    assert [(clip.subject, clip.scores) for clip in source.clips] == [(name, {"HEAT": 3})]
    assert "row 3" in source.faults[0]
