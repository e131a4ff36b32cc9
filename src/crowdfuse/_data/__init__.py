"""Users' columns as a crowd with names, and probabilities as tables."""
