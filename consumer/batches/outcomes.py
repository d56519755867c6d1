"""The ways in which a record can end."""

from enum import IntEnum


class Outcome(IntEnum):
    """A record is sound, skipped or refused. A refused one becomes a dead letter."""

    BASKET = 0
    DELETION = 1  # of the basket or line item that has its id

    TOMBSTONE = 2
    FILTERED = 3
    EMPTY = 4

    UNREADABLE = 5
    LATE = 6
    FUTURE = 7
    NO_KEY = 8
    WRONG_PARTITION = 9
    TOO_MANY_ITEMS = 10
    TOO_MANY_OPEN_BASKETS = 11

    @property
    def reason(self) -> str:
        """Its name in metrics and dead letters."""
        return self.name.lower()


SKIPPED = tuple(each for each in Outcome if Outcome.DELETION < each < Outcome.UNREADABLE)
REFUSED = tuple(each for each in Outcome if each >= Outcome.UNREADABLE)
