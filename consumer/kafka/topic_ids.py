"""Tells a topic from its recreated namesake, where the broker gives topics ids."""

NO_TOPIC_ID = "AAAAAAAAAAAAAAAAAAAAAA"  # all zeros, in base 64


def ids_differ(earlier: str | None, later: str | None) -> bool:
    """Whether two topic ids show that a topic was recreated. An unknown id shows nothing."""
    return earlier != later and not {earlier, later} & {None, NO_TOPIC_ID}
