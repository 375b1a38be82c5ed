"""tfds build tfds_builders/biovid --manual_dir=PATH"""

from jaxpain.data import biovid, builder


class Builder(builder.FaceVideoBuilder):
    """Part A of the BioVid Heat Pain database (Walter et al. 2013)."""

    MANUAL_DOWNLOAD_INSTRUCTIONS = biovid.HOW_TO_GET
