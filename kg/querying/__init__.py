"""Runs SPARQL in worker processes, under limits. `engine.QueryEngine` is the way in."""
