"""Erekat 2020, Table 6: opi2 without the consistency term."""

from jaxpain.config import Config, Train


def get_config() -> Config:
    return Config(scales=("OPI", "VAS"), train=Train(alpha=1.0))
