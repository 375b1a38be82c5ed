"""The table of methods. Each is one file with a `Method` that fits and a `Model` that scores."""

import importlib
from types import ModuleType

from jaxpain.errors import require_choice

METHODS = ("cnn_gru", "blinds", "deepfacelift", "pooled")


def method_module(name: str) -> ModuleType:
    """Its `METHOD` and `MODEL` are the two classes."""
    require_choice("method", name, METHODS)
    return importlib.import_module(f"jaxpain.methods.{name}")
