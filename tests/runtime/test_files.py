import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxpain import InputError
from jaxpain.runtime import downloads, files, spreadsheets


def test_a_failed_write_keeps_the_old_file(tmp_path):
    files.write(tmp_path / "a", "old")
    with pytest.raises(RuntimeError), files.atomic(tmp_path / "a") as scratch:
        scratch.write_text("new")
        raise RuntimeError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_flipped_bit_is_noticed(tmp_path):
    path = tmp_path / "a"
    files.write_arrays(path, {"x": np.arange(100.0)})
    assert files.read_arrays(path)["x"][99] == 99
    content = bytearray(path.read_bytes())
    content[400] ^= 1
    path.write_bytes(content)
    assert files.read_arrays(path) is None


def test_deeply_nested_json(tmp_path):
    (tmp_path / "model.json").write_text("[" * 200_000)
    with pytest.raises(InputError, match="is damaged"):
        files.read_json(tmp_path / "model.json", "")


def test_a_user_without_a_name(tmp_path, monkeypatch):
    def unknown(number):
        raise KeyError(number)

    monkeypatch.setattr(pytest.importorskip("pwd"), "getpwuid", unknown)
    files.write(tmp_path / "a", "four")
    assert (files.absolute(tmp_path) / "a").stat().length == 4
    for name in ("HOME", "JAXPAIN_HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    for needs_home in (files.home, lambda: files.absolute("~/data")):
        with pytest.raises(InputError, match="Set HOME"):
            needs_home()


@pytest.mark.skipif(os.name == "nt", reason="its paths start with a drive")
def test_a_folder_called_gs_stays_local():
    assert os.fspath((files.absolute("/gs") / "a/b").parent) == "/gs/a"
    assert os.fspath(files.absolute("gs://bucket") / "a") == "gs://bucket/a"


def test_a_proxy_that_refuses(tmp_path, monkeypatch):
    class ProxyError(Exception):
        """As httpx's, it is no OSError."""

    def refuse(*args):
        raise ProxyError("403 Forbidden")

    monkeypatch.setenv("JAXPAIN_HOME", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    with pytest.raises(InputError, match=r"ProxyError.*--from"):
        downloads.fetch("resnet18")


@given(
    st.lists(
        st.text("=+-@'\",a 07N\u00e9", min_size=1) | st.sampled_from(["NA", "007"]), min_size=1
    )
)
def test_names_survive_csv_and_never_start_a_formula(tmp_path_factory, names):
    path = tmp_path_factory.mktemp("csv") / "a.csv"
    spreadsheets.write_csv(path, pd.DataFrame({"name": names, "n": 1}))
    assert spreadsheets.read_csv(path, ["name"]).name.tolist() == names
    assert not pd.read_csv(path, dtype=str, keep_default_na=False).name.str.match("[=+@]").any()
