"""Flax modules and the importers of their weights."""
