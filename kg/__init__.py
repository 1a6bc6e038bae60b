"""The public Python API: `from kg import KnowledgeGraph`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kg.graph import KnowledgeGraph
else:

    def __getattr__(name: str) -> type:
        """Import the facade on first use, as a query's worker process starts faster without it."""
        if name != "KnowledgeGraph":
            raise AttributeError(name)
        from kg.graph import KnowledgeGraph

        return KnowledgeGraph


__all__ = ["KnowledgeGraph"]
