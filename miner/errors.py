"""The ways in which a query ends without an answer. Any other exception is an internal fault."""


class BadQuery(ValueError):
    """The query is mistaken, or needs something that it was not given. The message says what."""


class LimitExceeded(Exception):
    """The query went past one of its limits. The message says what to tighten."""


class Cancelled(Exception):
    """The caller set the query's `cancel` event."""
