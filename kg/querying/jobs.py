"""What travels between the engine and its workers. A worker starts for each command line, so this stays light."""

from typing import NamedTuple

MEGABYTE = 1_000_000


class Dataset(NamedTuple):
    """The named graphs that a query sees, in place of those that its FROM clauses name."""

    default: tuple[str, ...] = ()
    named: tuple[str, ...] = ()


class Query(NamedTuple):
    """SPARQL, and how its answer is to be written. None refuses that form of query."""

    text: str
    results_type: str | None  # for SELECT and ASK
    graph_type: str | None  # for CONSTRUCT and DESCRIBE
    dataset: Dataset | None = None
    base: str | None = None


class Conversion(NamedTuple):
    """RDF to write in another syntax. A document can crash a parser as a query can, so this is a worker's job too."""

    content: bytes
    from_type: str
    to_type: str
    base: str | None = None
    new_blank_nodes: bool = False


class Limits(NamedTuple):
    """What a query may do. Sizes are in megabytes."""

    seconds: float | None = None
    memory: int | None = None  # by default half of the machine's
    result_size: int | None = None
    at_once: int = 8
    services: tuple[str, ...] = ()  # the endpoints that SERVICE may call


class Job(NamedTuple):
    task: Query | Conversion
    limits: Limits
    snapshot: str | None  # the folder to read, unless the worker has the graph in memory


class Done(NamedTuple):
    """A worker's last message for a job, after the pieces of the answer."""

    outcome: str | Exception  # the answer's media type, or why the pieces are to be thrown away
    reusable: bool
