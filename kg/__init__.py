"""The public Python API: `from kg import KnowledgeGraph`."""

from kg.graph import KnowledgeGraph

__all__ = ["KnowledgeGraph"]
