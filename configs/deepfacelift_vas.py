"""Erekat 2020, Table 7: DeepFaceLIFT, trained on VAS."""

from jaxpain.config import Config, Train


def get_config() -> Config:
    return Config(method="deepfacelift", scales=("VAS",), train=Train(epochs=100, lr=1e-3))
