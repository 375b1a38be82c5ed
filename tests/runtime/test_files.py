import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxpain.runtime import files, spreadsheets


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
