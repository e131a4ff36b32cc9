"""Words and topics of short texts."""

from ._biterm import BitermTopics
from ._tokens import tokenize

__all__ = ["BitermTopics", "tokenize"]
