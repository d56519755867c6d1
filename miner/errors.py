"""The two ways in which a valid query ends without an answer."""


class LimitExceeded(Exception):
    """The query went past one of its limits. The message says what to tighten."""


class Cancelled(Exception):
    """The caller set the query's `cancel` event."""
