"""The shutter blinds with a narrow DarkNet19, on drawn faces. It needs no download."""

from jaxpain.config import Blinds, Config, Data, Eval, Model


def get_config() -> Config:
    return Config(
        method="blinds",
        data=Data(source="synthetic"),
        model=Model(backbone="darknet19", weights="random", width=0.125, train_backbone=False),
        eval=Eval(folds=3),
        blinds=Blinds(stretch=False, k_min=20, k_max=200),
    )
