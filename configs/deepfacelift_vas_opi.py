"""Erekat 2020, Table 7: DeepFaceLIFT, trained on VAS + OPI."""

from jaxpain.config import Config, Train


def get_config() -> Config:
    return Config(method="deepfacelift", scales=("VAS", "OPI"), train=Train(epochs=100, lr=1e-3))
