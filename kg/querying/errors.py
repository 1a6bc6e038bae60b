"""The ways in which a well-formed query can fail. A malformed one raises their base, QueryError."""

from ontology.errors import QueryError


class RefusedError(QueryError):
    """It is an update, or calls an endpoint that is not listed."""


class FormatError(QueryError):
    """Its answer cannot be written in a format that was asked for."""


class TimeLimitError(QueryError):
    """It ran out of time."""


class TooLargeError(QueryError):
    """It needs too much memory, or its answer is too large."""


class CrashError(QueryError):
    """It brought down the process that ran it."""


class RemoteError(QueryError):
    """An endpoint that it calls gave no usable answer."""


class BusyError(QueryError):
    """Its turn did not come."""


class CancelledError(QueryError):
    """Whoever asked has gone, or the server is shutting down."""
