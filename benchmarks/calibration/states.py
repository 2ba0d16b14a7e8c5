"""Measures the errors in arrivals and rates of change, and how often a batch's index is wrong about states.

The worlds are the KP-Tracer trees with their cell types shuffled, or evolved anew at their real frequencies.
"""

import numpy as np
import pandas as pd

from benchmarks.calibration.lineages import Lineage, Rebuilt
from benchmarks.calibration.tumours import Tumour, evolved_states, misplaced, real_tumours
from benchmarks.datasets import print_table
from phylovision_cli.analysis.experiments.measures import stage as measures
from phylovision_cli.analysis.experiments.measures.compare import differences
from phylovision_cli.analysis.experiments.measures.values import side_by_side
from phylovision_cli.analysis.inheritance import metadata, shared_states
from phylovision_cli.analysis.lineage import plasticity, transitions
from phylovision_cli.analysis.lineage.routes import TRANSITIONS, tested_pairs
from phylovision_cli.model.analysis import Cohort, Conditions
from phylovision_cli.model.claim import Grade
from phylovision_cli.model.tree import collapse_edges
from phylovision_cli.simulation.trees import grow_tree
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.parsimony import parsimony
from phylovision_cli.stats.workers import random_stream

POOL, COHORTS, TREES = 36, 100, 20


def print_rates(tumours, seed):
    """Print each tumour's rate of change in all its cells and in fewer, beside the other measures of plasticity."""
    random, rows = random_stream(seed, "rates"), []
    for tumour in tumours:
        (row,) = tumour.tables(plasticity.ANALYSIS)[plasticity.PLASTICITY].itertuples()
        rates = [
            np.mean([plasticity.rates_of_change(one.tree, one.states)[0] for one in _samples(tumour, size, random)])
            for size in (1200, 150)
        ]
        small = [plasticity.fewest_changes(one.tree, one.states.codes)[0] for one in _samples(tumour, 30, random, 100)]
        figures = [row.change_rate, *rates, np.mean(small) / 30, row.diversity, row.mean, row.ratio_to_shuffled]
        rows.append([tumour.name, tumour.tree.n_leaves, *figures])
    sizes = ["Of 1,200 cells", "Of 150", "Per cell, in 30"]
    table = pd.DataFrame(
        rows, columns=["Tumour", "Cells", "`change_rate`", *sizes, "`diversity`", "`mean`", "`ratio_to_shuffled`"]
    )
    print_table(list(table), table.sort_values("`change_rate`", ascending=False).round(2).to_numpy())
    print("Correlations with `mean`:", table.corr(numeric_only=True)["`mean`"].round(2).to_dict(), end="\n\n")


def _samples(tumour, n_cells, random, count=TREES):
    return (tumour.sampled(n_cells, random) for _ in range(count))


def print_arrivals(tumours, seed):
    """Print the inferred arrivals as a ratio to the true ones, and the share of states that get too many."""
    shares, random, rows = _mean_shares(tumours).to_numpy(), random_stream(seed, "arrivals"), []
    real = [Lineage.known(one.tree) for one in tumours] * 3
    worlds = {
        "Real trees, taken as true": (real, False),
        "The same, a tenth of the cells misplaced": (real, True),
        **{f"Rebuilt from {n} sites": ([Rebuilt(n)(random) for _ in range(TREES)], False) for n in (30, 12)},
    }
    for title, (lineages, is_misplaced) in worlds.items():
        rows.append([title])
        for redrawn in (0.03, 0.1, 0.3):
            counts = [_arrivals(one, shares, redrawn, random, is_misplaced=is_misplaced) for one in lineages * 2]
            true, found = np.concatenate(counts, axis=1)
            rows[-1].append(f"{found.sum() / true.sum():.2f}; {np.mean((found > true + 0.5)[true > 0]):.0%}")
    print_table(["Inferred over true arrivals; states with too many", "Redrawn on 3% of branches", "10%", "30%"], rows)


def _arrivals(lineage, shares, redrawn, random, *, is_misplaced):
    """Return the true arrivals in each state, and those that are inferred on the given tree."""
    true = lineage.true
    states = evolved_states(true, shares, redrawn, random)
    arrivals = np.bincount(states[1:][states[1:] != states[true.parent[1:]]], minlength=len(shares))
    codes = states[true.leaves][lineage.order]
    found = parsimony(lineage.given, misplaced(codes, random) if is_misplaced else codes, len(shares)).transitions
    return arrivals, found.sum(axis=0) - found.diagonal()


def _mean_shares(tumours):
    return pd.concat([one.shares for one in tumours], axis=1).fillna(0).mean(axis=1)


def _shuffled(tumour, random):
    return tumour.with_codes(random.permutation(tumour.states.codes), tumour.states.names)


def _evolved(tumour, random, shares=None, redrawn=None, **options):
    """Return the tumour with evolved states, by default at its own frequencies and at a random speed."""
    shares = tumour.shares if shares is None else shares
    states = evolved_states(tumour.tree, shares.to_numpy(), redrawn or random.uniform(0.05, 0.3), random, **options)
    return tumour.with_codes(states[tumour.tree.leaves], shares.index)


def _with_misplaced(tumour, random):
    return tumour.with_codes(misplaced(tumour.states.codes, random), tumour.states.names)


def _on_rebuilt_tree(shares, random):
    lineage = Rebuilt(30)(random)
    states = evolved_states(lineage.true, shares.to_numpy(), random.uniform(0.05, 0.3), random)
    return Tumour("rebuilt", lineage.given, Groups(states[lineage.true.leaves][lineage.order], list(shares.index)))


def _pool(tumours, draw, random, *analyses):
    """Return the tables of many clones, each of which `draw` makes from one of the tumours."""
    return [draw(tumours[number % len(tumours)], random).tables(*analyses) for number in range(POOL)]


def _claims_of_cohorts(analysis, pool, n_clones, random, n_cohorts=COHORTS):
    """Return the claims that an analysis makes on the index, for each of many cohorts drawn from a pool of clones."""
    comparison, options = analysis.comparison, {}
    cohorts = ({str(one): pool[one] for one in random.permutation(POOL)[:n_clones]} for _ in range(n_cohorts))
    return [comparison.claims(comparison.run(Cohort(clones, options)), options) for clones in cohorts]


def _graded(of_cohorts):
    """Return the shares of the cohorts that have a supported claim, and that have at least a suggestive one."""
    grades = [{claim.grade for claim in claims} for claims in of_cohorts]
    said = ({Grade.SUPPORTED}, {Grade.SUPPORTED, Grade.SUGGESTIVE})
    return "; ".join(f"{np.mean([bool(one & some) for one in grades]):.0%}" for some in said)


def print_shared_labels(tumours, seed):
    """Print how often the index says that relatives share a label in many clones."""
    worlds = {
        "Shuffled (false)": _shuffled,
        "Real cell types in 100 cells (true)": lambda one, random: one.sampled(100, random),
        "Redrawn on 70% of branches, in 300 cells (true)": lambda one, random: _evolved(
            one.sampled(300, random), random, redrawn=0.7
        ),
    }
    rows = []
    for title, draw in worlds.items():
        random = random_stream(seed, title)
        pool = _pool(tumours, draw, random, plasticity.ANALYSIS, metadata.ANALYSIS)
        rows.append([title, *(_graded(_claims_of_cohorts(shared_states.ANALYSIS, pool, n, random)) for n in (3, 12))])
    print_table(["Relatives share a label: supported; at least suggestive", "3 clones", "12"], rows)


def _with_route(shares, route, times):
    """Return a function that evolves states on a tumour's tree, with so many times the changes between two of them."""
    in_route = shares.index.isin(route)
    favour = np.where(np.outer(in_route, in_route), times, 1)
    return lambda one, random: _evolved(one, random, shares / shares.sum(), random.uniform(0.05, 0.2), favour=favour)


def print_routes(tumours, seed):
    """Print how often a report names a route, and the index a recurring one, that is false or that was planted."""
    shares = _mean_shares(tumours)
    six, speeds = shares.nlargest(6), random_stream(seed, "speeds").uniform(0.3, 1.5, len(shares))
    commonest, rarer = tuple(sorted(six.index[:2])), tuple(sorted(six.index[[2, 4]]))
    worlds = {
        "Shuffled": (_shuffled, None),
        "Evolved": (_evolved, None),
        "A tenth misplaced": (lambda one, random: _with_misplaced(_evolved(one, random), random), None),
        "States differ in speed": (
            lambda one, random: _evolved(one, random, shares, favour=np.outer(speeds, speeds)),
            None,
        ),
        "Rebuilt from 30 sites": (lambda _, random: _on_rebuilt_tree(shares, random), None),
        "Fivefold route between two rarer states": (_with_route(shares, rarer, 5), rarer),
        "Tenfold": (_with_route(shares, rarer, 10), rarer),
        "Fourfold, between the two commonest of six": (_with_route(six, commonest, 4), commonest),
    }
    rows = []
    for title, (draw, planted) in worlds.items():
        random = random_stream(seed, title)
        pool = _pool(tumours, draw, random, plasticity.ANALYSIS, transitions.ANALYSIS)
        of_trees = [tested_pairs(tables[TRANSITIONS]).query("is_route") for tables in pool]
        named = [[set(zip(pairs["first"], pairs["second"], strict=True)) for pairs in of_trees]]
        for n_clones in (6, 12):
            of_cohorts = _claims_of_cohorts(transitions.ANALYSIS, pool, n_clones, random, COHORTS // 2)
            named.append([{(one.route.first, one.route.second) for one in claims} for claims in of_cohorts])
        false = [f"{np.mean([bool(pairs - {planted}) for pairs in runs]):.0%}" for runs in named]
        true = [f"{np.mean([planted in pairs for pairs in runs]):.0%}" if planted else "" for runs in named]
        rows.append([title, *false, *true])
    print_table(["Routes", "False: one tree", "6 clones", "12", "Found: one tree", "6 clones", "12"], rows)


def _kinds_of_clone(tumours):
    """Return, by name, the functions that each make one kind of clone from a tumour and a random generator."""
    mean, diverse, uniform = _mean_shares(tumours), tumours[1].shares, tumours[3].shares

    def kind(shares=mean, redrawn=0.15, change=lambda one, _: one, **options):
        return lambda one, random: change(_evolved(one, random, shares, redrawn, **options), random)

    def unresolved(one, random):
        return Tumour(one.name, collapse_edges(one.tree, random.random(one.tree.n_nodes) < 0.6), one.states)

    def whole(n_cells, spread=0.0):
        def grown(one, random):
            tree = grow_tree(round(n_cells * random.lognormal(0, spread)), random)[0]
            return _evolved(Tumour("grown", tree, one.states), random, mean, 0.05)

        return grown

    return {
        "usual": kind(),
        "150 read": kind(change=lambda one, random: one.sampled(150, random)),
        "unresolved": kind(change=unresolved),
        "150 grown": whole(150),
        "1200 grown": whole(1200),
        "about 300 grown": whole(300, 0.4),
        "about 500 grown": whole(500, 0.4),
        "own mix": _evolved,
        "two states": kind(tumours[4].shares),
        "diverse": kind(diverse),
        "uniform": kind(uniform),
        "diverse, shuffled": kind(diverse, 1),
        "uniform, shuffled": kind(uniform, 1),
        "fast": kind(redrawn=0.45),
        "slow": kind(redrawn=0.05),
    }


EXPERIMENTS = (
    ("No difference", "usual", "usual", 6),
    ("The same, each clone with its own mix and speed", "own mix", "own mix", 6),
    ("150 cells read, against all", "usual", "150 read", 6),
    ("Clones of 150 and 1,200 cells, changing alike per division", "1200 grown", "150 grown", 6),
    ("The same, of about 300 and 500", "about 500 grown", "about 300 grown", 6),
    ("60% of inner branches lost", "unresolved", "usual", 6),
    ("Only the mix differs", "diverse", "uniform", 6),
    ("The same, shuffled", "diverse, shuffled", "uniform, shuffled", 6),
    ("The mix differs less", "usual", "two states", 6),
    ("Redrawn on 45% of branches against 15% (true)", "fast", "usual", 6),
    ("The same, 3 a side", "fast", "usual", 3),
    ("15% against 5% (true)", "usual", "slow", 6),
)


def print_plasticity(tumours, seed):
    """Print how often `--compare` says that one condition is the more plastic."""
    clones, rows = {}, []
    for name, draw in _kinds_of_clone(tumours).items():
        pool = _pool(tumours, draw, random_stream(seed, name), plasticity.ANALYSIS, measures.ANALYSIS)
        clones |= {f"{name} {number}": tables for number, tables in enumerate(pool)}
    values = side_by_side(Conditions(clones, {}), {}).query("kind != 'state'")
    for title, first, second, size in EXPERIMENTS:
        random, runs = random_stream(seed, title), []
        for _ in range(COHORTS):
            names = [
                f"{kind} {one}"
                for kind, one in zip([first] * size + [second] * size, random.permutation(POOL), strict=False)
            ]
            conditions = Conditions(
                {}, dict(zip(names, "A" * size + "B" * size, strict=True)), {one: one for one in names}
            )
            runs.append(differences(values[names], conditions)[0].query("measure == 'plasticity'"))
        tests = pd.concat(runs)
        passes = tests["fdr"] < 0.05
        said = passes & tests["withheld"].isna()
        outcomes = (passes, said & ~tests["is_clear"], tests["is_clear"])
        means = f"{tests['mean'].mean():.2f} against {tests['other_mean'].mean():.2f}"
        rows.append([title, means, *(f"{one.mean():.0%}" for one in outcomes)])
    print_table(["Conditions", "Rates", "p < 0.05", "Suggestive", "Supported"], rows)


def print_states(data, seed):
    """Print every table of this part. It needs the KP-Tracer tumours, and prints nothing without them."""
    if data is None or not (data / "kp_tracer").exists():
        return
    *distinct, primary = real_tumours(data)
    print_rates([*distinct, primary], seed)
    for print_part in (print_arrivals, print_shared_labels, print_routes, print_plasticity):
        print_part(distinct, seed)
