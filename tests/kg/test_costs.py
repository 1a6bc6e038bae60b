import datetime
import json
import random
import re
import shutil
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace
from sklearn.ensemble import HistGradientBoostingRegressor

from benchmarks import costs as benchmark
from endpoint.app import create_app
from endpoint.settings import ServerSettings
from kg import KnowledgeGraph, costs
from kg.datasets import tables_of
from ontology.errors import InputError, NotFoundError
from ontology.records import CostLine, Finding, Report
from ontology.terms import DG, OCD, text_of
from queries.costs.features import Encoder, Inputs
from queries.costs.models import Boosting, fit_models
from queries.costs.pricer import Fitted, conformal_bounds
from queries.costs.ridge import Ridge
from queries.costs.rows import Selection, rows_at, usable, with_groups

PARTS = {OCD.Door: 400, DG.Bumper: 200, OCD.Hood: 700, OCD.Mirrors: 80}
DAMAGES = {OCD.Scratch: 0.5, OCD.Dent: 1, DG.Breakage: 2}
SEVERITIES = {"minor": 0.6, None: 1, "moderate": 1, "severe": 1.6}
BRANDS = {"Dacia": 0.8, "Volvo": 1.3}


def invented_reports(count):
    rng = random.Random(0)
    for number in range(count):
        findings = tuple(
            Finding(part, rng.choice([*DAMAGES]), severity=rng.choice([*SEVERITIES]))
            for part in rng.sample([*PARTS], rng.randint(1, 3))
        )
        brand = rng.choice([*BRANDS])
        cost = sum(PARTS[each.part] * DAMAGES[each.damage] * SEVERITIES[each.severity] for each in findings)
        yield Report(
            str(number),
            brand=brand,
            registration=f"AA-{number // 2}",
            date=datetime.date(2025, 1, 1) + datetime.timedelta(number),
            cost=Decimal(round(cost * BRANDS[brand] * rng.lognormvariate(0, 0.15))),
            currency="EUR",
            findings=findings,
            attributes={"claim": f"C{number}", "garage": rng.choice(["<b>north", "south"])},
        )


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    graph = KnowledgeGraph(tmp_path_factory.mktemp("costs") / "store")
    unusable = [
        Report(f"x{cost}", "?", prose=(), cost=cost and Decimal(cost)) for cost in (None, "0", "9999999.99", "1")
    ]
    graph.ingest([*invented_reports(200), *unusable])
    graph.train_cost_model()
    return graph


@pytest.fixture
def copy(trained, tmp_path):
    return KnowledgeGraph(shutil.copytree(trained.path, tmp_path / "copy"))


@pytest.fixture(scope="module")
def rows(trained):
    return usable(rows_at(tables_of(trained), "report"), Selection())[0]


def test_the_comparison_finds_what_the_costs_follow(trained):
    result = costs.evaluation(trained)
    errors = {score.model: score.mae for score in result.scores}
    assert list(errors) == ["median", "car only", "ridge", "k-NN", "gradient boosting"]
    assert result.best.mae < errors["car only"] / 2
    assert result.best.total_ratio == pytest.approx(1, abs=0.03)
    assert result.best.coverage == pytest.approx(0.9, abs=0.04)
    assert result.rows == 200
    assert 95 <= result.groups <= 100  # two reports a vehicle, and some are alike by chance
    assert result.left_out | {"missing cost": 1, "zero cost": 1, "placeholder cost": 2} == result.left_out
    assert result.features == ["brand", "part", "place", "damage", "severity"]


def test_a_text_is_priced_with_its_closest_reports(trained):
    result = trained.predict_cost({"text": "The hood is dented.", "brand": "Volvo"})
    assert result.estimate == pytest.approx(700 * 1.3, rel=0.25)
    assert result.low < result.estimate < result.high
    assert (result.currency, result.damages, result.warnings) == ("EUR", ["hood: dent"], [])
    assert result.similar[0].brand == "Volvo"
    assert result.similar[0].damages.startswith("hood")
    assert result.similar[0].cost == trained.report(result.similar[0].report_id).report.cost


def test_similarity_follows_the_hierarchy_and_novelty_is_said(trained):
    result = trained.predict_cost(Report(brand="Ferrari", findings=(Finding(DG.MirrorCover, OCD.Scratch),)))
    assert all("mirror" in each.damages for each in result.similar) and len(result.similar) == 5
    assert result.warnings == [
        f"The {name} was never seen in training." for name in ('brand "Ferrari"', 'part "mirror cover"')
    ]


def test_a_removed_report_is_no_longer_shown(copy):
    report = Report(findings=(Finding(OCD.Hood, OCD.Dent),))
    closest = copy.predict_cost(report).similar[0].report_id
    copy.remove(closest)
    assert closest not in [each.report_id for each in copy.predict_cost(report).similar]


@pytest.mark.parametrize("level", ["report", "damage"])
def test_no_model_falls_with_more_or_worse_damage_even_when_the_data_does(trained, rows, level):
    rng, ontology = random.Random(1), trained.ontology
    rows = rows if level == "report" else rows_at(tables_of(trained), level).head(len(rows))
    misleading = np.random.default_rng(0).lognormal(6, 1, len(rows)) / rows["findings"].list.len().to_numpy()
    inputs = Inputs(level)
    tokens = inputs.tokenise(rows, ontology)
    encoder = Encoder.fit(tokens)
    harder = {text_of(OCD.Scratch): text_of(OCD.Dent), text_of(OCD.Dent): text_of(DG.Breakage)}

    def worsened(findings):
        first = findings[0]
        options = [
            [first | {"severity": "moderate" if first["severity"] == "minor" else "severe"}],
            [first | {"damage_class": harder.get(first["damage_class"], first["damage_class"])}],
            [first, first | {"part_class": text_of(rng.choice([*PARTS, DG.Fender])), "place": "rear left"}],
        ]
        return rng.choice(options[: 3 if level == "report" else 2]) + findings[1:]

    worse = rows.with_columns(
        findings=pl.Series(map(worsened, rows["findings"].to_list()), dtype=rows["findings"].dtype)
    )
    for name, model in fit_models(encoder.encode(tokens), misleading, np.arange(len(rows))).items():
        before, after = (Fitted(inputs, encoder, model).estimate(each, ontology) for each in (rows, worse))
        assert (after >= before - 1e-9).all(), name


def test_the_saved_trees_predict_as_scikit_learn_does(trained, rows, monkeypatch):
    fitted, fit = [], HistGradientBoostingRegressor.fit

    def remember(forest, inputs, *arguments, **options):
        fitted.append((forest, inputs))
        return fit(forest, inputs, *arguments, **options)

    monkeypatch.setattr(HistGradientBoostingRegressor, "fit", remember)
    tokens = Inputs("report").tokenise(rows, trained.ontology)
    design, paid = Encoder.fit(tokens).encode(tokens), rows["repair_cost"].to_numpy()
    model = Boosting.fit(design, paid, *Ridge.tuned(design, paid, np.arange(len(rows))))
    ((forest, inputs),) = fitted
    assert len(model.value) > len(model.roots)
    assert model.correction(inputs) == pytest.approx(forest.predict(inputs))


def test_conformal_bounds_cover_nine_in_ten_from_few_errors():
    draws = np.random.default_rng(0).lognormal(size=(3000, 40))
    bounds = np.array([conformal_bounds(draw[1:], np.ones(39)) for draw in draws])
    assert ((bounds[:, 0] <= draws[:, 0]) & (draws[:, 0] <= bounds[:, 1])).mean() == pytest.approx(0.9, abs=0.02)


def test_one_vehicle_and_copies_share_a_group(graph):
    findings = (Finding(OCD.Door, OCD.Dent),)
    fields = [
        {"vin": "V1234", "registration": "AB-1"},
        {"registration": "ab 1", "year": 2001},
        {"year": 2002},
        {"year": 2002},
        {"year": 2003},
    ]
    graph.ingest(Report(str(number), findings=findings, **each) for number, each in enumerate(fields))
    reports = graph.dataset()
    assert with_groups(reports, reports)["group"].to_list() == [0, 0, 1, 1, 2]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"features": ["claim"]}, "identifier"),
        ({"features": ["lines_cost"]}, "cannot be a feature"),
        ({"features": ["registration"]}, "cannot be a feature"),
        ({"where": {"nothing": "1"}}, "no column"),
        ({"level": "damage"}, "missing cost"),
    ],
)
def test_training_is_refused_with_the_cause(trained, options, cause):
    with pytest.raises(InputError, match=cause):
        trained.train_cost_model(**options)


def test_currencies_are_not_mixed_and_the_command_takes_its_options(copy, run):
    copy.ingest(replace(next(invented_reports(1)), id="dollars", currency="USD"))
    refused = run("cost", "train", "--store", copy.path)
    assert (refused.exit_code, "EUR (200), USD (1)" in refused.stderr) == (1, True)
    options = ("--currency", "eur", "--split", "date", "--where", "garage=<b>north", "--format", "json")
    result = json.loads(run("cost", "train", "--store", copy.path, *options).stdout)
    assert result["split"].startswith("fitted before 2025-0")
    assert result["left_out"]["other currency"] + result["left_out"]["garage is not <b>north"] + result["rows"] == 205
    page = (copy.path / "cost-report.html").read_text(encoding="utf-8")
    assert (page.count("<h2>"), "<b>" in page) == (4, False)
    assert "90% interval" in run("cost", "predict", "--store", copy.path, "Door dented", "--year", 2020).stdout


def test_a_model_of_lines_adds_up_the_damages_of_a_text(graph):
    def lines(number):
        return tuple(
            CostLine("part", Decimal(cost + number), part=part, damage=OCD.Dent) for part, cost in PARTS.items()
        )

    graph.ingest(Report(str(number), cost_lines=lines(number)) for number in range(10))
    assert graph.train_cost_model().level == "line"
    result = graph.predict_cost(Report(findings=(Finding(OCD.Door, OCD.Dent), Finding(OCD.Hood, OCD.Dent))))
    assert result.estimate == pytest.approx(1100, rel=0.15)


def test_with_no_model_there_is_no_price(graph):
    with pytest.raises(NotFoundError, match="cost train"):
        graph.predict_cost("Door dented")
    assert create_app(graph).test_client().get("/api/cost/model").status_code == 404


def test_over_http(trained):
    client = create_app(trained, ServerSettings(token="a" * 32)).test_client()
    fields = {"text": "The door is dented.", "brand": "Dacia"}
    assert client.post("/api/cost/predict", json=fields).json["estimate"] == trained.predict_cost(fields).estimate
    assert client.get("/api/cost/model").json["rows"] == 200
    assert "<svg" in client.get("/api/cost/report").text
    assert client.post("/api/cost/model", json={}).status_code == 401
    refused = client.post("/api/cost/model", json={"currency": "USD"}, headers={"Authorization": "Bearer " + "a" * 32})
    assert "other currency: 200" in refused.json["error"]
    assert pl.read_parquet(client.get("/api/dataset?level=damage&format=parquet").data).equals(
        trained.dataset("damage")
    )
    assert "AA-10" not in client.get("/api/dataset", headers={"Pseudonym-Key": "k" * 16}).text
    assert client.get("/api/dataset?pseudonymise=1").status_code == 400
    assert len(client.get("/api/history?key=aa10").json["inspections"]) == 2


def test_the_example_in_the_docs_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[2] / "docs" / "costs.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {})
    assert "invented" in names["price"].warnings[-1]


@pytest.mark.slow
def test_accuracy_on_real_assessment_lines(shared_data, tmp_path):
    (result,) = benchmark.honda(shared_data / "costs", tmp_path, seeds=1)
    assert result.rows == 356
    assert result.best.mae <= 6500
    assert result.best.total_ratio == pytest.approx(1, abs=0.1)


@pytest.mark.slow
def test_accuracy_on_real_salvage_lots(shared_data, tmp_path):
    result = benchmark.copart(shared_data / "costs", tmp_path)
    assert result.rows == 16_452
    assert result.best.mae <= 4000
    assert result.best.total_ratio == pytest.approx(1, abs=0.03)
    assert result.best.coverage == pytest.approx(0.9, abs=0.03)


def test_a_value_that_no_row_has_is_answered_with_those_that_they_have(trained):
    with pytest.raises(InputError, match=r"No row has 'South' as its garage.*south"):
        trained.train_cost_model(where={"garage": "South"})


def test_one_report_does_not_settle_the_tax_basis_of_an_estimate(graph):
    first, *others = invented_reports(24)
    graph.ingest([replace(first, tax_basis="gross"), *others])
    assert graph.train_cost_model().tax_basis is None
    graph.ingest([replace(each, tax_basis="gross") for each in others[:12]])
    assert graph.train_cost_model().tax_basis == "gross"


def damage_rows(count):
    rng = random.Random(0)
    for number in range(count):
        for part in ("hood", "roof"):
            yield {"id": str(number), "part": part, "damage": "dent", "parts_cost": rng.randint(300, 400)}


def test_a_sum_of_only_some_damages_is_not_learned_from(graph):
    graph.ingest(
        [row | {"parts_cost": None} if row["id"] == "0" and row["part"] == "roof" else row for row in damage_rows(21)]
    )
    assert usable(rows_at(tables_of(graph), "report"), Selection())[1]["only some damages priced"] == 1


def test_damages_are_priced_whole_and_a_model_says_what_it_never_saw_and_when_it_is_stale(graph):
    rows = [row | {"labour_cost": 500, "index": ("110,00", "55,50")[int(row["id"]) % 2]} for row in damage_rows(15)]
    graph.ingest(rows)
    assert graph.train_cost_model(features=["index"]).level == "damage"
    known, unknown = (graph.predict_cost({"text": "Hood dented", "index": index}) for index in ("110", "70"))
    assert 800 < known.estimate < 900
    assert set(unknown.warnings) - set(known.warnings) == {'The index "70" was never seen in training.'}
    graph.ingest([row | {"labour_cost": 5000} for row in rows[:4]])
    assert "2 of the model's 15 reports have changed" in graph.predict_cost("Hood dented").warnings[-1]
    graph.train_cost_model()
    assert not any("changed" in warning for warning in graph.predict_cost("Hood dented").warnings)
