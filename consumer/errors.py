"""Failures that a user can act on. Each message is one line that names the cause."""


class Failure(Exception):
    """The job can't go on. The command prints the message and exits with status 1."""


class BadSettings(Failure):
    """The settings or the usage are wrong: status 2."""


class Outage(Failure):
    """A service is away. The worker waits and tries again; other commands give up."""
