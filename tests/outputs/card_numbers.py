"""Works out, from the files of a results folder alone, the numbers that each card of the Findings page must show.

Nothing here calls the code that makes the cards.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass
class Expected:
    """Holds what one bar must show. `printed` has all the numbers in its row, in order."""

    printed: list[str]
    value: float | None = None
    tick: float | None = None
    range: tuple[float, float] | None = None


def whole(number):
    return f"{round(number):,}"


def percent(share):
    return f"{100 * share:.0f}%"


def rough(share):
    return f"{round(share / 0.05) * 5}%"


def signed(number, digits, plus=""):
    return f"{'−' if number < 0 else plus}{abs(number):.{digits}f}"


def only(table, **values):
    """Return the one row of a table that has these values."""
    (row,) = table[(table[list(values)] == pd.Series(values)).all(axis=1)].itertuples()
    return row


def trait_bar(effects, name, other):
    """Return what the bar for a row of `trait_effects` must show. `other` is the trait, or `trait=level`."""
    trait, _, level = other.partition("=")
    row = only(effects.fillna({"level": ""}), trait=trait, level=level, name=name)
    values = [value for value in (row.r, row.r_kin) if not math.isnan(value)]
    return Expected(["0.00" if abs(value) < 0.005 else signed(value, 2, "+") for value in values], row.r)


class CardNumbers:
    """Has a method for each kind of bar, and one that begins `said_of_` for the words of each question's card."""

    def __init__(self, output):
        self.table, self.folder = output.table, output.folder
        self.has_tree = (self.folder / "tree.nwk").exists()

    def bar(self, question, kind, subject, other):
        """Return what a bar must show."""
        if (question, kind) == ("moves", "metadata"):
            return self._all_changes(subject)
        if (question, kind) == ("fates", "shared_state"):
            return self._favoured_state(subject, other)
        return getattr(self, f"_{kind}")(subject, other)

    def said(self, question, abouts):
        """Return the numbers that a card's headline, answer, reason and headings may have, in the order of telling."""
        question = {"pathways": "inherited"}.get(question, question)
        return getattr(self, f"_said_of_{question}")(abouts)

    def _heritability(self, row, *counts):
        if pd.isna(row.heritability):
            return Expected(list(counts))
        return Expected([*counts, rough(row.heritability)], row.heritability, range=(row.h_low, row.h_high))

    def _module(self, name, _):
        row = only(self.table("modules"), variable=name)
        return self._heritability(row, whole((self.table("module_genes")["module"] == row.module).sum()))

    def _genes(self, name, _):
        return self._heritability(only(self.table("genes"), gene=name))

    def _signature(self, name, _):
        row = only(self.table("signatures"), signature=name)
        if self.has_tree:
            return self._heritability(row)
        return Expected([signed(row.c_prime_adjusted, 2)], row.c_prime_adjusted)

    _plastic = _signature

    def _detectable(self, *_):
        share = float(only(self.table("findings"), kind="detectable").other)
        return Expected(["4", "5", percent(share)], share)  # It is found four times in five.

    def _shift(self, name, node):
        row = only(self.table("shifts"), name=name, node=int(node))
        return Expected([whole(row.n_cells), signed(row.shift, 1, "+")], row.shift)

    def _expansion(self, column, number):
        row, cells = only(self.table("expansions"), expansion=int(number)), self.table("cells")[column]
        is_inside = cells == f"E{number}"
        counts = [is_inside.sum(), row.n_sister_cells] + [row.n_sisters] * (int(row.n_sisters) > 1)
        return Expected([number, *map(whole, counts), percent(is_inside.mean())], is_inside.mean())

    def _metadata(self, column, _):
        states = self.table("states").query("variable == @column").dropna(subset="relatives_alike")
        alike, chance = (np.average(states[one], weights=states["n_cells"]) for one in ("relatives_alike", "by_chance"))
        return Expected([percent(alike), percent(chance)], alike, chance)

    def _shared_state(self, column, state):
        row = only(self.table("states"), variable=column, state=state)
        shares = row.relatives_alike, row.by_chance
        arrivals = [whole(row.arrivals)] if row.arrivals > 0.5 else []
        return Expected([whole(row.n_cells), *arrivals, *map(percent, shares)], *shares)

    def _favoured_state(self, column, state):
        expected = self._shared_state(column, state)
        n_clones = len(self.table("clone_states").query("variable == @column and state == @state and fdr < 0.05"))
        if n_clones and not only(self.table("states"), variable=column, state=state).fdr < 0.05:
            expected.printed.insert(1, whole(n_clones))
        return expected

    def _n_pairs(self, column):
        return whole(math.comb(self.table("cells")[column].nunique(), 2))

    def _all_changes(self, column):
        row = only(self.table("plasticity"), variable=column)
        counts = row.changes, row.shuffled_changes
        return Expected([self._n_pairs(column), *map(whole, counts)], *counts)

    def _route(self, column, pair):
        table, states = self.table("transitions").query("variable == @column"), pair.split(" and ")
        both_ways = table[table["from"].isin(states) & table["to"].isin(states) & (table["from"] != table["to"])]
        counts = both_ways["count"].sum(), both_ways["expected"].max()
        return Expected([whole(max(count, 1) if count else 0) for count in counts], *counts)

    def _abundance(self, column, state):
        row = only(self.table("abundance"), variable=column, state=state)
        return Expected([percent(row.share), percent(row.other_share)], row.share, row.other_share)

    def _fate_genes(self, gene, state):
        table = self.table("fate_genes").query("state == @state")
        if not gene:
            assert table["fdr"].min() >= 0.05
            return Expected([])
        r = only(table, gene=gene).r
        return Expected([signed(r, 2)], r)

    def _sharing(self, column, pair):
        first, second = pair.split(" and ")
        row = only(self.table("clone_sharing"), variable=column, first=first, second=second)
        return Expected([whole(row.n_clones), f"{row.ratio:.1f}×"], row.ratio, 1)

    def _check(self, subject, what):
        if what == "depth":
            share = only(self.table("modules"), variable=subject).depth_r2
            return Expected([percent(share)], share, 0.25)
        if what == "technical":
            share = only(self.table("modules"), variable=subject).rival_autocorrelation
            return Expected([percent(share)], share, 0.5)
        if what == "likeness":
            likeness = max(only(self.table("metadata"), variable=subject).statistic, 0)
            return Expected([signed(likeness, 2)], likeness, 0.5)
        assert what == "rival"
        genes = self._inherited_genes()
        explained = genes[genes["rival_fdr"] < 0.01]
        return self._share((explained["rival"] == subject).sum() if subject else len(explained), len(genes), 0.5)

    def _limit(self, what, _):
        clones = (self.folder / "tree.nwk").read_text().splitlines()
        n_cells, n_inner = len(self.table("cells")), sum(clone.count("(") for clone in clones)
        if what == "alone":
            return self._share(n_cells - self.table("clone_sizes")["n_cells"].sum(), n_cells)
        if what == "unresolved":
            return self._share(n_cells - len(clones) - n_inner, n_cells - len(clones))
        n_branches = n_inner - sum("(" in clone for clone in clones)
        if what == "weak":
            edits = self.table("supported_branches").merge(self.table("alleles"), on=["site", "allele"])
            lone = edits[~edits["node"].duplicated(keep=False)]
            return self._share((lone["n_read"] < lone["n_cells_y"]).sum(), n_branches)
        return self._share(n_branches - self.table("supported_branches")["node"].nunique(), n_branches)

    def _share(self, count, total, tick=None):
        return Expected([whole(count), whole(total), percent(count / total)], count / total, tick)

    def _trait(self, name, other):
        return trait_bar(self.table("trait_effects"), name, other)

    def _said_of_trait(self, _):
        return [whole(self.table("trait_effects")["trait"].nunique()), "0.1"]

    def _inherited_genes(self):
        return self.table("genes").query("fdr <= 0.05")

    def _said_of_inherited(self, abouts):
        said = []
        if self.has_tree and (self.folder / "genes.tsv").exists():
            genes, modules = self._inherited_genes(), self.table("modules")
            programs = modules[modules["coherent"].astype(bool)]
            said += [whole(len(genes) or self.table("genes")["p_value"].count())]
            if len(programs):
                lead = only(programs, variable=abouts[0][1]).heritability
                said += [whole(genes["module"].isin(programs["module"]).sum()), whole(len(programs))]
                said += [whole((programs["rival_fdr"] < 0.01).sum()), rough(min(lead, 0.95))]
            said += [whole(len(modules))] * bool(len(modules))
        if (self.folder / "signatures.tsv").exists():
            tested = self.table("signatures").dropna(subset="fdr")
            found = tested[tested["fdr"] < 0.05]
            if found["fdr"].min() < 0.01:  # Only those of the best grade are counted.
                beyond_drift = found[found["p_like_expression"] < 0.01 / len(tested)]
                unrivalled = beyond_drift[~(beyond_drift["rival_fdr"] < 0.01)]
                found = unrivalled if len(unrivalled) else found
            said += [whole(len(found)), whole(len(tested))]
        return said + [self._detectable().printed[-1] for about in abouts if about[0] == "detectable"]

    def _copy_number_genes(self, *_):
        return self._share(self.table("copy_number")["n_genes_explained"].sum(), len(self._inherited_genes()))

    def _said_of_genetic(self, _):
        changes = self.table("copy_number")
        largest = changes["n_cells"][(changes["n_cells"] * changes["n_genes"]).idxmax()]
        return [whole(len(changes)), self._copy_number_genes().printed[-1], whole(largest)]

    def _said_of_plastic(self, abouts):
        assert all(self._plastic(*about[1:]).range[1] <= 0.15 for about in abouts)
        return [whole(self.table("signatures")["plastic"].sum() - 1), "15%"]

    def _said_of_shifts(self, abouts):
        return self._shift(*abouts[0][1:]).printed[:1]

    def _said_of_expansions(self, abouts):
        shares = [self._expansion(*about[1:]).printed[-1] for about in abouts]
        return [whole(self.table("expansions")["expansion"].count()), *shares]

    def _said_of_states(self, abouts):
        overall, best = (self.bar("states", *about).printed[-2:] for about in abouts[:2])
        return [*overall, *best, whole(self.table("cells")[abouts[0][1]].nunique())]

    def _said_of_fates(self, abouts):
        overall, best = (self.bar("fates", *about).printed[-2:] for about in (abouts[-1], abouts[0]))
        tables = self.table("states"), self.table("clone_fates")
        states, clones = (table[table["variable"] == abouts[0][1]] for table in tables)
        counts = (states["fdr"] < 0.05).sum(), len(states), clones["favoured_states"].count(), len(clones)
        return [*overall, *best, *map(whole, counts), whole((~clones["could_pass"]).sum())]

    def _said_of_moves(self, abouts):
        column = abouts[0][1]
        pairs = self.table("transitions").query("variable == @column and fdr < 0.05")
        n_routes = len({frozenset(pair) for pair in pairs[["from", "to"]].to_numpy()})
        if not n_routes:
            return [*self._all_changes(column).printed[1:], self._n_pairs(column)]
        return [whole(n_routes), *self._route(*next(about for about in abouts if about[0] == "route")[1:]).printed]

    def _said_of_conditions(self, abouts):
        row = only(self.table("abundance"), variable=abouts[0][1], state=abouts[0][2])
        return [*map(percent, sorted([row.share, row.other_share], reverse=True)), whole(row.n), whole(row.n_other)]

    def _said_of_early_genes(self, _):
        return [whole(self.table("fate_genes")["n_clones"].max())]

    def _said_of_shared_clones(self, abouts):
        return self._sharing(*abouts[0][1:]).printed[1:]

    def _said_of_checks(self, abouts):
        checks, limits = ([self.bar("checks", *one) for one in abouts if one[0] == kind] for kind in ("check", "limit"))
        concerns = [one for one in checks if one.value >= one.tick]
        greatest = [percent(max(one.value for one in concerns or limits))] if concerns or limits else []
        return [*greatest, whole(len(concerns)), whole(len(checks))]
