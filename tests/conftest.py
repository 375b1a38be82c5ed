import os
from pathlib import Path

import hypothesis
import jax
import pytest

import jaxpain
from jaxpain.config import Data
from jaxpain.data import synthetic
from jaxpain.runtime import devices, downloads
from tests import support

hypothesis.settings.register_profile(
    "quick", max_examples=25, deadline=None, derandomize=True, database=None
)
hypothesis.settings.load_profile("quick")
jax.config.update("jax_default_matmul_precision", "highest" if not devices.on_cpu() else None)


@pytest.fixture(scope="session", autouse=True)
def data_dir(tmp_path_factory):
    os.environ["TFDS_DATA_DIR"] = str(tmp_path_factory.mktemp("data"))


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    def refuse(*args, **kwargs):
        raise ConnectionError("tests do not download")

    monkeypatch.setattr("pooch.HTTPDownloader.__call__", refuse)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)


@pytest.fixture(scope="session")
def shared():
    if "JAXPAIN_SHARED" not in os.environ:
        pytest.skip("JAXPAIN_SHARED is not set")
    return Path(os.environ["JAXPAIN_SHARED"])


@pytest.fixture(scope="session")
def face_models():
    if not downloads.is_present("face"):
        pytest.skip("the face models are missing; `make test` gets them")


@pytest.fixture(scope="session")
def grimace(shared, face_models):
    if not downloads.is_present("face_landmarker"):
        downloads.import_face_models("face_landmarker", shared / "models" / "face_landmarker.task")
    return jaxpain.load("grimace")


@pytest.fixture(scope="session")
def resnet18():
    if not downloads.is_present("resnet18"):
        pytest.skip("the pretrained ResNet18 is missing; `make test` gets it")


@pytest.fixture
def no_reports(monkeypatch):
    """Drawing a report for each of many runs is slow, and is tested elsewhere."""
    monkeypatch.setattr("jaxpain.report.run_report.write_report", lambda *args: None)


@pytest.fixture(scope="session")
def clips(shared, face_models):
    return shared / "faces" / "clips"


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    """Six drawn people. Tests that change it work on `own_archive`."""
    root = tmp_path_factory.mktemp("archive")
    synthetic.write_archive(root, people=6, clips=4, frames=6)
    return root


@pytest.fixture
def own_archive(tmp_path):
    synthetic.write_archive(tmp_path / "archive", people=3, clips=2, frames=3)
    return tmp_path / "archive"


@pytest.fixture(scope="session")
def data(archive):
    from jaxpain.data.store import open_dataset

    return open_dataset(Data(source=str(archive)))


@pytest.fixture(scope="session")
def trained(archive, data, tmp_path_factory):
    """A tiny run of a method, trained when first asked for."""
    runs = {}

    def get(method):
        if method not in runs:
            config = support.tiny(method, archive)
            runs[method] = jaxpain.train(config, tmp_path_factory.mktemp(method), data)
        return runs[method]

    return get
