"""Pixels to faces: decode, track, judge, register, crop."""
