"""Joins facts into one row per report, per damage or per cost line."""

from functools import cached_property
from urllib.parse import unquote

import polars as pl

from ontology.categories import category_of
from ontology.errors import InputError
from ontology.loader import Ontology
from ontology.terms import DG, OCD, PREFIXES, RDF, Term, text_of
from queries.datasets import columns
from queries.datasets.columns import LEVELS, LINE_ATTRIBUTE, REPORT_ATTRIBUTE, Level, is_attribute
from queries.datasets.facts import Facts

_KILOMETRES_PER_MILE = 1.609344
_COST = pl.col("repair_cost")


class Tables:
    """The three data sets of some facts. Columns whose names end in `_node` hold IRIs and stay inside."""

    def __init__(self, facts: Facts, ontology: Ontology) -> None:
        self._facts = facts
        self.ontology = ontology
        self._done: dict[Level, pl.DataFrame] = {}

    def at(self, level: Level) -> pl.DataFrame:
        """Give a data set, in the order of the reports' ids."""
        if level not in LEVELS:
            raise InputError(f"There is no level {level!r}. The levels are {', '.join(LEVELS)}.")
        if level not in self._done:
            own = self._totals() if level == "report" else self._damages if level == "damage" else self._lines
            table = self._reports.join(own.drop("report_id"), on="report_node", maintain_order="left_right")
            if level != "report":
                table = self._with_own_tax_basis(table, f"{level}_node")
            attributes = filter(is_attribute, table.columns)
            self._done[level] = table.select(*(column.name for column in LEVELS[level]), *attributes)
        return self._done[level]

    @cached_property
    def _cars(self) -> pl.DataFrame:
        """Each car with its report. In a graph that has OCD's terms alone, a car stands for its report."""
        reported = self._facts.links(DG.car, "report_node", "car_node")
        typed = self._facts.of(RDF.type).filter(pl.col("value") == text_of(OCD.Car))["node"]
        cars = pl.concat([typed, self._facts.of(OCD.hasCarPart)["node"]]).unique().to_frame("car_node")
        alone = cars.join(reported, on="car_node", how="anti").select(report_node="car_node", car_node="car_node")
        return pl.concat([reported, alone]).sort("report_node", "car_node")

    @cached_property
    def _reports(self) -> pl.DataFrame:
        facts = self._facts
        table = self._cars.unique("report_node", keep="first")
        table = facts.add(table, "car_node", columns.CAR)
        attributes = facts.attributes(table["report_node"], REPORT_ATTRIBUTE)
        table = facts.add(table, "report_node", [*columns.REPORT, *attributes])
        vehicle = pl.col("vehicle_id").str.strip_prefix(PREFIXES["dg"] + "vehicle/")
        return table.with_columns(
            pl.col("report_id").fill_null(pl.col("report_node")),
            vehicle.replace({key: unquote(key) for key in table.select(vehicle).to_series() if key and "%" in key}),
            pl.col("mileage_km").fill_null((pl.col("mileage_mi") * _KILOMETRES_PER_MILE).round().cast(pl.Int64)),
        ).sort("report_id", "report_node")

    @cached_property
    def _damages(self) -> pl.DataFrame:
        facts = self._facts
        attached = self._cars.join(facts.links(OCD.hasCarPart, "car_node", "part_node"), on="car_node").join(
            facts.links(OCD.hasDamage, "part_node", "damage_node"), on="part_node"
        )
        unattached = facts.links(DG.unattachedDamage, "report_node", "damage_node")
        table = self._numbered(pl.concat([attached, unattached], how="diagonal"), "damage")
        table = facts.add(facts.add(table, "damage_node", columns.DAMAGE), "part_node", columns.PART)
        table = self._classified(table, "part", self._finest(table, "part", OCD.CarParts, RDF.type))
        table = self._classified(table, "damage", self._finest(table, "damage", OCD.Damage, RDF.type, DG.damageClass))
        return table.with_columns(
            pl.col("needs_review").fill_null(pl.col("part_node").is_null()),
            material_source=self._source("material", "part_node", OCD.CarPartMaterial),
            action_source=self._source("action", "damage_node", OCD.RepairAction),
        ).sort("order")

    @cached_property
    def _lines(self) -> pl.DataFrame:
        facts = self._facts
        table = self._numbered(facts.links(DG.costLine, "report_node", "line_node"), "line")
        links = [
            columns.Column(name, "text", "", predicate)
            for name, predicate in (
                ("part_class", DG.partClass),
                ("damage_class", DG.damageClass),
                ("to", DG.forDamage),
            )
        ]
        attributes = facts.attributes(table["line_node"], LINE_ATTRIBUTE)
        table = facts.add(table, "line_node", [*columns.LINE, *links, *attributes])
        table = table.with_columns(part=pl.lit(None, pl.String), damage=pl.lit(None, pl.String))
        damages = self._damages.select("damage_id", "severity", to="damage_node")
        table = self._classified(self._classified(table, "part"), "damage")
        return table.join(damages, on="to", how="left").sort("order")

    def _totals(self) -> pl.DataFrame:
        total = pl.when(_COST.count() > 0).then(_COST.sum().round(6))  # rounded, as binary fractions leave dust
        damages = self._damages.group_by("report_node").agg(
            damages_cost=total, damages=pl.len(), priced_damages=_COST.count(), damage_summary=phrase().str.join("; ")
        )
        lines = self._lines.group_by("report_node").agg(lines_cost=total, lines=pl.len())
        table = self._facts.add(self._reports.select("report_node", "report_id"), "report_node", columns.TOTALS)
        sources = {"repair_cost": "stated", "lines_cost": "sum of lines", "damages_cost": "sum of damages"}
        return (
            table.join(damages, on="report_node", how="left")
            .join(lines, on="report_node", how="left")
            .with_columns(
                pl.col("damages", "priced_damages", "lines").fill_null(0).cast(pl.Int64),
                pl.col("needs_review").fill_null(False),
                repair_cost=pl.coalesce(list(sources)),
                cost_source=pl.coalesce(
                    pl.when(pl.col(name).is_not_null()).then(pl.lit(source)) for name, source in sources.items()
                ),
            )
        )

    def _with_own_tax_basis(self, table: pl.DataFrame, node: str) -> pl.DataFrame:
        """An estimate's lines, and so the damages that they price, may be net of tax where its total is gross."""
        bases = self._facts.links(DG["attribute/tax_basis"], "line_node", "basis")
        if node == "damage_node":
            bases = bases.join(self._facts.links(DG.forDamage, "line_node", node), on="line_node")
        bases = bases.filter(pl.col("basis").is_in(["net", "gross"])).group_by(node).agg(pl.col("basis").max())
        joined = table.join(bases, on=node, how="left", maintain_order="left")
        return joined.with_columns(tax_basis=pl.coalesce("basis", "tax_basis"))

    def _numbered(self, table: pl.DataFrame, noun: str) -> pl.DataFrame:
        """Keep each damage or line once, with its id and its order: damage/2 comes before damage/10."""
        node, inside = pl.col(f"{noun}_node"), pl.col("report_node") + "/"
        readable = pl.col("report_id") + "/" + node.str.strip_prefix(inside)
        return (
            table.join(self._reports.select("report_node", "report_id"), on="report_node")
            .sort(node.str.len_bytes(), node, "report_node", *(["part_node"] if noun == "damage" else []))
            .unique(f"{noun}_node", keep="first", maintain_order=True)
            .with_row_index("order")
            .with_columns(pl.when(node.str.starts_with(inside)).then(readable).otherwise(node).alias(f"{noun}_id"))
        )

    def _finest(self, table: pl.DataFrame, noun: str, top: Term, *predicates: Term) -> pl.DataFrame:
        """Give each part or damage one class: the one that it is named after, else its deepest."""
        node, cls = f"{noun}_node", f"{noun}_class"
        known = [
            (text_of(each), self.ontology.label(each), len(self.ontology.superclasses(each)))
            for each in self.ontology.subclasses(top)
        ]
        return (
            pl.concat(self._facts.links(predicate, node, cls) for predicate in predicates)
            .join(pl.DataFrame(known, schema=[cls, "label", "depth"], orient="row"), on=cls)
            .join(table.select(node, noun), on=node)
            .sort(pl.col("label").eq_missing(pl.col(noun)), "depth", cls)
            .unique(node, keep="last")
            .select(node, cls)
        )

    def _classified(self, table: pl.DataFrame, noun: str, classes: pl.DataFrame | None = None) -> pl.DataFrame:
        """Add the category of each row's class, and its label where the row has no name."""
        if classes is not None:
            table = table.join(classes, on=f"{noun}_node", how="left")
        label, cls = self.ontology.label, f"{noun}_class"
        present = table[cls].drop_nulls().unique().to_list()
        names = {each: label(f"<{each}>") for each in present}
        categories = {each: label(category_of(self.ontology, f"<{each}>") or f"<{each}>") for each in present}
        return table.with_columns(
            pl.col(noun).fill_null(pl.col(cls).replace(names)),
            pl.col(cls).replace(categories).alias(f"{noun}_category"),
        )

    def _source(self, name: str, node: str, predicate: Term) -> pl.Expr:
        """Tell stated from inferred: by the marks on reports that damagegraph read, else by what the store recorded."""

        def among(table: pl.DataFrame) -> pl.Expr:
            return pl.col(node).is_in(table["node"].implode())

        values = self._facts.of(predicate)
        return (
            pl.when(pl.col(name).is_null())
            .then(None)
            .when(among(self._facts.of(DG.stated).filter(pl.col("value") == text_of(predicate))))
            .then(pl.lit("stated"))
            .when(pl.col("medium").is_not_null() | among(values.filter("inferred")))
            .then(pl.lit("inferred"))
            .when(among(values.filter(~pl.col("inferred"))))
            .then(pl.lit("stated"))
        )


def phrase() -> pl.Expr:
    """Word a row's damage: "front left door: minor dent"."""
    part = pl.when(pl.col("part").is_not_null()).then(pl.concat_str("place", "part", separator=" ", ignore_nulls=True))
    damage = pl.concat_str("severity", pl.col("damage").fill_null("damage"), separator=" ", ignore_nulls=True)
    return pl.concat_str(part, damage, separator=": ", ignore_nulls=True)
