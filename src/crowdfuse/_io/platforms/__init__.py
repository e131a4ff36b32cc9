"""Labelling platforms' exports. Each reader turns one record into the responses that it holds."""

from . import appen, argilla, doccano, label_studio, mturk, prodigy, sagemaker, toloka, zooniverse

# The first that recognises a record reads the file, so the more particular come first.
PLATFORMS = (
    mturk.PLATFORM,
    toloka.PLATFORM,
    appen.PLATFORM,
    zooniverse.PLATFORM,
    prodigy.PLATFORM,
    argilla.PLATFORM,
    sagemaker.PLATFORM,
    label_studio.FULL,
    label_studio.FLAT,
    doccano.PLATFORM,
)
