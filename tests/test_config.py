import pytest

from jaxpain import InputError, load_config
from jaxpain.config_files import shipped_configs
from jaxpain.methods import METHODS


@pytest.mark.parametrize("name", shipped_configs())
def test_shipped_configs_load(name):
    assert load_config(name).method in METHODS


def test_overrides():
    overrides = [
        "--config.train.lr=1e-3",
        "--config.eval.search=False",
        "--config.train.batch_size",
        "4",
    ]
    config = load_config("configs/vas4.py", [*overrides, "--config.eval.grid.lr=(1e-3,1e-2)"])
    assert (config.train.lr, config.eval.search, config.train.batch_size) == (1e-3, False, 4)
    assert config.eval.grid.lr == (1e-3, 1e-2)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("--config.train.epoch=3", "Did you mean train.epochs"),
        ("--config.train.epochs=many", "train.epochs"),
        ("--config.train.epochs=0", "at least 1"),
        ("--config.train.lr=nan", "above 0"),
        ("--config.precision=float16", "bfloat16"),
        ("--config.blinds.select_on_all=True", "test subjects"),
        ("--epochs=3", "epochs"),
    ],
)
def test_mistakes_are_named(override, message):
    with pytest.raises(InputError, match=message):
        load_config("vas4", [override])
