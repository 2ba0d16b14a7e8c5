"""Makes the card of a batch's index that says which signatures, programs and genes recur across the clones."""

from collections.abc import Sequence
from dataclasses import dataclass

from phylovision_cli.analysis.inheritance.signatures.compare import RECURRING
from phylovision_cli.analysis.recurrence import Recurs, check_of_rivals
from phylovision_cli.model.analysis import Options, Tables
from phylovision_cli.model.card import Bar, IndexCard, in_turn
from phylovision_cli.model.claim import Claim, Doubt, Grade, Question

_KINDS = ("signature", "module", "genes")
"""This is the order in which findings of one grade are told."""
_MOST_IN_ANSWER = 3


@dataclass(frozen=True)
class RecurringCard(IndexCard):
    """Answers what is inherited in clone after clone. Each bar's value is a number of clones."""

    question = Question.RECURRING
    named: list[Bar]
    """These findings of the best grade are the rows of the top picture. The answer and the bars have the first few."""
    doubt: Doubt | None
    """This is what keeps the first row from being supported, if anything does."""
    n_pathways_tested: int
    has_weaker: bool = False
    """This is true if more things recur than those of the best grade, but are only suggestive."""

    def bars(self) -> list[Bar]:
        return self.named[:_MOST_IN_ANSWER]


def recurring_card(tables: Tables, options: Options, claims: Sequence[Claim]) -> RecurringCard | None:
    """Return the card of the signatures, programs and genes of the best grade that recur across a batch's clones.

    If none recurs, the card says that there is no sign. It is None if recurrence could not be tested, as with fewer
    than two tested clones. `options["n_tested"]` counts the clones whose genes or signatures were tested on a tree.
    """
    n_pathways = int((tables[RECURRING]["n_tested"] > 1).sum())
    if options["n_tested"] < 2 or (options["gene_test"] == "hotspot" and not n_pathways):
        return None
    found = [claim for claim in claims if isinstance(claim, Recurs)]
    if not found:
        return RecurringCard(Grade.NO_SIGN, [], [], None, n_pathways)
    best = [(bar, claim.doubt) for claim in found if claim.grade is found[0].grade for bar in claim.bars()]
    named = in_turn([bar for bar, _ in best if bar.about.kind == kind] for kind in _KINDS)
    lead = named[0]
    assert lead.variable
    check = check_of_rivals(lead.variable, lead.detail.rivals)
    doubt = next(doubt for bar, doubt in best if bar is lead)
    has_weaker = any(claim.grade is not lead.grade for claim in found)
    return RecurringCard(lead.grade, [check], named, doubt, n_pathways, has_weaker)
