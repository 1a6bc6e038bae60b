"""The errors that a user can cause. Each message names the cause, and is shown without a traceback."""


class DamageGraphError(Exception):
    """Base of every error that is the input's fault or the environment's, and not a bug."""


class InputError(DamageGraphError):
    """A file, row or value cannot be read, is ambiguous, or is past a limit."""


class NotFoundError(DamageGraphError):
    """The report, graph, model or term that was named does not exist."""


class ConflictError(DamageGraphError):
    """Going on would overwrite what someone else stored."""


class StoreError(DamageGraphError):
    """The store cannot be opened or written."""


class QueryError(DamageGraphError):
    """A SPARQL query is malformed, refused or was stopped."""


class OntologyError(DamageGraphError):
    """An ontology file is malformed or inconsistent."""


class MissingExtraError(DamageGraphError):
    """The feature needs an optional dependency."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(f'{feature} needs the "{extra}" extra: run pip install ".[{extra}]" in the project\'s folder')
