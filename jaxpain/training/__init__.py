"""The loss, step, loop and checkpoints of the CNN-GRU."""
