"""Made-up crowds with known truth, for tests, benchmarks and planning."""

from ._crowds import Simulation, crowd
from ._spammers import add_spammers

__all__ = ["Simulation", "add_spammers", "crowd"]
