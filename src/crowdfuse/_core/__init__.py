"""All that a model sees: a crowd without names, and the engine that runs over its chunks."""
