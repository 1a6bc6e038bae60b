import numpy as np
import pytest

from extractors.photos.fitting import fit_classifiers
from extractors.photos.labels import read_labels
from ontology.errors import InputError
from ontology.loader import load_ontology
from ontology.terms import DG, OCD


def vectors(kinds, apart, seed=0):
    noise = np.random.default_rng(seed).normal(size=(len(kinds), 384))
    return (1 + noise + apart * np.outer(kinds, np.resize([1, -1], 384))).astype("f")


@pytest.mark.parametrize("apart", [0, 0.1, 0.2])
def test_probabilities_are_as_high_as_the_accuracy_on_new_photos(apart):
    kinds = np.arange(400) % 2
    classifiers, scores = fit_classifiers(vectors(kinds, apart), {"damage": list(map(str, kinds))})
    kinds = np.arange(3000) % 2
    beliefs = np.array([list(classifiers.by_aspect["damage"].beliefs(v).values()) for v in vectors(kinds, apart, 1)])
    accuracy = (beliefs.argmax(1) == kinds).mean()
    assert beliefs.max(1).mean() == pytest.approx(accuracy, abs=0.06)
    assert scores["damage"].accuracy == pytest.approx(accuracy, abs=0.08)


def test_copies_of_a_photo_do_not_raise_the_score():
    kinds = np.arange(100) % 2
    _, scores = fit_classifiers(np.tile(vectors(kinds, 0), (3, 1)), {"damage": list(map(str, kinds)) * 3})
    assert scores["damage"].accuracy < 0.65


def test_rare_classes_are_named_and_too_few_photos_refused():
    labels = {"part": [*"aaaaabbbbbcc"], "damage": [*"xxxxxxxxxxxx"], "severity": [None] * 12}
    classifiers, scores = fit_classifiers(vectors(np.zeros(12), 0), labels)
    assert classifiers.priors() == {"part": {"a": 0.5, "b": 0.5}}
    assert {aspect: score.left_out for aspect, score in scores.items()} == {"part": ("c",), "damage": ("x",)}
    with pytest.raises(InputError, match="too few photos"):
        fit_classifiers(vectors(np.zeros(4), 0), {"part": [*"aabb"]})


@pytest.fixture
def labels(tmp_path):
    (tmp_path / "img").mkdir()
    (tmp_path / "img" / "é.jpg").touch()

    def labels(text, encoding="utf-8"):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return [each.labels for each in read_labels(tmp_path / "labels.csv", load_ontology())]

    return labels


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_labels_as_a_spreadsheet_saves_them(labels, encoding, delimiter):
    text = "File, Part,Damage,Severity\r\nimg\\é.jpg,Pare-chocs,rayé,léger\r\n\r\nimg/é.jpg,,Dent,\r\nimg/é.jpg,,,\r\n"
    assert labels(text.replace(",", delimiter), encoding) == [
        {"part": DG.Bumper, "damage": OCD.Scratch, "severity": "minor"},
        {"damage": OCD.Dent},
    ]


def test_a_label_may_be_the_name_of_a_class(labels):
    assert labels("file,part,damage\nimg/é.jpg,TailLight,MissingDamage\nimg/é.jpg,head_lamp,PaintDamage\n") == [
        {"part": DG.TailLight, "damage": OCD.MissingDamage},
        {"part": DG.Headlight, "damage": OCD.PaintDamage},
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header"),
        ("name,part\na,door\n", "needs a header"),
        ("file,part\nimg/é.jpg,door\nb.jpg,door\n", "row 3: there is no file 'b.jpg'"),
        ("file,part\nimg/é.jpg,banana\n", "row 2: the ontology has no part called 'banana'"),
        ("file,damage\nimg/é.jpg,dent and scratch\n", "several kinds of damage"),
    ],
)
def test_wrong_labels_are_named(labels, text, message):
    with pytest.raises(InputError, match=message):
        labels(text)
