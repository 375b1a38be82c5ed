"""Barua 2022 as published: groups of PSPI on UNBC.

It under-samples, selects on all frames, then cuts ten random folds. The figure does not hold for
new people.
"""

from jaxpain.config import Blinds, Config, Eval, Model


def get_config() -> Config:
    return Config(
        method="blinds",
        model=Model(backbone="darknet19", train_backbone=False),
        eval=Eval(protocol="random_frames", folds=10),
        blinds=Blinds(select_on_all=True, shares=(2483, 2909, 3763, 1697)),
    )
