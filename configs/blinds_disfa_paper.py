"""Barua 2022 as published: groups of partial PSPI on DISFA.

It under-samples, selects on all frames, then cuts ten random folds. The figure does not hold for
new people.
"""

from jaxpain.config import Blinds, Config, Data, Eval, Model


def get_config() -> Config:
    return Config(
        method="blinds",
        data=Data(layout="disfa"),
        model=Model(backbone="darknet19", train_backbone=False),
        eval=Eval(protocol="random_frames", folds=10),
        blinds=Blinds(select_on_all=True, shares=(9025, 9973, 10309, 9875)),
    )
