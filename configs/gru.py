"""A small GRU on the grid features of a frozen ResNet18, on every scale that the data has."""

from jaxpain.config import Config, Eval, Model, Train


def get_config() -> Config:
    return Config(
        scales=(),
        model=Model(backbone="resnet18", train_backbone=False, hidden=64),
        train=Train(epochs=20, lr=1e-3, batch_size=8),
        eval=Eval(search=False),
    )
