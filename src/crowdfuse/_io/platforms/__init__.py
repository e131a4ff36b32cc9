"""Labelling platforms' exports. Each reader turns one record into the responses that it holds."""

from importlib import import_module

from .response import Platform

# The first that recognises a record reads the file, so the more particular come first.
_READERS = (
    "mturk",
    "toloka",
    "appen",
    "zooniverse",
    "prodigy",
    "argilla",
    "sagemaker",
    "label_studio",
    "doccano",
)
PLATFORMS = tuple(
    value
    for name in _READERS
    for value in vars(import_module(f".{name}", __name__)).values()
    if isinstance(value, Platform)
)
