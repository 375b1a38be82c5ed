"""A local page that shows what `inference/` makes of recordings and of a camera."""
