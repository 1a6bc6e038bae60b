import random
import zipfile

import numpy as np
import pytest

from extractors.alternatives.chains import best_spans
from extractors.alternatives.estimators import ESTIMATORS
from extractors.text import catalogue
from extractors.text.extractor import TextExtractor
from extractors.text.interfaces import TAGS
from extractors.training.corpus import read_corpus
from extractors.training.fitting import train_models
from extractors.training.plan import FEATURE_GROUPS, Lessons, Plan
from ontology.errors import InputError, MissingExtraError, NotFoundError
from ontology.loader import load_ontology
from ontology.terms import local_name
from reasoning.resolution.resolver import Resolver

slow = pytest.mark.slow


@pytest.fixture(scope="module")
def lessons():
    short = [each for each in read_corpus() if each.lang == "en" and len(each.text) < 120]
    return Lessons(random.Random(0).sample(short, 400), load_ontology(), say=lambda _: None)


@pytest.fixture(scope="module")
def crf_and_forest(lessons, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    train_models(lessons, folder, Plan("crf", "forest"))
    return folder


def reading(folder, text):
    (extraction,) = TextExtractor(load_ontology(), folder).extract([text])
    return Resolver(load_ontology()).resolve(text, extraction)


def findings(folder, text):
    return [(local_name(each.part), each.place, local_name(each.damage)) for each in reading(folder, text).findings]


def test_a_crf_and_a_forest_read_a_report(crf_and_forest):
    found = findings(crf_and_forest, "Front bumper scratched. Rear door dented.")
    assert found == [("Bumper", "front", "Scratch"), ("Door", "rear", "Dent")]
    assert findings(crf_and_forest, "") == findings(crf_and_forest, "Thank you") == []


def test_a_zone_is_a_finding_only_when_its_damage_is_asserted(crf_and_forest):
    assert findings(crf_and_forest, "Front damage") == [("CarBody", "front", "UnspecifiedDamage")]
    for text in ("No damage to the front", "No rust"):
        denied = reading(crf_and_forest, text)
        assert (denied.findings, denied.unattached) == ((), ())


@pytest.mark.parametrize(
    "plan",
    [
        Plan("memm", "svm"),
        pytest.param(Plan("spacy", "knn", epochs=8), marks=slow),
        pytest.param(Plan("bilstm-crf", "tree", epochs=8), marks=slow),
        pytest.param(Plan("transformer", "tree", epochs=3), marks=slow),
        pytest.param(Plan("crf", "forest", pipeline="fr_core_news_sm", features=FEATURE_GROUPS), marks=slow),
    ],
    ids=lambda plan: f"{plan.tagger}-{plan.relations}",
)
def test_each_model_learns_and_is_saved_without_pickle(lessons, tmp_path, plan):
    train_models(lessons, tmp_path, plan)
    assert findings(tmp_path, "Scratch on the front bumper.") == [("Bumper", "front", "Scratch")]
    assert (
        len(TextExtractor(load_ontology(), tmp_path).extract(["Scratch on the front bumper. " * 60])[0].mentions) > 150
    )
    for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        assert path.read_bytes()[:2] not in (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
        assert not zipfile.is_zipfile(path) or all(name.endswith(".npy") for name in zipfile.ZipFile(path).namelist())


@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_arrays_decide_as_scikit_learn_does(name):
    rows = np.random.default_rng(0).normal(size=(400, 5)).astype(np.float32)
    known, new, estimator = rows[:200], rows[200:], ESTIMATORS[name]
    answers = known[:, 0] + known[:, 1] * known[:, 2] > 0
    model = estimator.make(0).fit(known, answers)
    chances = estimator.chances(estimator.keep(model, known, answers), new)
    if name == "svm":
        assert ((chances > 0.5) == model.predict(new)).all()
    else:
        assert chances == pytest.approx(model.predict_proba(new)[:, 1])


def test_viterbi_gives_up_a_good_first_tag_for_a_better_path():
    scores = np.zeros((2, len(TAGS), len(TAGS)), np.float32)
    scores[0, 0, TAGS.index("B-Damage")] = 1
    scores[1, TAGS.index("B-Place"), TAGS.index("I-Place")] = 3
    assert [(span.kind, span.first, span.end) for span in best_spans(scores)] == [("Place", 0, 2)]


def test_a_neural_tagger_asks_for_its_extra(tmp_path, monkeypatch):
    monkeypatch.setattr(catalogue, "find_spec", lambda _: None)
    catalogue.Manifest("transformer", "forest").write(tmp_path)
    with pytest.raises(MissingExtraError, match="neural"):
        catalogue.load_models(tmp_path, load_ontology())


def test_a_damaged_model_folder_is_named(tmp_path):
    catalogue.Manifest("memm", "forest").write(tmp_path)
    with pytest.raises(NotFoundError, match="is not a model folder"):
        catalogue.load_models(tmp_path, load_ontology())


@pytest.mark.parametrize("options", [{"tagger": "hmm"}, {"features": ("colour",)}, {"features": ("pos",)}])
def test_a_plan_is_checked(options):
    with pytest.raises(InputError):
        Plan(**options)
