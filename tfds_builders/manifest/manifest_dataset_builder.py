"""tfds build tfds_builders/manifest --manual_dir=PATH"""

from jaxpain.data import tfds_builder
from jaxpain.data.readers import manifest


class Builder(tfds_builder.FaceVideoBuilder):
    """Your own videos, listed in a CSV, TSV or xlsx table."""

    MANUAL_DOWNLOAD_INSTRUCTIONS = manifest.HOW_TO_GET
