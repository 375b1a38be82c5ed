"""Erekat 2020, Table 2: VAS, trained on VAS + SEN + AFF + OPI."""

from jaxpain.config import Config


def get_config() -> Config:
    return Config(scales=("VAS", "SEN", "AFF", "OPI"))
