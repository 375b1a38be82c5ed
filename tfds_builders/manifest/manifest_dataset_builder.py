"""tfds build tfds_builders/manifest --manual_dir=PATH"""

from jaxpain.data import builder, manifest


class Builder(builder.FaceVideoBuilder):
    """Your own videos, listed in a CSV, TSV or xlsx table."""

    MANUAL_DOWNLOAD_INSTRUCTIONS = manifest.HOW_TO_GET
