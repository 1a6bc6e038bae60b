"""Commands that turn the recognition of damage in photos on and off."""

from pathlib import Path
from typing import Annotated

import typer

from endpoint.console import (
    DEFAULT_STORE,
    FormatOption,
    StoreOption,
    count,
    open_graph,
    print_json,
    print_table,
    progress_bar,
    say,
)
from extractors.photos import DEFAULT_ENCODER

app = typer.Typer(name="photos", help="Use the photos of reports as evidence.", no_args_is_help=True)

_LABELS_HELP = "A CSV file with the column file, and any of part, damage and severity. Reviewed reports are used too."


@app.command()
def train(
    labels: Annotated[
        Path | None, typer.Argument(metavar="[LABELS.csv]", exists=True, dir_okay=False, help=_LABELS_HELP)
    ] = None,
    encoder: Annotated[
        str, typer.Option(help="An image model's name on Hugging Face, or its folder.")
    ] = DEFAULT_ENCODER,
    store: StoreOption = DEFAULT_STORE,
    format: FormatOption = "table",
) -> None:
    """Train the store's photo model, print its cross-validated accuracy, and weigh the stored photos."""
    from kg import photos_training

    graph = open_graph(store, create=labels is not None)
    with progress_bar("Encoding photos") as advance:
        trained = photos_training.train(graph, labels, encoder=encoder, progress=advance)
    if format == "json":
        print_json(trained._asdict())
    else:
        rows = [
            (name, s.photos, s.classes, *(f"{share:.0%}" for share in (s.accuracy, s.confident, s.confident_accuracy)))
            for name, s in trained.scores.items()
            if s.classes
        ]
        print_table(("classifier", "photos", "classes", "accuracy", "confident", "accuracy when confident"), rows)
    for aspect, score in trained.scores.items():
        if score.left_out:
            names = ", ".join(graph.ontology.label(name) if name[0] == "<" else name for name in score.left_out)
            say(f"Not learned as a {aspect}, for want of photos or of another class to tell it from: {names}.")
    used = f"{count(trained.labelled_photos, 'labelled photo')} and {trained.reviewed_photos:,} of reviewed reports"
    say(f"Trained on {used}. {count(trained.reports_changed, 'report')} changed.")


@app.command()
def forget(store: StoreOption = DEFAULT_STORE) -> None:
    """Remove the photo model and what it added to reports. The photos stay."""
    from kg.photos_training import put_model

    say(f"{count(put_model(open_graph(store), None), 'report')} changed.")
