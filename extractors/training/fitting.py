"""Trains any tagger and any relation classifier into a model folder."""

from importlib import import_module
from pathlib import Path

from extractors.alternatives import assertion, relations
from extractors.text.catalogue import JOINT, NEURAL_TAGGERS, TAGGERS, Manifest, has_neural_extra
from extractors.training.plan import Lessons, Plan
from ontology.errors import MissingExtraError

_FINE_TUNING_EPOCHS, _FINE_TUNING_RATE = 6, 1e-3


def train_models(lessons: Lessons, folder: Path, plan: Plan) -> None:
    """Write the plan's two models and their manifest to `folder`."""
    for name in (plan.tagger, plan.relations):
        if name in (JOINT, *NEURAL_TAGGERS) and not has_neural_extra():
            raise MissingExtraError(f"Training the {name} model", "neural")
    train_tagger(lessons, folder, plan)
    if plan.relations != JOINT:
        relations.train(lessons, folder, plan)
    elif plan.tagger != JOINT:
        _train_joint(lessons, folder, plan)
    Manifest(plan.tagger, plan.relations).write(folder)


def train_tagger(lessons: Lessons, folder: Path, plan: Plan) -> None:
    if plan.tagger == JOINT:
        _train_joint(lessons, folder, plan)
    else:
        import_module(TAGGERS[plan.tagger]).train(lessons, folder, plan)
        assertion.train(lessons, folder)


def _train_joint(lessons: Lessons, folder: Path, plan: Plan) -> None:
    from extractors.joint.training import Schedule, train

    usual = Schedule(_FINE_TUNING_EPOCHS, _FINE_TUNING_RATE) if plan.start_from else Schedule()
    schedule = Schedule(plan.epochs or usual.epochs, usual.learning_rate, plan.seed, plan.start_from)

    def report(epoch: int, loss: float) -> None:
        lessons.say(f"Epoch {epoch} of {schedule.epochs}: loss {loss:.4f}")

    train(lessons.examples, folder, lessons.ontology, schedule, report)
