import numpy as np
import pytest

from phylovision_cli.model.dataset import UNEDITED, UNREAD
from phylovision_cli.model.tree import collapse_edges
from phylovision_cli.simulation.clone import edit_site
from phylovision_cli.simulation.trees import grow_tree
from phylovision_cli.stats.edit_origins import supporting_origins
from phylovision_cli.stats.tree_building import start
from phylovision_cli.stats.tree_building.build import MISCALL, build_tree
from phylovision_cli.stats.tree_building.draft import Draft
from phylovision_cli.stats.tree_building.recorder import Recorder
from phylovision_cli.stats.tree_building.regraft import Places, log_fits, regraft
from tests.trees import assert_same_tree


def recorded(n_cells, n_sites, seed, unread=0.1):
    random = np.random.default_rng(seed)
    true, _ = grow_tree(n_cells, random)
    codes = np.array([edit_site(true, random)[0] for _ in range(n_sites)])
    codes[random.random(codes.shape) < unread] = UNREAD
    return true, codes


def clades(tree):
    slices = zip(tree.first_leaf, tree.leaf_count, strict=True)
    return {frozenset(tree.leaf_names[first : first + count]) for first, count in slices if 1 < count < tree.n_leaves}


def draft_of(codes, miscall=MISCALL):
    recorder = Recorder.estimated_from(codes.T)
    draft = Draft(recorder, start.first_pairs(recorder, np.random.default_rng(0)))
    draft.read_tips(miscall)
    return draft


def slow_log_likelihood(draft, miscall, unedited_node=None):
    """Run Felsenstein's algorithm with every state of each site. State 0 is unedited, and the last an unseen allele."""
    recorder, lengths, total = draft.recorder, draft.lengths(), []
    for site, rate in enumerate(recorder.rate):
        readings = recorder.codes[:, site]
        alleles = sorted(set(readings[readings > 0]))
        prior = [float(recorder.prior[recorder.alleles[readings == one, site][0]]) for one in alleles]
        prior = np.array([0, *prior, 1 - sum(prior)])
        likelihood = {node: np.ones(len(prior)) for node in range(draft.n_nodes)}
        for tip, reading in enumerate(readings):
            if reading == UNEDITED:
                likelihood[tip][1:] = miscall
            elif reading != UNREAD:
                state = 1 + alleles.index(reading)
                likelihood[tip] *= miscall * prior[state]
                likelihood[tip][state] += 1
        for node in sorted(range(draft.founder), key=lambda node: -draft.time[node]):
            if node == unedited_node:
                likelihood[node][1:] = 0
            stays, steps = np.exp(-rate * lengths[node]), np.eye(len(prior))
            steps[0] = (1 - stays) * prior
            steps[0, 0] = stays
            likelihood[draft.parent[node]] *= steps @ likelihood[node]
        total.append(np.log(likelihood[draft.founder][0]))
    return np.array(total)


@pytest.mark.parametrize(("most_alleles", "miscall", "tolerance"), [(1, 0.05, 1e-3), (100, 1e-5, 0.02)])
def test_the_fit_of_a_clade_to_each_branch_is_the_likelihood_of_that_tree(most_alleles, miscall, tolerance):
    """The fast likelihood is exact with one allele at a site. With several, it drops only some terms with miscalls."""
    codes = np.minimum(recorded(12, 8, seed=1)[1], most_alleles)
    for clade in (0, 5, 12, 13):
        draft = draft_of(codes, miscall)
        draft.pass_evidence(np.array([clade]))
        begins, ends = draft.time[draft.parent], np.minimum(draft.time, draft.time[clade])
        elsewhere = [clade, draft.parent[clade], draft.sisters()[clade], draft.founder]
        branches = np.setdiff1d(np.flatnonzero(begins < ends), elsewhere)
        times = (begins + 0.3 * (ends - begins))[branches]
        fast, slow = log_fits(draft, Places(np.full(len(branches), clade), branches), [times]), []
        for branch, when in zip(branches, times, strict=True):
            moved = draft_of(codes, miscall)
            moved.move(clade, moved.sisters()[clade], branch, when)
            slow.append(slow_log_likelihood(moved, miscall).sum())
        assert len(slow) > 5 and np.ptp(slow) > 1
        np.testing.assert_allclose(fast - fast.max(), slow - max(slow), atol=tolerance)


def test_the_edits_expected_on_each_branch_are_those_of_the_slow_likelihood():
    draft = draft_of(recorded(10, 6, seed=2)[1], 1e-5)
    whole = slow_log_likelihood(draft, 1e-5)
    unedited = np.array([np.exp(slow_log_likelihood(draft, 1e-5, node) - whole) for node in range(draft.n_nodes)])
    expected = (unedited[draft.parent] - unedited).sum(axis=1)
    np.testing.assert_allclose(draft.infer_ancestors().n_new_edits, expected, atol=1e-3)


def test_regrafting_mends_a_random_tree_and_keeps_it_a_dated_tree():
    codes, random = recorded(40, 20, seed=3)[1], np.random.default_rng(0)
    draft = Draft(Recorder.estimated_from(codes.T[random.permutation(40)]), np.arange(78).reshape(39, 2))
    draft.read_tips(MISCALL)
    before = slow_log_likelihood(draft, MISCALL).sum()
    for _ in range(60):
        draft.date(ancestors := draft.infer_ancestors())
        regraft(draft, ancestors.state, np.ones(40), 0.4, 0, random)
        assert (draft.lengths()[:-1] > 0).all() and sum(map(len, draft.levels())) == 39
        assert (draft.parent[draft.children[40:]] == np.arange(40, 80)[:, None]).all()
    by_linkage = slow_log_likelihood(draft_of(codes), MISCALL).sum()
    assert before + 100 < by_linkage < slow_log_likelihood(draft, MISCALL).sum()


def test_a_rich_recorder_gives_the_true_clades_and_their_dates():
    true, codes = recorded(40, 200, seed=4)
    told = []
    built = build_tree(codes, true.leaf_names, on_progress=lambda *progress: told.append(progress))
    marked = np.concatenate([supporting_origins(true, site).node for site in codes])
    knowable = clades(collapse_edges(true, ~np.isin(np.arange(true.n_nodes), marked)))
    assert len(clades(built) & knowable) >= 0.9 * len(knowable) > 30
    np.testing.assert_allclose(built.depth[built.leaves], 1)
    place = {name: cell for cell, name in enumerate(built.leaf_names)}
    pairs = [sorted(map(place.get, true.leaf_names[cell : cell + 2])) for cell in range(39)]
    dates = [built.depth[built.common_ancestor(*pair)] for pair in pairs]
    assert np.abs(dates - true.split_depth / true.depth.max()).mean() < 0.06
    assert told == [(done + 1, len(told)) for done in range(len(told))] and told


def test_no_order_and_no_name_changes_the_tree():
    (true, codes), random = recorded(50, 8, seed=5), np.random.default_rng(0)
    built, names = build_tree(codes, true.leaf_names, most_rounds=20), np.array(true.leaf_names)
    cells = random.permutation(50)
    renamed = np.array([np.r_[0, 1 + random.permutation(127), UNREAD][site] for site in codes])
    other = build_tree(renamed[random.permutation(8)][:, cells], names[cells].tolist(), most_rounds=20)
    assert other.leaf_names == built.leaf_names and (other.parent == built.parent).all()
    assert (other.length == built.length).all()
    suffixed = build_tree(codes, [f"{name}-1" for name in names], most_rounds=20)
    assert {frozenset(name[:-2] for name in clade) for clade in clades(suffixed)} == clades(built)


def test_an_edit_supports_every_branch_even_when_the_start_is_made_in_groups(monkeypatch):
    monkeypatch.setattr(start, "MOST_LINKED", 20)
    true, codes = recorded(150, 40, seed=6)
    built = build_tree(codes, true.leaf_names, most_rounds=30)
    in_order = codes[:, [true.leaf_names.index(name) for name in built.leaf_names]]
    supported = {node for site in in_order for node in supporting_origins(built, site).node}
    assert supported == set(np.flatnonzero(~built.is_leaf)[1:])
    assert len(clades(built) & clades(true)) > 0.6 * len(clades(built)) > 60


def test_genotypes_that_share_nothing_are_split_anyhow_and_give_a_star(monkeypatch):
    monkeypatch.setattr(start, "MOST_LINKED", 20)
    assert build_tree(np.arange(1, 121)[None], list(map(str, range(120))), most_rounds=3).is_star


@pytest.mark.parametrize(
    "codes",
    [[[0, 0, 0, 0]], [[-1, -1, -1, -1]], [[1, 1, 1, 1], [2, 2, -1, 2]], [[1, 2, 3, 0]], [[1, 2]], [[1, 1]], [[1, 0]]],
)
def test_edits_that_divide_no_cells_give_a_star(codes):
    built = build_tree(np.array(codes), list("abcd")[: len(codes[0])])
    assert built.is_star and built.length[1:] == pytest.approx(1)


def test_a_cell_without_an_edit_is_in_no_clade():
    codes = np.array([[1, 1, 1, 1, 2, 2, -1, -1], [1, 1, 0, 0, 0, 0, -1, 0]])
    built = build_tree(codes, list("abcdefgh"))
    assert clades(built) == set(map(frozenset, ["ab", "abcd", "ef"]))
    assert_same_tree(built, build_tree(np.vstack([codes, np.zeros(8, dtype=int)]), list("abcdefgh")))
