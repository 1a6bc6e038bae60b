import csv
import io
import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import docx
import numpy as np
import pytest
from fpdf import FPDF
from PIL import ExifTags, Image

from endpoint.app import create_app
from endpoint.settings import ServerSettings
from extractors.photos import encoder
from extractors.readers.photos import photo_of
from kg.corrections.examples import reviewed_examples
from kg.corrections.review import Review
from kg.learning.learner import learn
from kg.photos_training import train
from ontology.records import Finding, Report
from ontology.terms import DG, OCD

KINDS = ("door,dent", "door,scratch", "headlamp,broken")
DENT, SCRATCH, LAMP, NO_CAR = range(4)
PLACE = "Quai des Orfevres"


def jpeg(kind, seed=99):
    """Draw a stand-in for a photo: noise, a bright band that tells its kind, and where it was taken."""
    shades = np.random.default_rng([kind, seed]).integers(0, 80, (8, 8))
    shades[2 * kind : 2 * kind + 2] += 120
    exif, file = Image.Exif(), io.BytesIO()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSAreaInformation] = PLACE.encode()
    Image.fromarray(shades.astype("u1")).resize((256, 256), 0).convert("RGB").save(file, "jpeg", exif=exif)
    return file.getvalue()


def report(text, kind, seed=99, **more):
    return Report(f"{kind}-{seed}", text, photos=(photo_of(jpeg(kind, seed), "a.jpg"),), **more)


@pytest.fixture
def real_encoder():
    encoder.load_encoder.cache_clear()
    yield
    encoder.load_encoder.cache_clear()


@pytest.fixture
def labels(real_encoder, monkeypatch, tmp_path):
    """Labelled photos, with their shades standing in for a pretrained encoder."""

    def encode(photo):
        shades = np.asarray(Image.open(io.BytesIO(photo.content)).convert("L").resize((8, 8), Image.BOX), "f")
        return np.tile(shades.ravel() - shades.mean(), encoder.POOLINGS)

    monkeypatch.setattr(encoder, "Encoder", lambda name: SimpleNamespace(encode=encode))
    rows = ["file,part,damage"]
    for number in range(60):
        (tmp_path / f"{number}.jpg").write_bytes(jpeg(number % 3, number))
        rows.append(f"{number}.jpg,{KINDS[number % 3]}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    return tmp_path / "labels.csv"


def test_training_weighs_the_stored_photos_and_forgetting_undoes_it(graph, labels, run):
    line = Finding(OCD.Door, DG.WorkNeeded, "front left", medium="estimate", action="replace")
    graph.ingest([report("Porte abîmée.", DENT, findings=(line,)), Report("bare", "The hood is dented.")])
    before = graph.report("0-99").findings
    trained = json.loads(run("photos", "train", "--store", graph.path, labels, "--format", "json").stdout)
    assert (trained["scores"]["damage"]["accuracy"], trained["reports_changed"], graph.outdated) == (1, 1, 0)
    assert graph.query("""ASK { ?part ocd:Place "front left" ; ocd:hasDamage ?damage .
        ?damage a ocd:Dent ; ocd:RepairAction "replace" ; dg:medium "photo" ; dg:seenIn/dcterms:title "a.jpg" }""")
    explained = run("explain", "--store", graph.path, "0-99").stdout
    for said in ("Text: unspecified damage.", "Estimate: replace.", "Photo a.jpg: door", "Fused: damage dent"):
        assert said in explained
    assert run("photos", "forget", "--store", graph.path).exit_code == 0
    assert (graph.report("0-99").findings, graph.outdated) == (before, 0)


def test_conflicts_and_new_damage_are_queued_and_other_photos_abstain(graph, labels):
    train(graph, labels)
    graph.ingest([report("The door is scratched.", kind) for kind in range(4)])
    stored = [graph.report(f"{kind}-99") for kind in range(4)]
    assert [each.derivation.needs_review for each in stored] == [True, False, True, False]
    assert [[found.damage for found in each.findings[1:]] for each in stored] == [[], [], [DG.Breakage], []]
    assert all(each.findings[0].damage == OCD.Scratch for each in stored)
    assert "abstains" in stored[NO_CAR].derivation.reading.decisions[-1].reason


def test_approved_reports_are_training_data(graph, labels):
    texts = {DENT: "The door is dented.", SCRATCH: "The door is scratched."}
    graph.ingest([report(text, kind, seed) for kind, text in texts.items() for seed in range(6)])
    for kind in texts:
        for seed in range(5):
            Review(graph, f"{kind}-{seed}", "reviewer").approve()
    trained = train(graph)
    assert (trained.labelled_photos, trained.reviewed_photos, trained.scores["damage"].classes) == (0, 10, 2)
    assert graph.extract(report("The door is damaged.", SCRATCH, 0)).findings[0].damage == OCD.Scratch


def test_without_the_extra_a_report_is_kept_and_says_so(graph, labels, monkeypatch, run):
    train(graph, labels)
    monkeypatch.undo()
    monkeypatch.setattr(encoder, "find_spec", lambda _: None)
    encoder.load_encoder.cache_clear()
    assert graph.ingest([report("The door is damaged.", DENT)]).added == 1
    assert '"neural" extra' in graph.report("0-99").derivation.reading.decisions[-1].reason
    assert '"neural" extra' in run("photos", "train", "--store", graph.path, labels).stderr


def test_ingest_says_how_to_turn_recognition_on_until_it_is(graph, labels, run):
    table = labels.with_name("reports.csv")
    table.write_text("id,text,photos\n1,The door is damaged.,0.jpg\n")
    assert "photos train" in run("ingest", "--store", graph.path, table).stderr
    train(graph, labels)
    assert "photos train" not in run("ingest", "--store", graph.path, table, "--id-prefix", "again").stderr


def test_a_photos_answer_is_not_learned_as_the_meaning_of_a_word(graph, labels):
    train(graph, labels)
    graph.ingest([report("The door is damaged.", DENT, seed) for seed in range(0, 15, 3)])
    for seed in range(0, 15, 3):
        assert graph.report(f"0-{seed}").findings[0].damage == OCD.Dent
        Review(graph, f"0-{seed}", "reviewer").approve()
    assert (learn(graph).lessons, reviewed_examples(graph)) == ([], {})


def files_with_a_photo(way):
    text, content = "The left door is damaged. The right door is damaged.", io.BytesIO()
    if way == "pdf":
        pdf = FPDF()
        pdf.add_page()
        pdf.set_font("Helvetica")
        pdf.text(20, 20, text)
        pdf.image(io.BytesIO(jpeg(DENT)), 20, 40, 60)
        pdf.text(20, 105, "Photo 1: right door")
        return {"r.pdf": bytes(pdf.output())}
    if way == "docx":
        document = docx.Document()
        document.add_paragraph(text)
        document.add_picture(io.BytesIO(jpeg(DENT)))
        document.add_paragraph("Photo 1: right door", "Caption")
        document.save(content)
        return {"r.docx": content.getvalue()}
    return {"r.csv": b"text,photos\nThe right door is damaged.,a.jpg\n", "a.jpg": jpeg(DENT)}


@pytest.mark.parametrize("way", ["field", "upload", "pdf", "docx"])
def test_a_photo_arrives_is_weighed_shown_without_its_location_and_erased(graph, labels, tmp_path, way):
    train(graph, labels)
    client, files = create_app(graph, ServerSettings(token="t")).test_client(), files_with_a_photo(way)
    if way == "upload":
        form = {"files": [(io.BytesIO(content), name) for name, content in files.items()]}
        client.post("/add", data=form, headers={"Authorization": "Bearer t"})
    else:
        (tmp_path / "in").mkdir()
        for name, content in files.items():
            (tmp_path / "in" / name).write_bytes(content)
        graph.ingest(tmp_path / "in")
    with graph.read() as catalog:
        (stored,) = catalog.reports()
    assert [found.place for found in stored.findings if found.damage == OCD.Dent] == ["right"]
    (photo,), report_id = stored.report.photos, stored.report.id
    page = client.get(f"/reports/{report_id}").text
    assert photo.digest in page and "Fused: damage dent" in page
    shown = client.get("/files/photo", query_string={"report": report_id, "digest": photo.digest}).data
    assert not Image.open(io.BytesIO(shown)).getexif()

    def is_on_disk(content):
        return any(content in path.read_bytes() for path in graph.path.rglob("*") if path.is_file())

    pieces = (shown[1000:1100], shown[1200:1300])  # one may straddle two pages of the catalog
    assert any(map(is_on_disk, pieces)) and not is_on_disk(PLACE.encode())
    graph.remove(report_id)
    assert graph.compact()
    assert not any(map(is_on_disk, pieces))


@pytest.mark.slow
def test_reports_without_photos_load_nothing_of_the_model(graph, labels):
    train(graph, labels)
    script = """import sys, kg
assert kg.KnowledgeGraph(sys.argv[1]).ingest([{"text": "dented door"}]).added
assert not {"transformers", "kg.photos", "extractors.photos.encoder", "reasoning.fusion.network"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script, graph.path], check=True)


@pytest.mark.slow
def test_real_photos_with_the_real_encoder(graph, real_encoder, shared_data, tmp_path, run):
    from sklearn.datasets import load_sample_images

    with (shared_data / "photos" / "labels.csv").open() as file:
        rows = list(csv.DictReader(file))
    parts = ("door", "tail lamp")
    chosen = [[row for row in rows if row["part"] == part][:20] for part in parts]
    table = [f"{shared_data / 'photos' / row['file']},{row['part']},{row['damage']}" for c in chosen for row in c[5:]]
    (tmp_path / "labels.csv").write_text("\n".join(["file,part,damage", *table]))
    assert run("photos", "train", "--store", graph.path, tmp_path / "labels.csv").exit_code == 0

    def read(text, path):
        return graph.extract(Report("r", text, photos=(photo_of(Path(path).read_bytes(), "photo"),)))

    lamps = [read("The tail light is damaged.", shared_data / "photos" / row["file"]) for row in chosen[1][:5]]
    assert sum(each.findings[0].damage == DG.Breakage for each in lamps) >= 3
    for path in load_sample_images().filenames:
        assert "abstains" in read("The door is damaged.", path).derivation.reading.decisions[-1].reason
