"""Erekat 2020, Table 3: OPI, trained on OPI + VAS."""

from jaxpain.config import Config


def get_config() -> Config:
    return Config(scales=("OPI", "VAS"))
