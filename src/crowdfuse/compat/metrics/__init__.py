"""Measures of answers (`data`) and of workers (`workers`) that need no truth."""

from . import data, workers

__all__ = ["data", "workers"]
