"""Aggregators of a set of labels per task."""

from .binary_relevance import BinaryRelevance

__all__ = ["BinaryRelevance"]
