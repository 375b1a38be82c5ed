"""NCA, INCA and kNN in JAX, as scikit-learn estimators."""
