"""Barua 2022 for new people: groups of PSPI on UNBC, with folds by subject."""

from jaxpain.config import Config, Model


def get_config() -> Config:
    return Config(method="blinds", model=Model(backbone="darknet19", train_backbone=False))
