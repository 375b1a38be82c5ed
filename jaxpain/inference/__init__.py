"""A saved model on a recording or a stream."""
