"""The commands `cost train` and `cost predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from endpoint.console import (
    DEFAULT_STORE,
    FormatOption,
    StoreOption,
    count,
    open_graph,
    output_file,
    print_json,
    print_table,
    read_input,
    say,
)

if TYPE_CHECKING:
    from queries.costs.results import Evaluation, Prediction

app = typer.Typer(name="cost", help="Train a repair-cost model on your reports, and price new ones.")

_DEFAULT_PAGE = "cost-report.html"


@app.command()
def train(
    store: StoreOption = DEFAULT_STORE,
    level: Annotated[
        Literal["report", "damage", "line"] | None,
        typer.Option(help="What to price. By default reports, if they state totals, else lines or damages."),
    ] = None,
    currency: Annotated[str | None, typer.Option(metavar="CODE", help="Use only costs in this currency.")] = None,
    where: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="Use only rows with this value.")
    ] = None,
    max_cost: Annotated[float | None, typer.Option(min=0, help="Leave out costs above this.")] = None,
    feature: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD", help="Also learn from this field of yours, known before the estimate."),
    ] = None,
    split: Annotated[
        Literal["vehicle", "date"], typer.Option(help="Test on folds grouped by vehicle, or on the latest fifth.")
    ] = "vehicle",
    seed: Annotated[int, typer.Option(min=0, help="Deals the folds.")] = 0,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help=f"The HTML report. By default {_DEFAULT_PAGE} in the store.")
    ] = None,
    format: FormatOption = "table",
) -> None:
    """Compare five models on the stored costs, and save the best in the store."""
    from kg import costs

    filters = _pairs(where, "--where")
    graph = open_graph(store)
    page = report or graph.path / _DEFAULT_PAGE
    with output_file(page) as file:
        result = costs.train(
            graph,
            level=level,
            currency=currency,
            where=filters,
            max_cost=max_cost,
            features=feature or (),
            split=split,
            seed=seed,
        )
        file.write(costs.report_page(graph).encode())
    (print_json if format == "json" else _print_evaluation)(result)
    say(f"Saved the {result.chosen} model in the store. Its report is {page}")


@app.command()
def predict(
    text: Annotated[str, typer.Argument(help="The report's text, or - for standard input.")],
    store: StoreOption = DEFAULT_STORE,
    brand: Annotated[str | None, typer.Option(help="The car's make, if the text does not name it.")] = None,
    model: Annotated[str | None, typer.Option(help="The car's model.")] = None,
    year: Annotated[int | None, typer.Option(help="The car's year.")] = None,
    mileage: Annotated[str | None, typer.Option(help="The odometer, such as 48000 or '30000 mi'.")] = None,
    field: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Any other field, such as fuel or price.")
    ] = None,
    similar: Annotated[int, typer.Option(min=0, max=100, help="How many past reports to list.")] = 5,
    format: FormatOption = "table",
) -> None:
    """Price a new report: an estimate, a 90% interval and the most similar past reports."""
    from kg import costs

    given = {"brand": brand, "model": model, "year": year, "mileage": mileage} | _pairs(field, "--field")
    fields = {name: value for name, value in given.items() if value is not None}
    words = read_input(text) if text == "-" else text
    result = costs.predict(open_graph(store), {**fields, "text": words} if fields else words, similar=similar)
    (print_json if format == "json" else _print_prediction)(result)


def _pairs(pairs: list[str] | None, option: str) -> dict[str, str]:
    if any("=" not in pair for pair in pairs or ()):
        raise typer.BadParameter("write it as NAME=VALUE", param_hint=option)
    values = dict(pair.split("=", 1) for pair in pairs or ())
    if len(values) < len(set(pairs or ())):
        raise typer.BadParameter("a name can have only one value", param_hint=option)
    return values


def _print_evaluation(result: "Evaluation") -> None:
    rows = (
        (
            score.model + " (saved)" * (score.model == result.chosen),
            round(score.mae),
            f"{score.r2:5.2f}",
            f"{score.total_ratio - 1:+6.1%}",
            f"{score.coverage:6.1%}",
        )
        for score in result.scores
    )
    title = f"{count(result.rows, result.level)} in {result.currency or 'no stated currency'}; {result.split}"
    print_table(("model", "MAE", "R²", "total bias", "in 90% interval"), rows, title=title)
    left_out = "; ".join(f"{reason} {number:,}" for reason, number in result.left_out.items() if number)
    print(f"\nLeft out: {left_out or 'nothing'}.")
    for note in result.notes:
        say(f"Note: {note}")


def _print_prediction(result: "Prediction") -> None:
    unit = " ".join(filter(None, (result.currency, result.tax_basis and f"({result.tax_basis} of tax)")))
    print(f"Estimate: {result.estimate:,.0f} {unit}".rstrip())
    print(f"90% interval: {result.low:,.0f} to {result.high:,.0f}\n")
    print_table(("damage read",), ([damage] for damage in result.damages))
    if result.similar:
        print()
        rows = (
            (each.report_id, each.similarity, round(each.cost), each.brand, each.model, each.year, each.damages)
            for each in result.similar
        )
        print_table(("similar report", "similarity", "cost", "brand", "model", "year", "damage"), rows)
    for warning in result.warnings:
        say(f"Note: {warning}")
