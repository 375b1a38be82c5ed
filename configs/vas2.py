"""Erekat 2020, Table 2: VAS, trained on VAS + OPI."""

from jaxpain.config import Config


def get_config() -> Config:
    return Config(scales=("VAS", "OPI"))
