"""Pixels to faces: decode, track, register, crop."""
