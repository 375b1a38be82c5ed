"""The method that we recommend for a study of about 25 people, on every scale that it has."""

from jaxpain.config import Config, Model


def get_config() -> Config:
    return Config(
        method="pooled", scales=(), model=Model(backbone="resnet18", train_backbone=False)
    )
