"""The command that writes the alignments."""

from pathlib import Path
from typing import Annotated

import typer

from endpoint.console import OutputOption, open_graph, output_file

app = typer.Typer()


@app.command()
def alignments(
    store: Annotated[Path | None, typer.Option(metavar="DIR", help="Add those of this store's extensions.")] = None,
    output: OutputOption = None,
) -> None:
    """Write the mappings to schema.org, VSO, VSSo, AUTO and DOT as SSSOM/TSV."""
    from ontology.alignments import to_sssom
    from ontology.loader import load_ontology

    mappings = to_sssom(open_graph(store).ontology if store else load_ontology())
    with output_file(output) as file:
        file.write(mappings.encode())
