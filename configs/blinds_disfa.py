"""Barua 2022 for new people: groups of partial PSPI on DISFA, with folds by subject."""

from jaxpain.config import Config, Data, Model


def get_config() -> Config:
    return Config(
        method="blinds",
        data=Data(layout="disfa"),
        model=Model(backbone="darknet19", train_backbone=False),
    )
