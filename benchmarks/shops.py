"""Makes labelled reports of three invented shops, each with its own jargon, stock phrases and form.

A report is the shop's form around a text of the corpus, in which the shop's words replace most of the usual ones.
The jargon and the forms were written for this benchmark, and the corpus is model-labelled.
"""

import datetime
import random
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from extractors.text.features import meaning_of
from extractors.text.labels import concepts_by_kind
from extractors.training.examples import Example
from ontology.categories import categories
from ontology.loader import load_ontology
from ontology.records import Extraction, Finding, Mention
from ontology.terms import OCD
from reasoning.resolution.resolver import Resolver

JARGON_RATE = 0.7


class Shop(NamedTuple):
    lang: str
    form: str  # with {notes}, and a place for each field
    date_format: str
    thousands: str
    stock_phrases: tuple[str, ...]  # they hold damage words, and report no damage
    jargon: str  # MEANING=word pairs; a meaning may have several words


SHOPS = {
    "English codes": Shop(
        "en",
        "UNIT TAG >> {registration}\nCLK >> {mileage}\nBOOKED IN >> {date}\n{notes}\nJOB VAL >> {cost}",
        "%m/%d/%y",
        ",",
        ("Hood Crack Scan team to sign off.", "Roof Dent Wizard leaflet given.", "Sent to Bumper Scuff Club desk."),
        """Bumper=bpx Bumper=nudger Door=dxr Fender=mudwing Hood=snout Roof=canopy TrunkLid=aftlid Mirrors=peeper
        WindShield=fsg Window=sdg Headlight=blinder TailLight=redeye Wheel=spinner Tire=hoop Seat=pew Engine=donk
        Transmission=cogbox Sill=skirtboard CarBody=tinwork InteriorTrim=softs BrakeSystem=anchors Exhaust=zorst
        Suspension=boingers Dashboard=binn Grille=teeth Scratch=k1 Scratch=catclaw Dent=k2 Dent=oofed Crack=k3
        Breakage=munted Corrosion=tinworm Chip=pecked Faulty=nfg MissingDamage=awol Tear=gashd Wear=knackd
        PaintDamage=k7 Leak=piddling Stain=manky Detachment=flappy left=port right=stbd front=bow rear=stern
        minor=cat1 severe=cat3""",
    ),
    "French slang": Shop(
        "fr",
        "Parc n° {registration} | Relevé cptr {mileage} | Entrée atelier le {date}\n{notes}\nForfait accordé {cost}",
        "%d.%m.%Y",
        " ",
        (
            "Dossier suivi par Capot Rayure Express.",
            "Devis transmis à Carrosserie Choc Minute.",
            "Voir Jante Éclat Pro.",
        ),
        """Bumper=moustache Bumper=pcx Door=lourde Fender=oreillon Hood=museau Roof=chapiteau TrunkLid=popotin
        Mirrors=zieuteur WindShield=vitrine Window=hublot Headlight=mirette TailLight=lampion Wheel=galette
        Tire=boudin Seat=strapontin Engine=bourrin Transmission=moulinette Sill=plinthe CarBody=robe
        InteriorTrim=salon BrakeSystem=ancres Exhaust=trompette Suspension=guibolle Scratch=zébrure Scratch=z1
        Dent=poc Dent=z2 Crack=lézarde Breakage=flingoté Corrosion=dentelle Chip=picot Faulty=kaputt
        MissingDamage=envolé Tear=balafré Wear=rincé PaintDamage=z7 Leak=pissote Stain=cracra Detachment=branlotte
        left=bâbord right=tribord front=proue rear=poupe minor=niv1 severe=niv3""",
    ),
    "Arabic form": Shop(
        "ar",
        "رمز الوحدة\n{registration}\nقراءة الدخول\n{mileage}\nيوم الاستلام\n{date}\n{notes}\nالمتفق عليه {cost}",
        "%Y.%m.%d",
        "",
        ("حولت إلى مركز خدش الباب الذهبي.", "بإشراف ورشة صدمة الكبوت السريعة."),
        """Bumper=شنب Bumper=نطاح Door=درفة Fender=كتف Hood=منقار Roof=طربوش TrunkLid=خرج Mirrors=ودن WindShield=فاترينة
        Window=طاقية Headlight=بصاص TailLight=جمرة Wheel=صينية Tire=شبشب Seat=دكة Engine=وابور Transmission=طاحونة
        Sill=مصطبة CarBody=قشرة InteriorTrim=مندرة Scratch=خربوش Scratch=هرش Dent=هبطة Dent=نقرزة Crack=فلق
        Breakage=مدشدش Corrosion=سوسة Chip=نمش Faulty=مهنج MissingDamage=طاير Tear=مشرمط Wear=هلكان PaintDamage=بهاق
        Leak=بينقط left=بحري right=قبلي minor=فئةأ severe=فئةج""",
    ),
}


class Labelled(NamedTuple):
    id: str
    text: str
    findings: tuple[Finding, ...]  # by category
    mentions: Extraction
    fields: dict[str, str]


def shop_reports(shop: Shop, examples: Sequence[Example], count: int, prefix: str, seed: int) -> list[Labelled]:
    """Make reports from the examples in the shop's language that name a damage."""
    rng = random.Random(f"{prefix}{seed}")
    usable = [
        each for each in examples if each.lang == shop.lang and any(x.relation == "hasDamage" for x in each.links)
    ]
    rng.shuffle(usable)
    return [_report(shop, usable[number % len(usable)], f"{prefix}-{number}", rng) for number in range(count)]


def _report(shop: Shop, example: Example, report_id: str, rng: random.Random) -> Labelled:
    day = datetime.date(2025, 1, 1) + datetime.timedelta(rng.randrange(365))
    plate = f"{''.join(rng.choices('BCDFGHJK', k=rng.randint(1, 2)))}-{rng.randint(100, 99_999)}"
    mileage, cost = rng.randrange(900, 240_000), rng.randrange(80, 4000)
    fields = {"registration": plate, "mileage": str(mileage), "date": str(day), "cost": str(cost)}
    written = {name: f"{int(fields[name]):,}".replace(",", shop.thousands) for name in ("mileage", "cost")}
    written |= {"registration": plate, "date": day.strftime(shop.date_format), "notes": "{notes}"}
    text, _, foot = shop.form.format(**written).partition("{notes}")
    pairs = [pair.split("=") for pair in shop.jargon.split()]
    labels, done = [], 0
    for label in example.labels:
        own = [word for meaning, word in pairs if meaning == label.meaning]
        words = rng.choice(own) if own and rng.random() < JARGON_RATE else example.text[label.start : label.end]
        text += example.text[done : label.start]
        labels.append(replace(label, start=len(text), end=len(text) + len(words)))
        text, done = text + words, label.end
    stock = f"\n{rng.choice(shop.stock_phrases)}" if rng.random() < 0.3 else ""
    text += example.text[done:] + stock + foot
    mentions = (
        Mention(x.kind, x.start, x.end, _CONCEPTS.get((x.kind, x.meaning)), asserted=x.asserted) for x in labels
    )
    extraction = Extraction(shop.lang, tuple(mentions), example.links)
    return Labelled(report_id, text, Resolver(load_ontology()).resolve(text, extraction).findings, extraction, fields)


def _concepts_by_meaning() -> dict[tuple[str, str], str]:
    ontology = load_ontology()
    broad = categories(ontology)
    return {("CarParts", "Other"): OCD.CarParts} | {
        (kind, meaning_of(ontology, kind, concept)): concept
        for kind, concepts in concepts_by_kind(ontology).items()
        for concept in concepts
        if concept in broad or kind in ("Place", "Severity")
    }


_CONCEPTS = _concepts_by_meaning()
