"""The server's settings. Each is declared once here, and becomes an option of `serve` and an environment variable."""

from dataclasses import dataclass, field
from typing import Any


def _setting(default: object, help: str, metavar: str | None = None, **bounds: float) -> Any:
    return field(default=default, metadata={"help": help, "metavar": metavar, **bounds})


@dataclass(frozen=True, kw_only=True)
class ServerSettings:
    """How a store is served. Sizes are in megabytes."""

    host: str = _setting("127.0.0.1", "The address to listen on. Beyond loopback, reading needs the token.", "ADDRESS")
    port: int = _setting(8000, "The port to listen on; 0 takes a free one.", "N", min=0, max=65535)
    token: str = _setting("", "The secret that allows writing. By default the store's file `token` holds one.", "TEXT")
    public_read: bool = _setting(False, "Let anyone who can reach the server read without the token.")
    allow_host: tuple[str, ...] = _setting((), "A host name under which the server is reached.", "NAME")
    allow_origin: tuple[str, ...] = _setting((), "A web origin whose pages may call the server (CORS).", "ORIGIN")
    allow_service: tuple[str, ...] = _setting((), "A SPARQL endpoint that SERVICE may call.", "URL")
    timeout: float = _setting(60.0, "How long a query may run.", "SECONDS", min=0.01, max=86_400)
    query_memory: int = _setting(2000, "The memory that one query may take.", "MB", min=50)
    result_size: int = _setting(1000, "The size of the largest answer.", "MB", min=1)
    request_size: int = _setting(100, "The size of the largest request.", "MB", min=1)
    max_queries: int = _setting(8, "How many queries run at once. Others wait for their turn.", "N", min=1, max=256)
    memory_budget: int | None = _setting(
        None, "The memory for the fast copy of the graph; 0 for none. By default a third of the machine's.", "MB", min=0
    )
