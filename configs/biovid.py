"""BioVid part A: the heat level of each clip. Five frames a second keep the build to 240,000."""

from jaxpain.config import Config, Data, Model


def get_config() -> Config:
    return Config(
        method="pooled",
        scales=("HEAT",),
        data=Data(layout="biovid", fps=5),
        model=Model(backbone="resnet18", train_backbone=False),
    )
