"""tfds build tfds_builders/biovid --manual_dir=PATH"""

from jaxpain.data import tfds_builder
from jaxpain.data.readers import biovid


class Builder(tfds_builder.FaceVideoBuilder):
    """Part A of the BioVid Heat Pain database (Walter et al. 2013)."""

    MANUAL_DOWNLOAD_INSTRUCTIONS = biovid.HOW_TO_GET
