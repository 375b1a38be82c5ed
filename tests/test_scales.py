import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jaxpain import scales


def test_rounding_clips_then_sends_halves_up():
    assert scales.VAS.round([-3, 0.5, 1.5, 2.5, 2.49, 12]).tolist() == [0, 1, 2, 3, 2, 10]


@given(st.floats(1, 5))
def test_restore_undoes_normalise(score):
    scale = scales.Scale("comfort", 1, 5)
    assert 0 <= scale.normalise(score) <= 1
    assert np.isclose(scale.restore(scale.normalise(score)), score)


def test_pspi_and_its_groups():
    assert scales.pspi({4: 2, 6: 1, 7: 3, 9: 4, 10: 2, 43: 1, 12: 5}) == 10
    assert scales.pspi_group([0, 1, 2, 3, 4, 16]).tolist() == [0, 1, 2, 2, 3, 3]


def test_one_stray_frame_is_not_a_peak():
    assert scales.peak_group(np.array([0, 0, 3, 0, 0, 1, 1, 1, 0])) == 1
