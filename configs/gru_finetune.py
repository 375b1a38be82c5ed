"""A small GRU and the early layers of a pretrained ResNet18, trained together."""

from jaxpain.config import Config, Eval, Model, Train


def get_config() -> Config:
    return Config(
        scales=(),
        model=Model(backbone="resnet18", hidden=64),
        train=Train(epochs=4, lr=3e-4),
        eval=Eval(search=False),
    )
