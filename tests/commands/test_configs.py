import pytest

from jaxpain import InputError, load_config
from jaxpain.commands import cli
from jaxpain.commands.configs import shipped_configs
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
    config = load_config("configs/vas4.py", overrides)
    assert (config.train.lr, config.eval.search, config.train.batch_size) == (1e-3, False, 4)
    assert load_config("vas4", ["--config.eval.grid.lr=(1e-3,1e-2)"]).eval.grid.lr == (1e-3, 1e-2)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("--config.train.epoch=3", "Did you mean train.epochs"),
        ("--config.train.epochs=many", "train.epochs"),
        ("--config.train.epochs=0", "at least 1"),
        ("--config.train.lr=nan", "above 0"),
        ("--config.precision=float16", "bfloat16"),
        ("--epochs=3", "epochs"),
    ],
)
def test_mistakes_are_named(override, message):
    with pytest.raises(InputError, match=message):
        load_config("vas4", [override])


def test_selecting_on_all_frames_is_for_the_papers_protocol_only():
    with pytest.raises(InputError, match="test subjects"):
        load_config("blinds_unbc", ["--config.blinds.select_on_all=True"])


@pytest.mark.parametrize(
    ("command", "override"),
    [
        ("train --config=pooled", "blinds.shuffle_labels=True"),
        ("train --config=pooled", "train.epochs=3"),
        ("train --config=pooled", "model.train_backbone=True"),
        ("train --config=vas4", "train.lr=0.1"),
        ("train --config=demo", "eval.grid.lr=(0.1,)"),
        ("train --config=blinds_unbc", "scales=VAS"),
        ("train --config=deepfacelift_vas", "model.backbone=resnet18"),
        ("audit --config=blinds_unbc", "eval.protocol=loso"),
        ("reproduce erekat --out=x", "blinds.k_min=3"),
        ("reproduce barua --out=x", "model.hidden=3"),
    ],
)
def test_an_override_without_effect_is_named(command, override, capsys):
    assert cli.main([*command.split(), f"--config.{override}"]) == 2
    assert f"--config.{override.split('=')[0]} would have no effect" in capsys.readouterr().err


def test_a_path_with_a_colon_as_on_windows(tmp_path):
    (tmp_path / "C:mine.py").write_bytes(shipped_configs()["vas1"].read_bytes())
    assert load_config(tmp_path / "C:mine.py").scales == ("VAS",)
