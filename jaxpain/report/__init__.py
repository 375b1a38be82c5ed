"""Figures, tables and pages, all derived from tables of predictions."""
