"""Archive readers, TFDS records, Grain loaders and the feature cache."""
