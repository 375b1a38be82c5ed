"""A narrow AlexNet and GRU, end to end on drawn faces. It needs no download."""

from jaxpain.config import Config, Data, Eval, Model, Train


def get_config() -> Config:
    return Config(
        data=Data(source="synthetic"),
        model=Model(weights="random", width=0.125, hidden=32),
        train=Train(epochs=5, lr=1e-4, dropout=0.0),
        eval=Eval(folds=3, search=False),
    )
