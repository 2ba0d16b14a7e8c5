"""Runs a published tool as its documentation shows, in the peers' own environment, and writes each step's seconds.

python peers.py hotspot|palantir|mellon|pycea RESULTS_FOLDER THREADS OUT.json

It reads the cells, counts, tree and latent space that phylovision analysed. Reading and importing are not timed.
"""

import json
import sys
import time
import warnings
from contextlib import contextmanager
from pathlib import Path

import anndata
import numpy as np
import pandas as pd

SECONDS = {}


@contextmanager
def timed(step):
    started = time.perf_counter()
    yield
    SECONDS[step] = time.perf_counter() - started


def run_hotspot(data, folder, threads):
    import ete3
    import hotspot

    neighbors = json.loads(data.uns["phylovision"]["manifest"])["facts"]["neighbors"]
    tree = ete3.Tree((folder / "tree.nwk").read_text(), format=1, quoted_node_names=True)
    data.obs["umis"] = np.asarray(data.layers["counts"].sum(axis=1)).ravel()
    tested = data[:, data.var["z"].notna()].copy()
    tested.layers["counts"] = tested.layers["counts"].astype(np.float64)
    with timed("neighbours"):
        spot = hotspot.Hotspot(tested, layer_key="counts", model="danb", tree=tree, umi_counts_obs_key="umis")
        spot.create_knn_graph(weighted_graph=False, n_neighbors=neighbors)
    with timed("genes"):
        genes = spot.compute_autocorrelations(jobs=threads)
    # As many genes as phylovision paired, so that both do the same work.
    count = len(data.uns["phylovision"]["tables"]["paired_genes"])
    with timed("pairs"):
        spot.compute_local_correlations(genes["Z"].nlargest(count).index, jobs=threads)
    with timed("modules"):
        spot.create_modules(min_gene_threshold=20, core_only=False, fdr_threshold=0.5)
        spot.calculate_module_scores()


def run_palantir(data, _folder, threads):
    import mellon
    import palantir
    import scanpy

    cells = anndata.AnnData(data.X.tocsr(), obs=pd.DataFrame(index=data.obs_names), var=data.var[[]])
    cells.obsm["X_pca"] = data.obsm["X_pca"][:, :20]
    cells.obsm["everyone"] = pd.DataFrame({"all": True}, index=cells.obs_names)
    with timed("diffusion map"):
        scanpy.pp.neighbors(cells, n_neighbors=16, use_rep="X_pca")
        palantir.utils.run_diffusion_maps(cells, n_components=20)
    with timed("density"):
        cells.obs["mellon_log_density"] = mellon.DensityEstimator().fit_predict(cells.obsm["DM_EigenVectors"])
    with timed("imputation"):
        palantir.utils.run_magic_imputation(cells, n_jobs=threads)
    with timed("change scores"):
        palantir.utils.run_local_variability(cells)
        palantir.utils.run_low_density_variability(cells, cell_mask="everyone")


def run_mellon(data, _folder, _threads):
    """Not a time: the correlation of Mellon's density with ours, on our diffusion components."""
    import mellon

    theirs = mellon.DensityEstimator().fit_predict(data.uns["phylovision"]["matrices"]["diffusion_components"])
    SECONDS["correlation"] = float(np.corrcoef(theirs, data.obs["log_density"])[0, 1])


def run_pycea(data, folder, _threads):
    """Not times: the largest relative differences from pycea's expansion p-values and local branching index."""
    import networkx
    import pycea
    import treedata

    own = data.uns["phylovision"]
    parent, length = own["tree"]["parent"], own["tree"]["length"]
    graph = networkx.DiGraph()
    graph.add_node("0", depth=0.0)
    for node in range(1, len(parent)):
        graph.add_node(str(node), depth=graph.nodes[str(parent[node])]["depth"] + length[node])
        graph.add_edge(str(parent[node]), str(node), length=length[node])
    tree = treedata.TreeData(obst={"tree": graph})
    pycea.tl.expansion_test(tree, min_clade_size=1, min_depth=0)
    pycea.tl.fitness(tree, method="lbi", method_kwargs={"tau": json.loads(own["manifest"])["facts"]["tau"]})
    nodes, expansions = tree.obst["tree"].nodes, pd.read_csv(folder / "expansions.tsv", sep="\t")
    p_values = [nodes[str(node)]["expansion_pvalue"] for node in expansions["node"]]
    ratios = [nodes[str(node)]["fitness"] / index for node, index in enumerate(own["matrices"]["nodes:fitness"])]
    SECONDS["expansion p"] = float(np.abs(p_values / expansions["p_value"] - 1).max())
    SECONDS["fitness, up to a factor"] = float(np.ptp(ratios) / np.mean(ratios))


if __name__ == "__main__":
    tool, folder, threads, out = sys.argv[1:]
    warnings.simplefilter("ignore")
    run = {"hotspot": run_hotspot, "palantir": run_palantir, "mellon": run_mellon, "pycea": run_pycea}[tool]
    run(anndata.read_h5ad(Path(folder) / "results.h5ad"), Path(folder), int(threads))
    Path(out).write_text(json.dumps(SECONDS))
