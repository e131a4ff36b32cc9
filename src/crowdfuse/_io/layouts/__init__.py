"""Plain tables: long, one-hot and wide."""
