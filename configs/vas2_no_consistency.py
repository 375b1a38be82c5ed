"""Erekat 2020, Table 5: vas2 without the consistency term."""

from jaxpain.config import Config, Train


def get_config() -> Config:
    return Config(scales=("VAS", "OPI"), train=Train(alpha=1.0))
