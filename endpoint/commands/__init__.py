"""The commands. Each module has a Typer `app`, which `endpoint.cli` finds by itself."""
