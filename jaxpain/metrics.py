"""The public home of the metrics."""

from jaxpain.evaluation.metrics import classification, icc, mae, pearson

__all__ = ["classification", "icc", "mae", "pearson"]
