"""Scores from comparisons of two items."""

from .bradley_terry import BradleyTerry
from .noisy_bt import NoisyBradleyTerry

__all__ = ["BradleyTerry", "NoisyBradleyTerry"]
