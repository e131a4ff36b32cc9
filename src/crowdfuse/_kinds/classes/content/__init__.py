"""The classes that a task's own text or numbers suggest."""
