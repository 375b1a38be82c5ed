"""tfds build tfds_builders/unbc_mcmaster --manual_dir=PATH"""

from jaxpain.data import tfds_builder
from jaxpain.data.readers import unbc


class Builder(tfds_builder.FaceVideoBuilder):
    """The UNBC-McMaster Shoulder Pain Expression Archive (Lucey et al. 2011)."""

    MANUAL_DOWNLOAD_INSTRUCTIONS = unbc.HOW_TO_GET
