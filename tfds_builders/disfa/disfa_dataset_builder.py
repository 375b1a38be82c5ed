"""tfds build tfds_builders/disfa --manual_dir=PATH"""

from jaxpain.data import tfds_builder
from jaxpain.data.readers import disfa


class Builder(tfds_builder.FaceVideoBuilder):
    """DISFA (Mavadati et al. 2013). Its `pspi` is a partial PSPI: AU4 + AU6 + AU9."""

    MANUAL_DOWNLOAD_INSTRUCTIONS = disfa.HOW_TO_GET
