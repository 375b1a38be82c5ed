"""vas4 with the correlation form of the consistency term, which Erekat names as future work."""

from jaxpain.config import Config, Train


def get_config() -> Config:
    return Config(train=Train(consistency="correlation", batch_size=4))
