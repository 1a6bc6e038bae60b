import html
import io
import re
from decimal import Decimal

import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pypdfium2 import raw

from endpoint.app import create_app
from endpoint.pages.car import draw
from endpoint.settings import ServerSettings
from kg.corrections.review import Review
from kg.highlights import pieces
from kg.store.entries import Derivation
from ontology.loader import load_ontology
from ontology.records import Extraction, Finding, Mention, Origin, Report
from ontology.terms import DG, OCD
from tests.kg.stores import stated

TEXT = "The hood is dented. The windshield is cracked."


@pytest.fixture(scope="module")
def reader(example_graph):
    return create_app(example_graph).test_client()


@pytest.fixture
def client(graph):
    client = create_app(graph, ServerSettings(token="secret")).test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = "Bearer secret"
    client.set_cookie("reviewer", "desk%201")
    return client


def words(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def links(response):
    return [html.unescape(url) for url in re.findall(r'<a [^>]*href="(/[^"#]*)', response.text)]


def correct(client, url, **form):
    version = re.search(r'name="version" value="(\w+)"', client.get(url).text)[1]
    return client.post(url, data={"version": version} | form)


def test_every_page_of_an_empty_store_opens(client):
    tabs = [url for url in links(client.get("/")) if "?" not in url]
    assert len(set(tabs)) >= 7
    assert {client.get(url).status_code for url in tabs} == {200}


def test_the_overview_counts_what_sparql_counts_and_its_links_find_reports(reader, example_graph):
    ((findings,),) = example_graph.query("SELECT (COUNT(*) AS ?n) { ?p ocd:hasDamage ?d }").rows
    home = reader.get("/")
    assert f"{len(example_graph)} Reports" in words(home)
    assert f"{findings} Findings" in words(home)
    for url in {url for url in links(home) if re.search("part=|category=|damage=", url)}:
        assert "No report matches" not in words(reader.get(url)), url


def test_reports_are_filtered_by_names_in_any_language(reader, example_graph):
    total = example_graph.search(part=DG.Bumper, place="rear").total
    for name in ("bumper", "Pare-chocs", "مصد", "dg:Bumper"):
        assert f"<h1>{total} reports" in reader.get("/reports", query_string={"part": name, "place": "rear"}).text
    refused = reader.get("/reports?part=zzqq")
    assert (refused.status_code, "No part is called “zzqq”" in refused.text) == (400, True)


@pytest.mark.parametrize(
    "url",
    [
        "/reports?page=99999999999999999999999&order=x&status=y&q=%22*%00",
        "/review?page=-1",
        "/review/example-fr-01?edit=7",
        "/ontology?q=%00&labels=zz",
        "/query?query=ASK{}&page=9",
        "/query?query=SELECT*{}",
        "/query?query=SELECT*{OPTIONAL{?a <a:b> ?c}}",
        "/query?query=DESCRIBE dg:Bumper",
    ],
)
def test_odd_parameters_give_a_page(reader, url):
    assert reader.get(url).status_code == 200


def test_a_report_shows_its_reasons_and_its_vehicles_history(reader):
    page = words(reader.get("/reports/example-fr-02?why=1"))
    assert "Read in the text: “\u2068pare-chocs\u2069” and “\u2068rayure\u2069”" in page
    assert 'damage/1 ocd:RepairAction "repair"' in page
    assert "front left door dent new" in page
    assert reader.get("/reports/nothing").status_code == 404


@pytest.mark.parametrize("report_id", ["a/b", "..", "/x", "56 ?#%2F", "تقرير"])
def test_any_id_has_a_page_that_corrects_it(graph, client, report_id):
    graph.ingest(stated(report_id))
    url = next(url for url in links(client.get("/review")) if url.startswith("/review/"))
    assert correct(client, url, do="reject 0").status_code == 303
    assert len(graph.report(report_id).findings) == 2


def test_a_refused_form_keeps_what_was_typed_and_a_stale_one_names_the_other_reviewer(graph, client):
    graph.ingest({"id": "1", "text": TEXT})
    refused = correct(client, "/review/1", do="add", part="roof", damage="dent", part_words="absent")
    assert (refused.status_code, 'value="absent"' in refused.text) == (400, True)
    assert "are not in the report's text" in words(refused)
    seen = Review(graph, "1").version
    Review(graph, "1", "desk 2").reject(0)
    for version in (seen, ""):
        stale = client.post("/review/1", data={"do": "reject 0", "version": version})
        assert (stale.status_code, "by desk 2" in stale.text) == (409, True)
    assert len(graph.report("1").findings) == 1


def test_a_correction_needs_the_token_and_a_name(graph, client):
    graph.ingest(stated("1"))
    form = {"do": "reject 0", "version": Review(graph, "1").version}
    client.delete_cookie("reviewer")
    assert "reviewer's name" in words(client.post("/review/1", data=form))
    for url in ("/review/1", "/add", "/learning", "/costs/model"):
        assert create_app(graph).test_client().post(url, data=form).status_code == 401
    assert len(graph.report("1").findings) == 3


def test_files_are_previewed_or_added_and_a_namesake_replaces_nothing(graph, client):
    def send(url, text, **form):
        photo = io.BytesIO()
        Image.new("RGB", (300, 300)).save(photo, "png")
        files = [
            (io.BytesIO(f"id,text,photos\n7,{text},a.png\n".encode()), "../r.csv"),
            (io.BytesIO(photo.getvalue()), "a.png"),
        ]
        return client.post(url, data={"files": files} | form)

    assert "hood · dent" in words(send("/try", "The hood is dented."))
    assert len(graph) == 0
    page = client.get(send("/add", "The hood is dented.").location)
    assert client.get(next(url for url in links(page) if "photo" in url)).mimetype.startswith("image/")
    assert send("/add", "The roof is dented.").status_code == 400
    assert graph.report("7").findings[0].part == OCD.Hood
    send("/add", "The roof is dented.", replace="on")
    assert graph.report("7").findings[0].part == OCD.Roof
    broken = words(client.post("/try", data={"files": (io.BytesIO(b"%PDF"), "bad.pdf")}))
    assert " bad.pdf :" in broken


def test_the_pdf_has_a_note_on_the_words_of_each_finding_and_field(graph, client, tmp_path):
    lines = b"(Mileage: 48200 km) Tj 0 -40 Td (The hood is dented.) Tj"
    (tmp_path / "r.pdf").write_bytes(
        b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj 2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj "
        b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 400 400]/Contents 4 0 R/Resources<</Font<</F"
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj 4 0 obj<<>>stream\n"
        b"BT /F 12 Tf 40 300 Td " + lines + b" ET\nendstream endobj\ntrailer<</Root 1 0 R>>\n%%EOF"
    )
    summary = graph.ingest(tmp_path / "r.pdf")
    assert not summary.rejected
    (report_id,) = summary.ids
    url = next(url for url in links(client.get(f"/reports/{report_id}")) if "pdf" in url)
    page, notes = pypdfium2.PdfDocument(client.get(url).data)[0], {}
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation, box, note = raw.FPDFPage_GetAnnot(page, index), raw.FS_RECTF(), (raw.FPDF_WCHAR * 99)()
        raw.FPDFAnnot_GetRect(annotation, box)
        size = raw.FPDFAnnot_GetStringValue(annotation, b"Contents", note, 198)
        under = page.get_textpage().get_text_bounded(box.left + 1, box.bottom, box.right - 1, box.top)
        notes[under.split()[0].strip(".")] = bytes(note)[: size - 2].decode("utf-16-le")
    assert notes == {"hood": "dent on the hood", "dented": "dent on the hood", "48200": "mileage: 48200"}


def test_the_query_page_pages_downloads_and_points_at_an_error(reader):
    query = "SELECT ?n { VALUES ?n { %s } } ORDER BY ?n" % " ".join(map(str, range(60)))  # noqa: UP031
    second = reader.get("/query", query_string={"query": query, "page": 2})
    assert "50 51 52 53 54 55 56 57 58 59 51–60 of 60" in words(second)
    assert len(reader.get(next(url for url in links(second) if url.endswith("csv"))).text.split()) == 61
    wrong = reader.get("/query", query_string={"query": "SELECT *\r\nWHERE { ?s ?p }\r\nLIMIT 1"})
    assert (wrong.status_code, 'data-error-line="2"' in wrong.text) == (400, True)


def test_a_downloaded_table_holds_no_formula(reader):
    asked = {"query": 'SELECT ?t ?n ?u { VALUES (?t ?n) { ("=1+1" -2) (7 1.5) } }', "format": "csv"}
    assert reader.get("/query/download", query_string=asked).text.split() == ["t,n,u", "'=1+1,-2.0,", "7,1.5,"]
    assert reader.get("/query/download", query_string=asked | {"format": "xlsx"}).data.startswith(b"PK")


def test_the_ontology_page_has_each_class_once(reader):
    ontology = load_ontology()
    listed = [url for url in links(reader.get("/ontology")) if "term=" in url]
    assert (
        len(listed)
        == len(set(listed))
        == len({*ontology.subclasses(OCD.CarParts), *ontology.subclasses(OCD.Damage)}) - 2
    )
    assert "/ontology?term=dg%3ABumper" in links(reader.get("/ontology?q=pare-choc"))[:20]


def test_the_costs_page_says_why_there_is_no_estimate(graph, client):
    graph.ingest(stated("1", cost=Decimal(100)))
    assert "no cost model" in words(client.post("/costs", data={"text": TEXT}))


@pytest.mark.parametrize(
    ("part", "place", "certain", "possible"),
    [
        (OCD.Door, "front left", {(OCD.Door, "front left")}, set()),
        (OCD.Door, "left", set(), {(OCD.Door, "front left"), (OCD.Door, "rear left")}),
        (DG.Bumper, "rear right", {(DG.Bumper, "rear")}, set()),
        (DG.RearWindow, "rear", {(DG.RearWindow, "")}, set()),
        (OCD.Engine, None, set(), set()),
    ],
)
def test_the_drawing_shades_no_more_than_the_report_says(part, place, certain, possible):
    zones = draw(load_ontology(), [(part, place, 1)]).zones
    assert {each.zone[:2] for each in zones if each.certain} == certain
    assert {each.zone[:2] for each in zones if each.possible} == possible


spans = st.tuples(st.integers(0, 19), st.integers(1, 8)).map(lambda pair: (pair[0], min(20, sum(pair))))


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.text(min_size=20, max_size=20), spans, st.lists(spans, max_size=4))
def test_highlighting_keeps_the_text_however_spans_overlap(text, part, others):
    mentions = tuple(Mention("Place", *span, DG.Front) for span in others)
    finding = Finding(OCD.Hood, OCD.Dent, part_origin=Origin(*part))
    cut = list(
        pieces(Derivation(Report(text=text), Extraction(mentions=mentions), findings=(finding,)), load_ontology())
    )
    assert "".join(piece.text for piece in cut) == text
    assert "".join(p.text for p in cut if p.highlights and p.highlights[0].kind == "part") == text[slice(*part)]


def test_a_place_typed_with_the_part_is_taken(client, graph):
    graph.ingest({"id": "1", "text": "The front bumper is scratched."})
    correct(client, "/review/1", do="edit 0", part="rear bumper", place="front", damage="scratch")
    correct(client, "/review/1", do="add", part="left mirror", damage="crack")
    assert [each.place for each in graph.report("1").findings] == ["rear", "left"]
    assert ["/reports/1" in links(client.get(f"/reports?part={end} bumper")) for end in ("rear", "front")] == [
        True,
        False,
    ]


def test_an_upload_says_how_its_dates_are_written(client, graph):
    def upload(**form):
        return client.post("/add", data=form | {"files": (io.BytesIO(b"id,text,date\n1,Dent,03/04/2025"), "a.csv")})

    assert "say which under “Dates”" in words(upload(date_order=""))
    upload(date_order="mdy")
    assert str(graph.report("1").report.date) == "2025-03-04"
