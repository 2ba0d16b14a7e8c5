"""Answers "Could it be an artefact?": how much of what was found goes with depth, a confounder or a gene family.

It also lists what could have hidden inheritance, such as a poorly resolved tree. Every check is a share, which is
read from the tables of the other analyses, so this analysis has nothing to compute beforehand.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from phylovision_cli.analysis.evidence import LedByFamily, NamedRival, grade_of_check, users_columns
from phylovision_cli.analysis.inheritance.genes.claims import HeritableGenes, count_rivalled, heritable_genes
from phylovision_cli.analysis.inheritance.metadata import METADATA
from phylovision_cli.analysis.inheritance.modules.claims import NOTABLE_DEPTH_R2, InheritedModule
from phylovision_cli.analysis.lineage.edits import BuiltResolution, Resolution
from phylovision_cli.analysis.prepare.latent_space import DEPTH, QUALITY
from phylovision_cli.model.analysis import Analysis
from phylovision_cli.model.card import MOST_BARS, Bar, Card
from phylovision_cli.model.claim import About, Claim, Grade, Question
from phylovision_cli.model.results import Results

_HALF = 0.5
_MOST_LIMITS = 2


class Counted(NamedTuple):
    """Holds the two counts whose ratio a bar shows and, in a check of confounders, the leading one if there is any."""

    part: int
    whole: int
    rival: NamedRival | None = None


@dataclass(frozen=True)
class ChecksCard(Card):
    """Holds the checks. Its grade says whether there is a sign of an artefact: `SUGGESTIVE` if any is past its tick."""

    question = Question.CHECKS
    checks: list[Bar]
    limits: list[Bar]
    """These could only have hidden inheritance, so they have no tick and leave the grade alone."""

    def bars(self) -> list[Bar]:
        return [*self.checks, *self.limits]

    @property
    def concerns(self) -> list[Bar]:
        """Return the checks that call for caution, the greatest first, but a label last, since it may be biology."""
        past_tick = [bar for bar in self.checks if bar.grade is Grade.SUGGESTIVE]
        return sorted(past_tick, key=lambda bar: (bar is self.label_check, -(bar.value or 0)))

    @property
    def label_check(self) -> Bar | None:
        """Return the check of the genes' leading confounder, if that is one of the user's labels."""
        rivalled = (bar for bar in self.checks if isinstance(bar.detail, Counted) and bar.detail.rival)
        return next((bar for bar in rivalled if bar.detail.rival.nature in ("cell type", "label")), None)

    @property
    def grave_limit(self) -> Bar | None:
        """Return the greatest limit, if it is of half or more of the cells, branches or divisions."""
        grave = [bar for bar in self.limits if bar.value and bar.value >= _HALF]
        return max(grave, key=lambda bar: bar.value or 0, default=None)


def checks_card(results: Results, claims: Sequence[Claim]) -> Card:
    """Return the card, which every report has. If there are too many checks, those past their ticks are kept."""
    limits = list(_limits(results, claims))[:_MOST_LIMITS]
    checks = [*_checks_of_modules(results, claims), *_rivals_of_genes(results, claims), *_gene_families(claims)]
    checks = checks or list(_technical_columns(results))
    kept = sorted(checks, key=lambda bar: bar.grade is Grade.NO_SIGN)[: MOST_BARS - len(limits)]
    grade = kept[0].grade if kept else Grade.UNTESTED
    return ChecksCard(grade, [bar for bar in checks if bar in kept], limits)


def _check(what: str, subject: str, share: float, caution: float, variable: str | None, detail: object = None) -> Bar:
    grade = grade_of_check(calls_for_caution=share >= caution)
    return Bar(About("check", subject, what), grade, share, variable=variable, tick=caution, detail=detail)


def _checks_of_modules(results: Results, claims: Sequence[Claim]) -> list[Bar]:
    """Return the checks of depth, and that of the first module whose confounder is depth or another technical number.

    Such a module leaves no place for a passed check of depth, which the user's own count of reads may belie.
    """
    depths = list(_depth_of_modules(claims))
    failed = [bar for bar in depths if bar.grade is Grade.SUGGESTIVE]
    numbers = {one.name for one in results.findings.variables if one.is_users} - set(users_columns(results))
    for claim in (one for one in claims if isinstance(one, InheritedModule)):
        if (rival := claim.rival) is None or not (rival.nature == "depth" or rival.column in numbers):
            continue
        column, share = claim.module.column, claim.module.row.rival_autocorrelation
        if any(bar.about.subject == column for bar in failed):
            return failed
        return [*failed, _check("technical", column, share, _HALF, f"column:{column}", rival)]
    return depths


def _depth_of_modules(claims: Sequence[Claim]) -> Iterator[Bar]:
    """Yield the share of variance that goes with depth, in the leading module and in the one where it is greatest."""
    rows = [one.module.row for one in claims if isinstance(one, InheritedModule) and one.module.row.depth_r2 > 0]
    for row in dict.fromkeys([*rows[:1], *sorted(rows, key=lambda row: row.depth_r2)[-1:]]):
        yield _check("depth", row.variable, row.depth_r2, NOTABLE_DEPTH_R2, f"column:{row.variable}")


def _rivals_of_genes(results: Results, claims: Sequence[Claim]) -> Iterator[Bar]:
    """Yield the share of the heritable genes that the leading confounder accounts for, or 0 if none does."""
    if (genes := heritable_genes(results)) is None or not any(isinstance(one, HeritableGenes) for one in claims):
        return
    counts = count_rivalled(genes, results)[:1]
    for column, count in counts.items():
        counted = Counted(count, len(genes), NamedRival.named(column, results))
        yield _check("rival", column, count / len(genes), _HALF, None, counted)
    if counts.empty and genes["rival"].notna().any() and not results.before_drift_tests:
        yield _check("rival", "", 0, _HALF, None, Counted(0, len(genes)))


def _gene_families(claims: Sequence[Claim]) -> Iterator[Bar]:
    for claim in [one for one in claims if isinstance(one, LedByFamily)][:1]:
        yield _check("family", claim.subject, claim.count / claim.leading, _HALF, None, claim)


def _technical_columns(results: Results) -> Iterator[Bar]:
    """Yield how alike neighbours are in depth and in mitochondrial share, for a report that names no gene."""
    likeness = results.findings[METADATA].set_index("variable")["statistic"].dropna()
    for variable in results.findings.of_family(DEPTH, QUALITY):
        if variable.name in likeness:
            yield _check("likeness", variable.name, max(likeness[variable.name], 0), _HALF, f"column:{variable.name}")


def _limits(results: Results, claims: Sequence[Claim]) -> Iterator[Bar]:
    """Yield the shares of cells without relatives, of branches without an edit, and of unresolved divisions.

    A tree that was built from the edits has one on every branch, so its weak branches are counted instead.
    """
    if (tree := results.tree) is None:
        return
    counts = {}
    if not tree.has_relatives.all():
        counts["alone"] = (int((~tree.has_relatives).sum()), tree.n_leaves)
    for edits in (one for one in claims if isinstance(one, Resolution)):
        counts["unsupported"] = (edits.n_branches - edits.n_supported, edits.n_branches)
    for built in (one for one in claims if isinstance(one, BuiltResolution)):
        counts["weak"] = (built.n_weak, built.n_branches)
    if not tree.is_barcoded:
        n_divisions, n_resolved = tree.n_leaves - len(tree.clone_roots), int((~tree.is_leaf).sum()) - tree.is_forest
        counts["unresolved"] = (n_divisions - n_resolved, n_divisions)
    for what, (count, total) in counts.items():
        yield Bar(About("limit", what), Grade.UNTESTED, count / total, detail=Counted(count, total))


def _nothing_to_compute(_: object) -> None:
    """Do nothing, since the card is made from the outputs of other analyses."""


ANALYSIS: Analysis[object] = Analysis("checks", _nothing_to_compute, makes=(), card=checks_card)
