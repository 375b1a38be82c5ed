"""Folds, search, metrics, intervals and significance tests."""
