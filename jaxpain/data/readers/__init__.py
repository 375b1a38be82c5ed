"""One file for each layout of a study, and the table reader that they share."""
