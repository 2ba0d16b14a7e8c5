"""The words of the index's cards, from made-up tables."""

from dataclasses import asdict

import pandas as pd

from phylovision_cli.analysis.inheritance.modules.compare import BY_CLONE, PROGRAM_RIVALS, PROGRAMS
from phylovision_cli.analysis.inheritance.signatures import compare as signatures
from phylovision_cli.batch.cohort import compare_clones, plain_name
from phylovision_cli.batch.findings import Axis, summarise_index
from phylovision_cli.batch.shown_design import ShownDesign, Side
from phylovision_cli.model.analysis import Cohort
from phylovision_cli.model.settings import Settings
from tests.analysis.test_measures import MORE_HERITABLE, WOBBLE, compared

CLONES = [f"c{place}" for place in range(8)]


def cards(tables, tested=CLONES):
    """Each card's grade and the text of its parts, by question."""
    options = asdict(Settings()) | {"compare": "diet", "replicate": True, "n_tested": len(CLONES)}
    sides = [Side("A", "red", CLONES[:4], 4), Side("B", "blue", CLONES[4:], 4)]
    context = {
        "clones": [{"sample": clone, "status": "done", "n_heritable_genes": 0} for clone in CLONES],
        "pages": {clone: f"{clone}.html" for clone in CLONES},
        "design": ShownDesign("diet", True, None, sides, [], pd.DataFrame()),
        "tested": tested,
        "name": plain_name,
        "axis_around": Axis.around,
        "options": options,
    }
    said = {}
    for shown in summarise_index(compare_clones(Cohort({}, options)) | tables, options, context, ["A", "B"]).cards:
        parts = ["answer", "reason", "picture", "explore"] + ["headline", "top"] * (shown.question != "checks")
        said[shown.question] = {part: shown.part(part).striptags() for part in parts} | {"grade": shown.card.grade}
    return said


def program(n_coherent, n_rivalled):
    """A module that is found in five clones."""
    rivals = [(1, "site", n_rivalled)] if n_rivalled else []
    return {
        PROGRAMS: pd.DataFrame([(1, 5, None, 3, "X Y Z", n_coherent, None)], columns=list(PROGRAMS.columns)),
        BY_CLONE: pd.DataFrame({"sample": CLONES[:5], "program": 1}),
        PROGRAM_RIVALS: PROGRAM_RIVALS.checked(pd.DataFrame(rivals, columns=list(PROGRAM_RIVALS.columns)), 0),
    }


def test_a_module_is_a_supported_program_only_if_it_is_coherent_and_has_no_rival():
    coherent, lone, rivalled = (cards(program(*counts))["recurring"] for counts in ((3, 0), (1, 0), (3, 4)))
    assert (coherent["grade"], coherent["answer"]) == ("supported", "The program X/Y is inherited in 5 clones.")
    assert (lone["grade"], lone["answer"]) == ("suggestive", "A set of inherited genes, X/Y, recurs in 5 clones.")
    assert rivalled["grade"] == "suggestive" and rivalled["headline"].endswith("mostly through site in 4 clones.")
    barely = cards(program(3, 1))["recurring"]
    assert barely["grade"] == "supported" and barely["headline"].endswith("half or more of that in 1 of them.")


def test_the_top_picture_says_which_clones_and_conditions_were_not_tested():
    assert "were not tested" not in cards(program(3, 0))["recurring"]["top"]
    top = cards(program(3, 0), tested=CLONES[:4])["recurring"]["top"]
    assert top.endswith("A Genes and pathways were not tested in the other 4 clones. This says nothing of B.")


def test_a_check_that_is_passed_shows_no_sign_as_it_does_in_a_clones_report():
    checks = cards(program(3, 0))["checks"]
    assert checks["grade"] == "no_sign" and checks["answer"].startswith("No check points to one.")


def test_when_nothing_recurs_the_card_says_what_was_tested():
    card = cards({})["recurring"]
    assert (card["grade"], card["answer"]) == ("no_sign", "Nothing recurs beyond chance. We tested genes in 8 clones.")


def test_a_difference_that_depth_could_explain_is_neither_claimed_nor_denied():
    said = cards(compared(MORE_HERITABLE | {("clone", "depth", "log2", None): [6] * 4 + [5] * 4})[0])
    assert (
        said["conditions"]["headline"] == "What differs by diet may only follow from a difference in sequencing depth."
    )
    assert said["checks"]["grade"] == "suggestive"
    assert "Sequencing depth is 2.0× as great in A as in B." in said["checks"]["answer"]


def test_a_difference_in_heritability_is_suggestive_if_a_column_explains_the_inheritance():
    def card(n_rivalled):
        counts = dict.fromkeys(signatures.RECURRING.columns, 0) | {"signature": "S", "n_heritable": 4, "fdr": 1}
        rivals = pd.DataFrame([("S", "site", n_rivalled)], columns=list(signatures.RIVALS.columns))
        tables = {signatures.RECURRING: pd.DataFrame([counts]), signatures.RIVALS: rivals}
        return cards(compared(MORE_HERITABLE)[0] | tables)["conditions"]

    assert (card(1)["grade"], card(2)["grade"]) == ("supported", "suggestive")
    assert card(2)["headline"].startswith("S may be more heritable in A than in B")
    assert card(2)["reason"].startswith("It is inherited mostly through site in 2 clones")


def test_when_nothing_differs_the_answer_has_the_numbers_of_the_nearest_miss():
    card = cards(compared({("gene", "G", "heritability", None): [0.1, 0.3, 0.5, 0.3, 0.2, 0.1, 0.4, 0.3]})[0])[
        "conditions"
    ]
    assert card["answer"].endswith("G is the nearest gene, with a heritability of 30% in A, against 25% in B.")
    assert "30% vs 25%" in card["picture"] and card["reason"].startswith("We tested 1 gene;")


def test_a_small_difference_that_is_bold_in_the_table_is_suggestive():
    tables, _ = compared({("signature", "S", "heritability", None): [*(0.19 + WOBBLE / 9), *(0.1 + WOBBLE / 9)]})
    card = cards(tables)["conditions"]
    assert card["grade"] == "suggestive"
    assert card["answer"] == "They may differ in heritability. S has a heritability of 19% in A, against 10% in B."
    assert card["headline"] == "S may be more heritable in A than in B (19% against 10%)."
