"""Faces to features: the backbones' outputs, and their cache."""
